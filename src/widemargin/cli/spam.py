"""`widemargin spam`. It runs for each mail delivered, so it uses argparse, which loads quickly."""

import sys
from argparse import SUPPRESS, ArgumentParser, Namespace
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NoReturn

from widemargin.cli import spam_report as report
from widemargin.cli.process import discard_output, escape_unknown_letters
from widemargin.spam.filtering import SpamFilter
from widemargin.spam.message import Message
from widemargin.spam.sources import read_messages
from widemargin.spam.tables import looks_like_table, read_table
from widemargin.workflows.wording import printable

EXIT_CODES = {"spam": 0, "ham": 1, "unsure": 2}  # bogofilter's
ERROR = 3
FEW_FILES, LINES_OF_A_LIST = 3, 3  # where --lines may be meant


def _say(kind: str, message: object) -> None:
    # With no standard error, `print` would write into the mail.
    with suppress(AttributeError, OSError):
        sys.stderr.write(f"{kind}: {printable(message)}\n")


def _reason(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}. Check the path."
    return str(error) if isinstance(error, ValueError | OSError) else repr(error)


def _filter_of(options: Namespace) -> SpamFilter:
    return SpamFilter(options.db, spam_cutoff=options.spam_cutoff, ham_cutoff=options.ham_cutoff)


def _read(paths: Sequence[str], lines: bool) -> Iterator[Message]:
    for path in paths or ["-"]:
        yield from read_messages(path, lines)


def _looks_like_list(message: Message, path: str) -> bool:
    is_whole_text = isinstance(message.body, str) and message.source in (path, "standard input")
    return is_whole_text and len(message.body.strip().splitlines()) >= LINES_OF_A_LIST


def _labelled(options: Namespace) -> tuple[Iterator[Message], Iterator[Message]]:
    """The spam and the ham. Tables are read now, and the rest as it is asked for."""
    named = [*options.spam, *options.ham, *options.tables]
    if not named:
        raise ValueError("no messages were named. Give --spam PATH, --ham PATH or a table.")
    for path in named:
        if path != "-":
            Path(path).stat()  # A mistyped path should not wait for the others to be read.
        if path not in options.tables and looks_like_table(path):
            raise ValueError(f"{path}: it has labels of its own. Name it before --spam and --ham.")
    tables = [read_table(path) for path in options.tables]

    def read(paths: list[str], side: int) -> Iterator[Message]:
        for table in tables:
            yield from table[side]
        for path in paths:
            for message in read_messages(path, options.lines, skip=named):
                if len(paths) <= FEW_FILES and _looks_like_list(message, path):
                    note = f"{message.source} is one message. If each line is one, add --lines."
                    _say("Note", note)
                yield message

    return read(options.spam, 0), read(options.ham, 1)


def _learn(options: Namespace) -> int:
    spam, ham = _labelled(options)
    print(report.learned(_filter_of(options).learn(spam=spam, ham=ham)))
    return 0


def _classify(options: Namespace) -> int:
    verdicts = []
    for result in _filter_of(options).classify_all(_read(options.paths, options.lines)):
        print(report.as_json(result._asdict()) if options.json else report.result(result))
        verdicts.append(result.verdict)
    if not verdicts:
        raise ValueError(f"{', '.join(options.paths) or 'standard input'}: there is no message.")
    return EXIT_CODES[verdicts[0]] if len(verdicts) == 1 else 0


def _filter(options: Namespace) -> int:
    mail = sys.stdin.buffer.read()
    try:
        mail = _filter_of(options).filter(mail)
    except Exception as error:  # Whatever went wrong, the mail must arrive.
        _say("Not scored", _reason(error))
    _write_mail(mail)
    return 0


def _write_mail(mail: bytes) -> None:
    rest = memoryview(mail)
    while rest:  # Under PYTHONUNBUFFERED, a write may take only a part.
        rest = rest[sys.stdout.buffer.write(rest) :]


def _forget(options: Namespace) -> int:
    read = 0

    def counted() -> Iterator[Message]:
        nonlocal read
        for message in _read(options.paths, options.lines):
            read += 1
            yield message

    count = _filter_of(options).forget(counted())
    print(f"Read {report.count(read, 'message')}, and forgot {count:,}.")
    return 0


def _explain(options: Namespace) -> int:
    messages = list(islice(read_messages(options.path), 2))
    if len(messages) != 1:
        found = "several" if messages else "none"
        raise ValueError(f"{options.path}: explain takes one message, and this has {found}.")
    print(report.explanation(_filter_of(options).explain(messages[0]), options.top))
    return 0


