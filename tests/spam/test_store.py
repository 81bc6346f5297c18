import lzma
import os
import shutil
import stat
import subprocess
import sys
import time
from pathlib import Path

import pytest
from spam_support import COMMAND, mail, mails, mbox, run, sql

from widemargin.spam import SpamFilter

PROBE = mail(True, 7000)
POSIX = pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions and signals")


def state(path):
    spam_filter = SpamFilter(path)
    assert sql(path, "PRAGMA integrity_check") == [("ok",)]
    return spam_filter.stats()[:2], round(spam_filter.classify(PROBE).score, 6)


@POSIX
def test_the_default_store_is_one_private_file(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("XDG_DATA_HOME", raising=False)
    spam_filter = SpamFilter()
    spam_filter.learn(spam=["a"])
    assert list(tmp_path.rglob("*.db*")) == [spam_filter.path]
    modes = [
        stat.S_IMODE(each.stat().st_mode) for each in (spam_filter.path, spam_filter.path.parent)
    ]
    assert modes == [0o600, 0o700]


def test_a_store_of_format_1_opens_whole(tmp_path):
    """The fixture must never be made again. It learned 40 mails and one text of each label."""
    spam_filter = SpamFilter(tmp_path / "spam.db")
    spam_filter.path.write_bytes(
        lzma.decompress(Path(__file__).with_name("format1.db.xz").read_bytes())
    )
    assert spam_filter.stats()[:2] == (41, 41)
    assert spam_filter.classify(mail(True, 5000, noise=0)).score > 0.5
    again = spam_filter.learn(
        spam=[*mails(True, 40), "代开发票"], ham=[*mails(False, 40), "See you"]
    )
    assert again.new == again.corrected == 0
    assert spam_filter.learn(ham=[mail(True, 0)]).corrected == 1


@pytest.mark.parametrize("column", ["tokenizer", "recipe"])
def test_another_tokenizer_s_model_is_rebuilt_from_the_messages(column, trained):
    expected = state(trained.path)
    sql(trained.path, f"UPDATE model SET {column} = 0, weights = x''")
    sql(trained.path, "UPDATE features SET slots = x'00'")
    assert state(trained.path) == expected


@pytest.mark.parametrize(
    ("damage", "complaint"),
    [
        (lambda path: sql(path, "PRAGMA user_version = 2"), "later release"),
        (lambda path: sql(path, "PRAGMA application_id = 0"), "not a spam store"),
        (lambda path: path.write_text("my notes\n" * 50), "no spam store"),
        (lambda path: os.truncate(path, 20_000), "damaged"),
    ],
)
def test_a_file_that_cannot_be_used_is_refused_and_left_alone(damage, complaint, trained):
    damage(trained.path)
    before = trained.path.read_bytes()
    for attempt in lambda: trained.classify(PROBE), lambda: trained.learn(spam=[PROBE]):
        with pytest.raises(ValueError, match=complaint):
            attempt()
    assert trained.path.read_bytes() == before


KILLED_IN_COMMIT = """
import resource, signal, sys
from widemargin.spam import SpamFilter
from widemargin.spam.store import Store
from spam_support import mails

def then_limit(*arguments, set_model=Store.set_model):
    set_model(*arguments)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_FSIZE, (int(sys.argv[2]),) * 2)

Store.set_model = then_limit
SpamFilter(sys.argv[1]).learn(ham=mails(True, 600))
"""


@POSIX
def test_death_halfway_through_writing_leaves_the_old_state(trained):
    """The system ends the process as the file grows, when its old pages have been overwritten."""
    expected, before = state(trained.path), trained.path.read_bytes()
    command = [sys.executable, "-c", KILLED_IN_COMMIT, trained.path, str(len(before) + 100_000)]
    paths = os.pathsep.join(sys.path)
    assert subprocess.run(command, env=os.environ | {"PYTHONPATH": paths}).returncode < 0
    assert trained.path.read_bytes()[: len(before)] != before
    assert run("classify", "--db", trained.path, given=PROBE).returncode == 0
    assert state(trained.path) == expected


def start_learning(path, label, messages):
    box = path.with_name(f"{label}.mbox")
    box.write_bytes(mbox(messages))
    command = [*COMMAND, "learn", "--db", path, f"--{label}", box]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE)


def test_a_kill_leaves_the_old_state_or_the_new(trained, tmp_path):
    old, finished = state(trained.path), SpamFilter(shutil.copy(trained.path, tmp_path / "new.db"))
    finished.learn(ham=mails(True, 500))
    journal = Path(f"{trained.path}-journal")
    for delay in 0.3, None:  # while reading and training, and then as soon as the file changes
        learner, size = (
            start_learning(trained.path, "ham", mails(True, 500)),
            trained.path.stat().st_size,
        )
        while learner.poll() is None and not (
            journal.exists() if delay else trained.path.stat().st_size != size
        ):
            time.sleep(0.0005)
        time.sleep(delay or 0)
        learner.kill()
        learner.communicate(timeout=60)  # which also waits for its workers to end
        assert state(trained.path) in (old, state(finished.path))


def test_deliveries_during_learning_see_whole_states_and_learners_take_turns(trained):
    def status():
        done = run("filter", "--db", trained.path, given=PROBE)
        assert (done.returncode, done.stderr) == (0, b"")
        return done.stdout

    seen, scores = [status()], {trained.classify(PROBE).score}
    learners = [start_learning(trained.path, "ham", mails(True, 400)) for _ in range(2)]
    while any(each.poll() is None for each in learners):
        seen.append(status())
        scores.add(trained.classify(PROBE).score)
    reports = sorted(each.communicate()[0].splitlines()[1][:11] for each in learners)
    assert reports == [b"Learned 0 n", b"Learned 280"]
    assert len(seen) > 2 and len(scores | {trained.classify(PROBE).score}) == 2
    assert {*seen, status()} == {seen[0], status()} and seen[0] != status()
