import numpy as np
import pytest
from sklearn.svm import LinearSVC
from spam_support import mail, maildir, mails, sql, text

from widemargin.spam import SpamFilter, evaluate, updating, workers
from widemargin.spam.message import Message
from widemargin.spam.packing import pack_message
from widemargin.spam.training import COST, _matrix

UNSEEN = mails(True, 30, 5000) + mails(False, 30, 5000)


def scores(spam_filter, messages=UNSEEN):
    return np.array([result.score for result in spam_filter.classify_all(messages)])


def fresh(tmp_path, spam, ham):
    spam_filter = SpamFilter(tmp_path / "fresh.db")
    spam_filter.learn(spam=spam, ham=ham)
    return spam_filter


@pytest.mark.parametrize("has_intercept", [True, False])
def test_the_model_is_scikit_learn_s_with_no_intercept_towards_spam(has_intercept, tmp_path):
    # Whichever label has the odd messages out pulls the intercept its way.
    odd = [f"odd{number}" for number in range(30)]
    spam, ham = mails(True, 60) + odd * (not has_intercept), mails(False, 60) + odd * has_intercept
    X, tested = (
        _matrix([pack_message(Message.of(each)) for each in group]).astype(float)
        for group in (spam + ham, [*UNSEEN, "?"])
    )
    X.sum_duplicates()
    peer = LinearSVC(C=COST, fit_intercept=has_intercept, tol=1e-6, dual=True, max_iter=10**5)
    peer.fit(X, np.arange(X.shape[0]) < len(spam))
    ours = scores(fresh(tmp_path, spam, ham), [*UNSEEN, "?"])
    np.testing.assert_allclose(ours, peer.decision_function(tested), atol=0.01)
    assert ours[-1] < -0.3 if has_intercept else ours[-1] == 0


def test_learning_again_changes_nothing(trained):
    before = trained.path.read_bytes()
    assert trained.learn(spam=mails(True, 5) * 2, ham=mails(False, 3)) == (10, 3, 0, 0, 0)
    assert trained.path.read_bytes() == before


def test_updates_arrive_at_the_model_of_a_fresh_start(trained, tmp_path):
    wrong = trained.filter(mail(True, 0))
    assert trained.learn(ham=[wrong, *mails(False, 10, 120)]) == (0, 11, 10, 1, 0)
    assert trained.classify(wrong).score < 0
    assert trained.forget([*mails(True, 10, 110), "never learned"]) == 10
    expected = fresh(tmp_path, mails(True, 109, 1), [mail(True, 0), *mails(False, 130)])
    np.testing.assert_allclose(scores(trained), scores(expected), atol=0.01)
    assert trained.stats().spam_cutoff == pytest.approx(expected.stats().spam_cutoff, abs=0.01)


def test_a_large_store_works_near_the_margin_and_keeps_up(tmp_path, monkeypatch):
    monkeypatch.setattr(updating, "SMALL_STORE", 0)
    monkeypatch.setattr(updating, "REVISITED", 10)
    spam, ham = mails(True, 300), mails(False, 300)
    large = SpamFilter(tmp_path / "large.db")
    large.learn(spam=spam, ham=ham)
    sizes, machine = [], updating.Machine
    monkeypatch.setattr(updating, "Machine", lambda *a: sizes.append(len(a[0])) or machine(*a))
    for number in range(300, 308):
        large.learn(spam=[mail(True, number, noise=0.6)])
    assert max(sizes) < 400
    expected = fresh(tmp_path, spam + mails(True, 8, 300, noise=0.6), ham)
    np.testing.assert_allclose(scores(large), scores(expected), atol=0.05)


def test_a_new_message_counts_however_loose_the_tolerance(trained, monkeypatch):
    monkeypatch.setattr("widemargin.spam.training.TOLERANCE", 0.5)
    doubtful = min(
        mails(True, 40, 900, 0.5), key=lambda each: abs(trained.classify(each).score - 0.55)
    )
    trained.learn(spam=[doubtful])
    assert trained.classify(doubtful).score > 0.8


def test_a_forgotten_message_leaves_no_trace(trained):
    secret = "zq1 xv2 jk3 wq4"
    trained.learn(spam=[secret])
    traces = sql(trained.path, "SELECT content FROM contents ORDER BY number DESC")[0]
    traces += (Message.of(secret).identity(), pack_message(Message.of(secret))[28:60])
    assert all(each in trained.path.read_bytes() for each in traces)
    assert trained.forget([secret]) == 1
    assert not any(each in trained.path.read_bytes() for each in traces)
    assert not [each for each in trained.explain(secret).evidence if each.kind == "word"]


