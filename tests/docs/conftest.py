import shutil
from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import dump_svmlight_file
from spam_support import mail, maildir, mails, text
from support import ROOT, clouds

from widemargin.spam import SpamFilter


@pytest.fixture
def home(tmp_path, monkeypatch):
    """A reader's folder, with a copy of the examples. The default spam store is in it too."""
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path / "examples")
    for name in "HOME", "USERPROFILE", "XDG_DATA_HOME":
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.setattr("platformdirs.user_data_path", lambda *_, **__: tmp_path)
    assert SpamFilter().path.is_relative_to(tmp_path)
    matplotlib.use("agg")
    return tmp_path


@pytest.fixture
def own_files(home):
    """The files that the pages suppose a reader to have."""
    X, y = clouds(rows=60, features=2, distance=2)
    for name in "train", "test":
        dump_svmlight_file(X, y, name, zero_based=False)
    np.savetxt("data.txt", np.column_stack([X, y]), "%g")

    plans = np.resize(["basic", "plus", "family"], len(y))
    customers = pd.DataFrame({"spent": X[:, 0], "plan": plans})
    customers.to_csv("new-customers.csv", index=False)
    customers.assign(churned=np.where(y, "yes", "no")).to_csv("customers.csv", index=False)

    students = pd.DataFrame({"学习时间": X[:, 0], "专业": np.resize(["数学", "物理"], len(y))})
    students.to_csv("新学生.csv", index=False, encoding="gbk")
    students["是否及格"] = np.where(y, "是", "否")
    students.to_csv("学生.csv", index=False, encoding="gbk")
    students.to_excel("学生.xlsx", index=False)

    maildir(home / "Maildir", mails(False, 20))
    maildir(home / "Maildir" / ".Junk", mails(True, 20))
    Path("message.eml").write_bytes(mail(True, 100))
    for name, is_spam, first in ("垃圾", True, 0), ("正常", False, 0), ("新短信", True, 100):
        lines = (f"{text(is_spam, number)}\n" for number in range(first, first + 20))
        Path(f"{name}.txt").write_text("".join(lines), "gbk")
