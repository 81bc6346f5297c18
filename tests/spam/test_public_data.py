import numpy as np
import pytest
from sklearn.metrics import roc_auc_score
from spam_corpora import splits

from widemargin.spam import SpamFilter, read_table

LIMITS = {  # of 100 x (1 - AUC), and of the share of spam caught
    "SpamAssassin": (0.015, 0.93),
    "Later mail": (0.14, 0.5),
    "SMS": (0.5, 0.85),
    "Chinese mail": (0.038, 0.93),
}


def test_mistakes_on_the_four_corpora(data_folder, tmp_path):
    found, blocked = splits(data_folder), []
    for name, (most_area, least_caught) in LIMITS.items():
        (train, test), spam_filter = found[name], SpamFilter(tmp_path / name)
        spam_filter.learn(
            spam=[m for m, label in train if label], ham=[m for m, label in train if not label]
        )
        results = list(spam_filter.classify_all(message for message, _ in test))
        is_spam = np.array([label for _, label in test])
        is_blocked = np.array([each.verdict == "spam" for each in results])
        assert 100 * (1 - roc_auc_score(is_spam, [each.score for each in results])) <= most_area
        assert is_blocked[is_spam].mean() >= least_caught and is_blocked[~is_spam].mean() <= 0.003
        blocked += is_blocked[~is_spam].tolist()
    assert np.mean(blocked) <= 0.002


@pytest.mark.parametrize(("name", "ham"), [("SMSSpamCollection", 4827), ("sms-spam.csv", 4825)])
def test_the_sms_tables_lose_no_row(name, ham, data_folder):
    assert list(map(len, read_table(data_folder / "text" / name))) == [747, ham]
