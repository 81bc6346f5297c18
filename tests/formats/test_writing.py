import os
import stat

import pytest

from widemargin.formats.writing import replacing

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX files")


def test_text_is_written_as_given(tmp_path):
    with replacing(tmp_path / "结果.csv", "utf-8") as file:
        file.write("甲\r\n乙\n")
    assert (tmp_path / "结果.csv").read_bytes() == "甲\r\n乙\n".encode()


@pytest.mark.parametrize("failure", [ValueError, KeyboardInterrupt])
def test_a_failure_leaves_the_old_file_and_nothing_else(tmp_path, failure):
    (path := tmp_path / "model").write_bytes(b"old")
    with pytest.raises(failure), replacing(path) as file:
        file.write(b"half")
        raise failure
    assert path.read_bytes() == b"old" and list(tmp_path.iterdir()) == [path]


def test_an_error_names_the_file_asked_for(tmp_path):
    with pytest.raises(FileNotFoundError) as caught, replacing(tmp_path / "absent" / "model"):
        pass
    assert caught.value.filename == str(tmp_path / "absent" / "model")


@posix_only
def test_links_and_permissions_stay(tmp_path):
    with replacing(tmp_path / "real", private=True) as file:
        file.write(b"old")
    (tmp_path / "link").symlink_to("real")
    with replacing(tmp_path / "link") as file:
        file.write(b"new")
    assert (tmp_path / "link").is_symlink() and (tmp_path / "real").read_bytes() == b"new"
    assert stat.S_IMODE((tmp_path / "real").stat().st_mode) == 0o600


@posix_only
def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    with replacing(pipe) as file:
        file.write(b"through")
    assert os.read(reader, 99) == b"through" and pipe.is_fifo()
    os.close(reader)