def _stats(options: Namespace) -> int:
    spam_filter = _filter_of(options)
    stats = spam_filter.stats()
    facts = {"store": str(spam_filter.path), **stats._asdict()}
    print(report.as_json(facts) if options.json else report.stats(stats, spam_filter.path))
    return 0


def _evaluate(options: Namespace) -> int:
    spam, ham = _labelled(options)
    from widemargin.workflows.spam import evaluate_and_draw

    cutoffs = {"spam_cutoff": options.spam_cutoff, "ham_cutoff": options.ham_cutoff}
    evaluation = evaluate_and_draw(spam, ham, options.plot, **cutoffs)
    facts = report.evaluation_facts(evaluation, options.plot)
    print(report.as_json(facts) if options.json else report.evaluation(facts))
    return 0


class _UsageError(ValueError):
    """argparse would exit with 2, which means unsure."""


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise _UsageError(f"{message}. See `{self.prog} --help`.")


def _parser() -> ArgumentParser:
    parser = _Parser(
        "widemargin spam",
        description="Learn and filter spam. A PATH is a mail, a text, an mbox, a Maildir, a folder "
        "of them, or - for standard input.",
        epilog="classify exits with 0 for spam, 1 for ham and 2 for unsure if it read one message, "
        "and with 0 if it read several. Every error exits with 3.",
        allow_abbrev=False,
    )
    db_help = "the store (default: spam.db in your data folder for widemargin)"
    parser.add_argument("--db", metavar="FILE", help=db_help)
    parser.set_defaults(spam_cutoff=None, ham_cutoff=None)
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def command(run: Callable[[Namespace], int], summary: str, *groups: str) -> ArgumentParser:
        each = commands.add_parser(
            run.__name__[1:], help=summary, description=summary, allow_abbrev=False
        )
        each.set_defaults(run=run)
        add = each.add_argument
        if "labels" in groups:
            add("tables", nargs="*", metavar="TABLE", help="a file with columns of label and text")
            for label in "spam", "ham":
                text = f"{label} messages (repeatable)"
                add(f"--{label}", action="extend", nargs="+", default=[], metavar="PATH", help=text)
        if "lines" in groups:
            add("--lines", action="store_true", help="each line is a message")
        if "cutoffs" in groups:
            spam_help = "the least probability for spam (default: set to pass 99.9%% of your ham)"
            add("--spam-cutoff", type=float, metavar="P", help=spam_help)
            add("--ham-cutoff", type=float, metavar="P", help="the most for ham (default: 0.2)")
        if "json" in groups:
            add("--json", action="store_true", help="print JSON, an object on each line")
        add("--db", metavar="FILE", default=SUPPRESS, help=db_help)
        return each

    command(_learn, "Learn messages, or correct their labels.", "labels", "lines")
    classify = command(_classify, "Give each message a verdict.", "lines", "cutoffs", "json")
    classify.add_argument("paths", nargs="*", metavar="PATH", help="default: standard input")
    command(_filter, "Copy a mail from standard input, with X-Spam headers set.", "cutoffs")
    forget = command(_forget, "Remove messages from the store and the model.", "lines")
    forget.add_argument("paths", nargs="+", metavar="PATH")
    explain = command(_explain, "List the tokens that decided a verdict.", "cutoffs")
    explain.add_argument("path", metavar="PATH")
    explain.add_argument("--top", type=int, default=12, metavar="N", help="tokens for each side")
    command(_stats, "Show what the store holds, and how well it does.", "cutoffs", "json")
    summary = "Cross-validate on labelled messages, without the store."
    evaluate = command(_evaluate, summary, "labels", "lines", "cutoffs", "json")
    evaluate.add_argument("--plot", metavar="FILE", help="draw the predictions and the ROC curve")
    return parser


def _run(arguments: Sequence[str]) -> int:
    try:
        options = _parser().parse_args(arguments)
    except SystemExit:  # after --help
        return 0
    except _UsageError:
        if "filter" in arguments and not sys.stdin.isatty():
            _write_mail(sys.stdin.buffer.read())  # A recipe may not look at the exit code.
        raise
    return int(options.run(options))


def main(arguments: Sequence[str]) -> int:
    """Returns the exit code."""
    escape_unknown_letters()
    try:
        code = _run(arguments)
        sys.stdout.flush()
        return code
    except BrokenPipeError:
        discard_output()
    except KeyboardInterrupt:
        _say("Error", "interrupted.")
    except Exception as error:  # Python would exit with 1, which means ham.
        _say("Error", _reason(error))
    return ERROR
