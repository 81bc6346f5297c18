import gzip
import mailbox
import zipfile

import pytest
from spam_support import mail, maildir, mails, mbox

from widemargin.spam import read_messages, read_table
from widemargin.spam.message import Message

LINES = [
    "本公司代开发票。欢迎来电咨询。",
    "明天下午三点开会。请准时参加。",
    "see you at the station",
]


def identities(messages):
    return [Message.of(each).identity() for each in messages]


@pytest.mark.parametrize("kind", [mailbox.mbox, mailbox.Maildir, mailbox.MH])
def test_it_reads_the_standard_library_s_mailboxes(kind, tmp_path):
    messages = [each + b"\nFrom here on\nTo: nobody\n" for each in mails(True, 4)]
    box = kind(tmp_path / "box")
    for each in messages:
        box.add(each)
    box.close()
    for path in tmp_path, tmp_path / "box":
        found = list(read_messages(path))
        assert sorted(identities(found)) == sorted(identities(messages))
        assert all("\nFrom here on" in each.content().text for each in found)


def test_an_mbox_splits_only_at_envelopes(tmp_path):
    awkward = mail(False, 1) + b"\nFrom 9:30 to 10:00 we meet\nin the hall\n"
    last = b"From undated@example.org\n" + mail(False, 2)
    for end in b"\n", b"\r\n":
        (tmp_path / "box").write_bytes((b"\n" + mbox([awkward]) + last).replace(b"\n", end))
        found = list(read_messages(tmp_path / "box"))
        assert identities(found) == identities([awkward, mail(False, 2)])
        assert found[1].source == f"{tmp_path / 'box'}:2"


def test_a_maildir_gives_only_its_own_live_mail(tmp_path):
    kept = [mbox(mails(False, 2))]  # one mail, whatever it looks like
    maildir(tmp_path, kept)
    maildir(tmp_path / ".Trash", mails(True, 1))
    for name in (
        "tmp/1",
        "cur/2.host!2,ST",
        "dovecot-uidlist",
        "subscriptions",
        "new/.hidden",
        "new/spam.db",
    ):
        (tmp_path / name).write_bytes(mail(True, 5))
    (tmp_path / "new/empty").touch()
    assert identities(read_messages(tmp_path)) == identities(kept)


def test_a_link_back_up_the_tree_is_read_once(tmp_path):
    (tmp_path / "a.eml").write_bytes(mail(True, 1))
    try:
        (tmp_path / "loop").symlink_to(tmp_path)
    except OSError:
        pytest.skip("this user may not make links")
    assert len(list(read_messages(tmp_path))) == 1


def test_compressed_files_and_archives(tmp_path):
    (tmp_path / "box.gz").write_bytes(gzip.compress(mbox(mails(True, 2))))
    with zipfile.ZipFile(tmp_path / "mail.zip", "w") as archive:
        for number in 2, 3:
            archive.writestr(f"{number}.eml", mail(True, number))
    assert identities(read_messages(tmp_path)) == identities(mails(True, 4))


def test_outlook_s_own_files_are_refused(tmp_path):
    (tmp_path / "a.msg").write_bytes(b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(500))
    with pytest.raises(ValueError, match=r"a\.msg.*Outlook"):
        list(read_messages(tmp_path))


def test_one_line_is_a_text():
    assert Message.of(b"From: your bank, call now\n").content().text == "From: your bank, call now"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gbk"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_lines_and_text_in_any_encoding(encoding, end, tmp_path):
    path = tmp_path / "短信.txt"
    path.write_bytes((end.join([LINES[0], " ", *LINES[1:]]) + end).encode(encoding))
    found = list(read_messages(path, lines=True))
    assert [each.body for each in found] == LINES and found[1].source == f"{path}:3"
    assert identities(read_messages(path)) == identities(["\n".join(LINES)])


@pytest.mark.parametrize(
    "table",
    [
        "spam\t{}\nham\t{}\nham\t{}\n",
        "v1,v2,,\nSPAM,{},,\nHam,{},,\nham,{},,\n",
        "id;text;label\n1;{};1\n2;{};0\n3;{};0\n",
        "标签,内容\n垃圾,{}\n正常,{}\n正常,{}\n",
        "is_ham,text\nfalse,{}\ntrue,{}\ntrue,{}\n",
    ],
    ids=ascii,
)
def test_tables(table, tmp_path):
    (tmp_path / "table.csv").write_text(table.format(*LINES), "utf-8")
    spam, ham = read_table(tmp_path / "table.csv")
    assert [each.body for each in spam] == LINES[:1] and [each.body for each in ham] == LINES[1:]


@pytest.mark.parametrize(
    ("table", "complaint"),
    [
        ("label,text\nspam,a b\nham,c d\nham,e f\nsapm,g h\n", "line 5.*'sapm' is neither"),
        ("kind,text\ncat,a b\ndog,c d\n", "no labels found"),
        ("a,b,text\n1,0,a b\n0,0,c d\n1,1,e f\n", "could each be the label"),
    ],
)
def test_a_doubtful_table_is_refused(table, complaint, tmp_path):
    (tmp_path / "table.csv").write_text(table)
    with pytest.raises(ValueError, match=complaint):
        read_table(tmp_path / "table.csv")
