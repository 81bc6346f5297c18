import threading
import time

import joblib
import pytest
from support import run_python

from widemargin.runtime.team import Team, count_threads


def test_nested_runs_do_every_task_once_within_the_threads_allowed():
    team, lock = Team(2), threading.Lock()
    done, busy, most_busy = [], 0, 0

    def leaf(task):
        nonlocal busy, most_busy
        with lock:
            busy += 1
            most_busy = max(most_busy, busy)
        time.sleep(0.001)
        with lock:
            busy -= 1
            done.append(task)

    team.run(lambda outer: team.run(leaf, range(10 * outer, 10 * outer + 10)), range(7))
    assert sorted(done) == list(range(70))
    assert most_busy == team.threads


def test_the_first_error_stops_the_rest_and_is_raised():
    started = []

    def job(task):
        started.append(task)
        if task == 3:
            raise KeyError(task)
        time.sleep(0.002)

    with pytest.raises(KeyError):
        Team(2).run(job, range(1000))
    assert len(started) < 100


@pytest.mark.parametrize("count", [0, 1, 63, 64, 1000, 99_999])
@pytest.mark.parametrize("nanoseconds", [0, 1e6, 1e10])
def test_split_covers_the_range_in_whole_multiples(count, nanoseconds):
    spans = Team(2).split(count, nanoseconds, 64)
    assert [item for span in spans for item in range(*span)] == list(range(count))
    assert all(begin % 64 == 0 for begin, _ in spans)


def test_threads_follow_joblibs_share(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    assert count_threads(None) == count_threads(-1) == joblib.cpu_count()
    assert count_threads(-10_000) == 1
    shares = joblib.Parallel(2)(joblib.delayed(count_threads)(None) for _ in range(2))
    assert shares == [max(joblib.cpu_count() // 2, 1)] * 2


def test_a_thread_can_go_on_working_after_the_main_thread_ends():
    program = """
        import threading
        from widemargin.runtime.team import Team

        def work():
            threading.main_thread().join()
            done = []
            Team(2).run(done.append, range(5))
            print(sorted(done))

        Team(2).run(int, range(5))
        threading.Thread(target=work).start()
    """
    assert run_python(program).strip() == "[0, 1, 2, 3, 4]"
