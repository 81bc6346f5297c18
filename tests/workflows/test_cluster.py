import numpy as np
import pandas as pd
import pytest
from distributed import LocalCluster
from support import clouds

from widemargin.formats.dataset import DataError
from widemargin.workflows import cluster, predict, train


@pytest.fixture(scope="module")
def scheduler():
    options = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": None}
    options["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0"}  # Else it takes 8787.
    with LocalCluster(n_workers=2, threads_per_worker=1, processes=False, **options) as own:
        yield own.scheduler_address


@pytest.fixture
def frame():
    X, y = clouds(300, 3, distance=2)
    X[::9, 0] = np.nan
    table = pd.DataFrame(X * 50).add_prefix("x").assign(id=range(300), city=list("ABC") * 100)
    return table.assign(label=pd.Series(np.where(y, "yes", "no")).mask(table.id % 100 == 7))


def write(frame, folder):
    (folder / "parts").mkdir()
    for number, span in enumerate([slice(120), slice(0), slice(120, None)]):
        frame[span].to_parquet(folder / "parts" / f"{number}.parquet")
    frame.to_parquet(folder / "whole.parquet")
    return folder / "parts", folder / "whole.parquet"


@pytest.mark.parametrize(
    "choices",
    [{"groups": "city"}, {"target": "x1", "drop": ["label"]}, {"task": "novelty", "nu": 0.3}],
)
def test_it_gives_the_model_of_one_machine(scheduler, frame, tmp_path, choices):
    parts, whole = write(frame, tmp_path)
    spread = train(parts, scheduler=scheduler, folds=2, output=tmp_path / "model", **choices)
    local = train(whole, folds=2, **choices)
    for key in "rows", "first_rows_without_target", "left_out", "columns", "measured_rows":
        assert spread[key] == local[key]
    figure = next(key for key in ("error_rate", "r2", "share_flagged") if key in local)
    assert spread[figure] == pytest.approx(local[figure], abs=0.01)
    ours, theirs = (predict(each, whole).iloc[:, -1] for each in (tmp_path / "model", local.model))
    assert ours.tolist() == pytest.approx(theirs.tolist(), abs=0.5)


def test_only_a_sample_prepares_and_all_rows_train(scheduler, frame, tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "SAMPLE_ROWS", 80)
    words = np.random.default_rng(0).integers(500, size=(300, 20))
    parts, whole = write(frame.assign(note=[" ".join(f"w{k}" for k in w) for w in words]), tmp_path)
    report = train(parts, scheduler=scheduler, test=whole, plot=tmp_path / "a.png")
    assert report.model.estimator_.shape_fit_[0] == 297 and report["error_rate"] < 0.1
    assert 256 < len(report.model.encoders_[-1].terms) < 495


def test_faults_are_named(scheduler, frame, tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "SAMPLE_ROWS", 30)
    parts, _ = write(frame.assign(x2=frame.x2.astype(str).mask(frame.id == 200, "tall")), tmp_path)
    with pytest.raises(DataError, match="row 201, column 'x2': 'tall'"):
        train(parts, scheduler=scheduler)
    frame.to_csv(tmp_path / "data.csv")
    with pytest.raises(DataError, match="needs a Parquet file"):
        train(tmp_path / "data.csv", scheduler=scheduler)
    with pytest.raises(DataError, match="Give the address"):
        train(parts, scheduler="no-such-protocol://")
