from support import run_python

CALLEE = """
from widemargin.runtime.compiled import inlined

@inlined
def answer():
    return {}
"""
CALLER = """
from callee import answer
from widemargin.runtime.compiled import compiled

@compiled
def ask():
    return answer()
"""
PROGRAM = """
import sys
sys.dont_write_bytecode = True
sys.path.insert(0, sys.argv[1])
from caller import ask
print(ask(), len(ask.stats.cache_hits))
"""


def test_the_disk_cache_is_used_until_a_callee_in_another_file_changes(tmp_path):
    (tmp_path / "caller.py").write_text(CALLER)
    outputs = []
    for answer in (1, 1, 2):
        (tmp_path / "callee.py").write_text(CALLEE.format(answer))
        outputs.append(run_python(PROGRAM, tmp_path).split())
    assert outputs == [["1", "0"], ["1", "1"], ["2", "0"]]


def test_code_runs_where_no_folder_can_be_written(tmp_path):
    (tmp_path / "caller.py").write_text(CALLER)
    (tmp_path / "callee.py").write_text(CALLEE.format(7))
    # Files where the folders should be stop even the superuser, whom permissions do not.
    blocked = tmp_path / "__pycache__"
    blocked.write_text("")
    folders = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(blocked))
    assert run_python(PROGRAM, tmp_path, **folders).split() == ["7", "0"]