@pytest.mark.parametrize("junk_name", [".Junk", "Junk"])
def test_a_maildir_again_gives_only_what_is_new_or_moved(junk_name, tmp_path):
    inbox = maildir(tmp_path / "Maildir", mails(False, 6))
    junk = maildir(inbox / junk_name, mails(True, 4))
    spam_filter = SpamFilter(tmp_path / "spam.db")
    assert spam_filter.learn(spam=junk, ham=inbox) == (4, 6, 10, 0, 0)
    (inbox / "cur/0000.host").rename(junk / "cur/moved")
    (inbox / "new/arrived").write_bytes(mail(False, 50))
    assert spam_filter.learn(spam=junk, ham=inbox) == (5, 6, 1, 1, 0)
    assert spam_filter.stats()[:2] == (5, 6)


def test_a_message_given_both_labels_stays_as_it_was(trained):
    both = [mail(False, 0), mail(True, 999)]
    assert trained.learn(spam=both, ham=both) == (2, 2, 0, 0, 2)
    assert trained.stats()[:2] == (120, 120)


def test_a_failed_run_learns_nothing(trained, tmp_path):
    before = trained.path.read_bytes()
    with pytest.raises(FileNotFoundError):
        trained.learn(spam=mails(True, 3, 500), ham=tmp_path / "missing")
    with pytest.raises(TypeError, match="list of messages"):
        trained.learn(spam="Maildir/.Junk")
    assert trained.path.read_bytes() == before


@pytest.mark.parametrize(("ham", "spam"), [(0, 0), (0, 30), (30, 0), (1, 1), (2, 2), (20, 500)])
def test_little_or_lopsided_training_blocks_no_ham(ham, spam, tmp_path):
    spam_filter = fresh(tmp_path, mails(True, spam, noise=0.5), mails(False, ham, noise=0.5))
    results = list(spam_filter.classify_all(mails(False, 90, 5000, noise=0.5)))
    assert all(each.verdict != "spam" and 0 <= each.probability <= 1 for each in results)
    if ham == 20:
        assert sum(each.score > 0 for each in results) > 9  # A fixed cut-off would block these.


def test_a_small_sample_that_separates_well_still_doubts(tmp_path):
    spam_filter = fresh(tmp_path, mails(True, 100, noise=0), mails(False, 100, noise=0))
    results = list(spam_filter.classify_all(mails(True, 60, 5000, noise=0.4)))
    assert {each.verdict for each in results if 0.2 < each.score < 0.75} == {"unsure"}
    assert {each.verdict for each in results if each.score > 0.8} == {"spam"}


def test_forgetting_a_whole_label_and_learning_it_again(trained):
    before = scores(trained)
    trained.forget(mails(True, 120))
    assert trained.classify(UNSEEN[0])[:3] == ("unsure", 0.5, 0)
    trained.learn(spam=mails(True, 120))
    np.testing.assert_allclose(scores(trained), before, atol=0.01)


def test_probabilities_are_calibrated_and_evaluation_is_held_out():
    spam, ham = ([text(label, n, noise=0.6) for n in range(400)] for label in (True, False))
    found = evaluate(spam=spam + spam[:5], ham=ham)
    assert (found.spam_read, len(found.results)) == (405, 800) and 0.7 < found.accuracy < 0.9
    probabilities = np.array([each.probability for each in found.results])
    for low in 0, 0.25, 0.5, 0.75:
        is_in = (low < probabilities) & (probabilities <= low + 0.25)
        assert found.is_spam[is_in].mean() == pytest.approx(probabilities[is_in].mean(), abs=0.1)
    assert found.verdicts["ham"]["spam"] <= 1
    assert evaluate(spam=spam[:100], ham=spam[100:200]).accuracy < 0.62


@pytest.mark.parametrize("program", [None, "missing", "dies"])
def test_workers_give_the_results_of_one_process(program, trained, tmp_path, monkeypatch):
    monkeypatch.setattr("widemargin.runtime.team.count_threads", lambda _: 3)
    monkeypatch.setattr("widemargin.spam.filtering.WORTH_NUMPY", 3)
    monkeypatch.setattr(workers, "ALONE", 5)
    monkeypatch.setattr(workers, "CHUNK", 7)
    if program == "missing":
        monkeypatch.setattr("sys.executable", str(tmp_path / "missing"))
    elif program == "dies":
        monkeypatch.setenv("PYTHONHOME", str(tmp_path))
    expected = [trained.classify(each).score for each in UNSEEN]
    np.testing.assert_allclose(scores(trained), expected, atol=1e-12)


def test_workers_are_other_processes(monkeypatch):
    monkeypatch.setattr("widemargin.runtime.team.count_threads", lambda _: 2)
    monkeypatch.setattr(workers, "ALONE", 1)
    pairs = workers.shared_map(eval, ["__import__('os').getpid()"] * 3)
    assert len({process for _, process in pairs}) == 2
