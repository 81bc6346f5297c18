"""What the spam commands print."""

import json
from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from widemargin.spam.filtering import Explanation, Stats
from widemargin.spam.learning import Learned
from widemargin.spam.model import Result
from widemargin.workflows.wording import printable

if TYPE_CHECKING:
    from widemargin.spam.evaluation import Evaluation


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def as_json(facts: dict[str, Any]) -> str:
    return json.dumps(facts, allow_nan=False)


def _lines(facts: dict[str, str]) -> str:
    return "\n".join(f"{name + ':':<17}{value}" for name, value in facts.items())


def _verdict_table(verdicts: dict[str, dict[str, int]]) -> str:
    lines = ["Actual \\ verdict" + "".join(f"{name:>18}" for name in verdicts["spam"])]
    for label, counts in verdicts.items():
        total = sum(counts.values()) or 1
        cells = (f"{each:>9,} {f'({each / total:.1%})':>8}" for each in counts.values())
        lines.append(f"{label:<16}" + "".join(cells))
    return "\n".join(lines)


def learned(counts: Learned) -> str:
    read = counts.spam + counts.ham
    known = read - counts.new - counts.corrected - counts.contradictory
    lines = [
        f"Read {count(read, 'message')}: {counts.spam:,} spam and {counts.ham:,} ham.",
        f"Learned {counts.new:,} new and corrected {counts.corrected:,}; "
        f"{known:,} known or repeated.",
    ]
    if counts.contradictory:
        lines.append(f"Left out {counts.contradictory:,} given as both spam and ham.")
    return "\n".join(lines)


def result(found: Result) -> str:
    return f"{found.verdict:<6}  {found.probability:.4f}  {printable(found.source)}"


def explanation(found: Explanation, top: int) -> str:
    totals: dict[str, float] = defaultdict(float)
    for each in found.evidence:
        totals[each.kind] += each.weight
    shares = [f"{kind} {total:+.2f}" for kind, total in totals.items()]
    facts = {
        "Verdict": found.result.verdict,
        "Probability": f"{found.result.probability:.4f} of spam",
        "Score": f"{found.result.score:+.3f}",
        "Made of": ", ".join([*shares, f"intercept {found.intercept:+.2f}"]),
    }
    paragraphs = [_lines(facts)]
    for side, sign in ("spam", 1), ("ham", -1):
        strongest = [each for each in found.evidence if sign * each.weight > 0][: max(top, 0)]
        rows = [
            f'  {each.weight:+.3f}  {each.kind:<17}"{printable(each.token[:60])}"'
            for each in strongest
        ]
        if rows:
            paragraphs.append("\n".join([f"Towards {side}:", *rows]))
    return "\n\n".join(paragraphs)


def stats(found: Stats, path: Path) -> str:
    facts = {
        "Store": f"{printable(path)} ({path.stat().st_size / 1e6:,.1f} MB)",
        "Messages": f"{found.spam:,} spam and {found.ham:,} ham",
        "Support vectors": f"{found.support_vectors:,}",
    }
    if found.spam_cutoff is None:
        return _lines(facts | {"Cut-offs": "none yet: all is unsure until more of both is learned"})
    facts["Cut-offs"] = (
        f"ham up to a probability of {found.ham_cutoff:.6g}, spam from {found.spam_cutoff:.6g}"
    )
    title = "Each message, when held out of training:"
    return f"{_lines(facts)}\n\n{title}\n{_verdict_table(found.expected)}"


def evaluation_facts(found: "Evaluation", picture: str | None) -> dict[str, Any]:
    return {
        "spam_read": found.spam_read,
        "ham_read": found.ham_read,
        "messages": len(found.results),
        "folds": found.folds,
        "accuracy": found.accuracy,
        "auc": found.auc,
        "verdicts": found.verdicts,
        "picture": picture,
    }


def evaluation(facts: dict[str, Any]) -> str:
    spam, ham, used = facts["spam_read"], facts["ham_read"], facts["messages"]
    lines = {
        "Read": f"{count(spam + ham, 'message')}: {spam:,} spam and {ham:,} ham",
        "Left out": f"{spam + ham - used:,} that repeat or have both labels" * (used < spam + ham),
        "Accuracy": f"{facts['accuracy']:.2%} by the score's sign, in {facts['folds']} folds",
        "ROC area": f"{facts['auc']:.5f}",
        "Picture": printable(facts["picture"] or ""),
    }
    shown = {name: value for name, value in lines.items() if value}
    return f"{_lines(shown)}\n\n{_verdict_table(facts['verdicts'])}"
