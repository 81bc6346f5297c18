"""Files that the first release wrote, from generated data. They must never be written again."""

import json
import re
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import widemargin as wm
from widemargin import workflows
from widemargin.formats.model_file.schema import RECORDS

FOLDER = Path(__file__).parent / "version_1"
EXPECTED = json.loads((FOLDER / "expected.json").read_text("utf-8"))


@pytest.mark.parametrize("name", EXPECTED)
def test_it_opens_and_scores_as_it_did(name):
    model, expected = wm.load(FOLDER / f"{name}.wm"), EXPECTED[name]
    assert "Model:" in str(workflows.info(model))
    if "data" in expected:
        table = pd.DataFrame(expected["predictions"])
        found = workflows.predict(model, FOLDER / expected["data"], proba="P(+1)" in table)
        pd.testing.assert_frame_equal(found, table, check_dtype=False, rtol=1e-9)
    for method in {"predict", "decision_function", "predict_proba"} & expected.keys():
        found = getattr(model, method)(np.array(expected["X"]))
        if found.dtype.kind == "f":
            np.testing.assert_allclose(found, expected[method], atol=1e-9)
        else:
            assert found.tolist() == expected[method]


def test_kept_rows_and_members_are_whole():
    X = np.array(EXPECTED["svc-stream"]["X"])
    model = wm.load(FOLDER / "svc-stream.wm").partial_fit(X, ["a", "b", "a"]).forget([5])
    np.testing.assert_allclose(model.decision_function(X), EXPECTED["svc-stream"]["updated"], 1e-5)
    spread = wm.load(FOLDER / "baggedsvr.wm").predict(X, return_std=True)[1]
    np.testing.assert_allclose(spread, EXPECTED["baggedsvr"]["std"])


def test_every_class_of_the_schema_is_in_some_file():
    stored = set()
    for path in FOLDER.glob("*.wm"):
        with zipfile.ZipFile(path) as archive:
            stored.update(re.findall(r'"type":"(\w+)"', archive.read("model.json").decode()))
    assert set(RECORDS) <= stored
