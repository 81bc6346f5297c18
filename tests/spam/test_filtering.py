import email

import pytest
from spam_support import mail, mails

from widemargin.spam import SpamFilter

SPAM, HAM = mail(True, 5000, noise=0), mail(False, 5000, noise=0)


def test_verdicts(trained):
    for is_spam, verdict in (True, "spam"), (False, "ham"):
        results = list(trained.classify_all(mails(is_spam, 40, 5000, noise=0)))
        assert {each.verdict for each in results} == {verdict}
        assert all((each.probability > 0.5) == (each.score > 0) == is_spam for each in results)
    assert trained.classify("Совсем другой язык").verdict != "spam"


def test_cutoffs_are_probabilities(trained):
    def verdict(**cutoffs):
        return SpamFilter(trained.path, **cutoffs).classify(doubtful).verdict

    doubtful = min(
        mails(True, 30, noise=1), key=lambda m: abs(trained.classify(m).probability - 0.5)
    )
    probability = trained.classify(doubtful).probability
    above, below = probability + 0.001, probability - 0.001
    assert verdict() == verdict(spam_cutoff=above, ham_cutoff=below) == "unsure"
    assert verdict(spam_cutoff=below) == verdict(spam_cutoff=0) == "spam"
    assert verdict(ham_cutoff=above) == verdict(ham_cutoff=1) == "ham"
    for wrong in (
        {"spam_cutoff": 90},
        {"ham_cutoff": float("nan")},
        {"spam_cutoff": 0.1, "ham_cutoff": 0.2},
    ):
        with pytest.raises(ValueError, match="cut-off"):
            verdict(**wrong)


def test_filter_writes_spamassassin_s_fields(trained):
    for original, flag, status in (SPAM, "YES", "Yes, score="), (HAM, "NO", "No, score=-"):
        filtered = trained.filter(b"X-Spam-Flag: MAYBE\n" + original)
        parsed = email.message_from_bytes(filtered)
        assert parsed.get_all("X-Spam-Flag") == [flag] and filtered.endswith(original)
        assert parsed["X-Spam-Status"].startswith(status)
        assert trained.classify(filtered) == trained.classify(original)


def test_the_evidence_adds_up_to_the_score(trained):
    found = trained.explain(SPAM)
    total = found.intercept + sum(each.weight for each in found.evidence)
    assert total == pytest.approx(found.result.score)
    assert found.evidence[0].weight > 0 and found.evidence[0].token in SPAM.decode()


def test_a_filter_sees_what_another_has_learned(trained):
    assert trained.classify(SPAM).score > 0
    SpamFilter(trained.path).learn(ham=[SPAM])
    assert trained.classify(SPAM).score < 0
