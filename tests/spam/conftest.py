import shutil

import pytest
from spam_support import mails

from widemargin.spam import SpamFilter


@pytest.fixture(scope="session")
def trained_store(tmp_path_factory):
    path = tmp_path_factory.mktemp("spam") / "spam.db"
    SpamFilter(path).learn(spam=mails(True, 120), ham=mails(False, 120))
    return path


@pytest.fixture
def trained(trained_store, tmp_path):
    """A copy of a filter that has learned the first 120 mails of each kind."""
    return SpamFilter(shutil.copy(trained_store, tmp_path / "存储 #1.db"))
