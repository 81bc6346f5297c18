import io
import json
import pickle
import re
import zipfile

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import BaseEstimator, clone, is_regressor
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from support import clouds, documents, wave

import widemargin as wm
from widemargin import kernels
from widemargin.formats.dataset import DataError
from widemargin.formats.model_file import container
from widemargin.formats.model_file.schema import RECORDS
from widemargin.kernels.supplied import Precomputed

METHODS = "predict", "decision_function", "predict_proba", "score_samples"
ESTIMATORS = [getattr(wm, name) for name in wm.__all__ if name[0].isupper()]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "模型.wm"


def assert_same(first, second):
    assert type(first) is type(second)
    if isinstance(first, BaseEstimator):
        public = [
            {name: value for name, value in vars(each).items() if not name.startswith("_")}
            for each in (first, second)
        ]
        assert_same(*public)
    elif isinstance(first, dict):
        assert first.keys() == second.keys()
        assert_same(list(first.values()), [second[key] for key in first])
    elif isinstance(first, list | tuple):
        for pair in zip(first, second, strict=True):
            assert_same(*pair)
    elif sparse.issparse(first):
        assert first.shape == second.shape and not (first != second).nnz
    elif isinstance(first, np.ndarray) and first.dtype == object:
        assert_same(first.tolist(), second.tolist())
    elif not isinstance(first, Precomputed):
        np.testing.assert_array_equal(first, second, strict=True)


def round_trip(model, X, path):
    wm.save(model, path)
    loaded = wm.load(path)
    assert_same(model, loaded)
    for method in METHODS:
        assert hasattr(loaded, method) == hasattr(model, method)
        if hasattr(model, method):
            assert_same(getattr(model, method)(X), getattr(loaded, method)(X))
    return loaded


@pytest.mark.parametrize("kind", ESTIMATORS)
@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array])
def test_every_estimator_comes_back_whole(kind, convert, path):
    model = kind(max_iter=100_000) if "Linear" in kind.__name__ else kind()
    X, y = wave(60) if is_regressor(model) else clouds(60, classes=3)
    round_trip(model.fit(convert(X), y), convert(X + 0.1), path)


def test_every_kernel_is_in_the_schema():
    assert set(kernels.__all__) - {"Kernel"} <= set(RECORDS)


@pytest.mark.parametrize(
    "model",
    [
        wm.SVC(kernel="linear", C=np.int32(2), multiclass="ovr", probability=True),
        wm.SVC(kernel="poly", class_weight={0: 2, np.int64(1): 0.5}, probability=True),
        wm.SVC(C=np.inf, gamma=9, decision_function_shape="ovo"),
        wm.NuSVC(kernel=kernels.RBF(columns=slice(2)) + 2 * kernels.Linear(columns=range(2, 4))),
        wm.SVDD(kernel=kernels.Laplacian(columns=np.array([True, False, True, True]))),
        wm.BaggedSVC(n_estimators=3, oob_score=True, probability=True),
        wm.MultipleKernelSVC(kernels=[kernels.RBF(), kernels.Linear([0])], method="alignment"),
        wm.SVR(epsilon=100),  # no support vectors
        wm.LinearSVC(fit_intercept=False, class_weight="balanced"),
    ],
    ids=repr,
)
def test_parameters_of_every_shape(model, path):
    X, y = clouds(90, classes=3)
    round_trip(clone(model).fit(X, y), X, path)


@pytest.mark.parametrize(
    "classes",
    [
        np.array(["猫", "=dog"]),
        np.array(["cat", "\udc80"], object),
        np.array([False, True]),
        np.array([3, 200], np.uint8),
    ],
)
def test_labels_and_column_names(classes, path):
    X, y = clouds()
    table = pd.DataFrame(X, columns=list("甲b c"))
    loaded = round_trip(wm.SVC().fit(table, classes[y]), table, path)
    with pytest.raises(ValueError, match="feature names"):
        loaded.predict(table.iloc[:, ::-1])


@pytest.mark.parametrize("kind", [wm.SVC, wm.SVDD])
def test_a_precomputed_kernel(kind, path):
    X, y = clouds()
    K = kernels.RBF()(X)
    round_trip(kind(kernel="precomputed").fit(K, y), K[:9], path)


def test_wide_sparse_models(path):
    X, y = documents(100)
    loaded = round_trip(model := wm.SVC(kernel="linear").fit(X, y), X, path)
    assert_same(loaded.coef_, model.coef_)
    round_trip(wm.LinearSVC().fit(X, y).sparsify(), X, path)


def test_a_float32_model_with_merged_rows(path):
    X, y = clouds(2500)
    round_trip(wm.SVC().fit(np.vstack([X, X[:300]]), np.append(y, y[:300])), X + 0.1, path)


def test_a_warm_start_and_a_random_state_carry_on(path):
    X, y = clouds(300)
    model = wm.SVC(warm_start=True, random_state=np.random.RandomState(5)).fit(X, y)
    wm.save(model, path)
    loaded, cold_steps = wm.load(path), model.n_iter_[0]
    assert loaded.random_state.rand() == model.random_state.rand()
    assert loaded.fit(X, y).n_iter_[0] < cold_steps / 10


def test_a_cold_model_can_be_warmed_and_saved_again_to_the_same_bytes(path, tmp_path):
    X, y = clouds()
    wm.save(wm.SVC().fit(X, y), path)
    wm.save(loaded := wm.load(path), tmp_path / "again")
    assert path.read_bytes() == (tmp_path / "again").read_bytes()
    assert loaded.set_params(warm_start=True).fit(X, y).kkt_gap_ <= loaded.tol


class Mine(wm.SVC):
    pass


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (wm.SVC(kernel=lambda A, B: A @ B.T), "A function cannot be saved"),
        (make_pipeline(wm.SVC()), "A Pipeline cannot be saved"),
        (Mine(), "A Mine cannot be saved"),
    ],
)
def test_code_is_refused_and_the_old_file_stays(model, message, path):
    path.write_text("old")
    with pytest.raises(TypeError, match=message):
        wm.save(clone(model).fit(*clouds()), path)
    with pytest.raises(NotFittedError):
        wm.save(wm.SVC(), path)
    assert path.read_text() == "old"


@pytest.fixture
def members(path):
    wm.save(wm.SVC().fit(*clouds(30)), path)
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def refusal(path, members, compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(path, "w", compression) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    with pytest.raises(DataError, match=path.name) as caught:
        wm.load(path)
    return str(caught.value)


def as_bytes(array):
    np.save(buffer := io.BytesIO(), array)
    return buffer.getvalue()


def test_any_cut_or_changed_byte_is_refused_or_harmless(members, path):
    whole, X = path.read_bytes(), clouds(30)[0]
    scores, refused = wm.load(path).decision_function(X), 0
    for place in range(0, len(whole), 23):
        changed = whole[:place] + bytes([whole[place] ^ 0x11]) + whole[place + 1 :]
        for content in whole[:place], changed:
            path.write_bytes(content)
            try:
                assert (wm.load(path).decision_function(X) == scores).all()
            except DataError:
                refused += 1
    assert refused > 1.7 * len(whole) / 23


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version":1', '"version":2', "newer.*version 2.*Upgrade"),
        ('"type":"SVC"', '"type":"os.system"', "newer.*'os.system'"),
        ('"tol"', '"colour"', "newer.*'colour' in SVC"),
        ('"margin_"', '"predict"', "newer.*'predict' in SVC"),
        ('"n_features_in_":4', '"n_features_in_":5', "damaged.*vectors"),
        ('"multiclass":"ovo"}}', '"multiclass":"ovr"}}', "damaged.*classes"),
        ('"max_time":null', '"max_time":' + "[" * 200 + "]" * 200, "damaged.*nests"),
        ('"max_time":null', '"max_time":' + "[" * 10**6, "damaged"),
    ],
    ids=range(8),
)
def test_an_edited_description(members, path, old, new, message):
    index = members["model.json"].decode()
    assert old in index
    assert re.search(message, refusal(path, members | {"model.json": index.replace(old, new)}))


def test_indices_that_compiled_code_would_follow_are_checked(members, path):
    expansion = json.loads(members["model.json"])["model"]["parts"]["expansion"]
    for stored in expansion["values"][1]["values"][:2]:
        numbers = np.load(io.BytesIO(members[stored["file"]]))
        assert "coefficients" in refusal(path, members | {stored["file"]: as_bytes(numbers + 99)})


def test_a_pickle_is_not_opened(members, path):
    assert "damaged" in refusal(path, members | {"0.npy": as_bytes(np.array([{}]))})
    path.write_bytes(pickle.dumps(wm.SVC()))
    with pytest.raises(DataError, match="not a widemargin model"):
        wm.load(path)
    assert "not a widemargin model" in refusal(path, {"sheet.xml": "<a/>"})


def test_oversized_files(members, path, monkeypatch):
    assert "unpack" in refusal(path, members | {"0.npy": bytes(10**6)}, zipfile.ZIP_DEFLATED)
    vast = as_bytes(np.zeros(1)).replace(b"(1,), }" + b" " * 14, b"(100000000000000,), }")
    assert "damaged" in refusal(path, members | {"0.npy": vast})
    monkeypatch.setattr(container, "LARGEST_INDEX", 100)
    assert "oversized" in refusal(path, members)
    monkeypatch.setattr(container, "total_memory", lambda: 100)
    assert "memory" in refusal(path, members)


def test_a_search_keeps_a_description_of_its_splitter_and_scorer(path):
    X, y = clouds()
    search = wm.SVCCV(Cs=np.array([1, 2]), gammas=["scale"], cv=KFold(3), scoring=lambda *_: 1)
    wm.save(search.fit(X, y), path)
    loaded = wm.load(path)
    assert_same(loaded.cv_results_, search.cv_results_)
    assert "KFold(n_splits=3" in loaded.cv and (loaded.predict(X) == search.predict(X)).all()
    with pytest.raises(ValueError, match="not saved"):
        loaded.fit(X, y)


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_a_bagged_regressor_keeps_its_members(kernel, path):
    X, y = wave()
    model = wm.BaggedSVR(n_estimators=3, kernel=kernel, oob_score=True).fit(X, y)
    loaded = round_trip(model, X, path)
    assert_same(loaded.predict(X, return_std=True), model.predict(X, return_std=True))


@pytest.mark.parametrize("kind", [wm.SVC, wm.SVR, wm.OneClassSVM])
@pytest.mark.parametrize("kernel", ["rbf", kernels.RBF() + kernels.Linear()])
@pytest.mark.parametrize("convert", [np.float32, sparse.csr_array])
def test_incremental_learning_carries_on(kind, kernel, convert, path):
    X, y = clouds(90, classes=3)
    X[60:] *= 3  # A kernel that was resolved again would have another gamma.
    X = convert(X)
    model = kind(kernel=kernel, tol=1e-8).partial_fit(X[:60], y[:60]).forget([0, 7])
    loaded = round_trip(model, X, path)
    for each in model, loaded:
        each.partial_fit(X[60:], y[60:]).forget([1, 70])
    assert_same(loaded.row_numbers_, model.row_numbers_)
    method = "predict" if is_regressor(model) else "decision_function"
    np.testing.assert_allclose(getattr(loaded, method)(X), getattr(model, method)(X), atol=1e-5)


def test_an_update_after_loading_starts_warm_and_a_forgotten_row_is_gone(path):
    X, y = clouds(400)
    model = wm.SVC().partial_fit(X, y)
    cold_steps, gone = model.n_iter_[0], model.support_[0]
    wm.save(model.forget([gone]), path)
    assert X[gone].tobytes() not in path.read_bytes() and X[gone + 1].tobytes() in path.read_bytes()
    assert wm.load(path).partial_fit(X[:1], y[:1]).n_iter_[0] < cold_steps / 2


def test_rows_that_make_no_model_yet(path):
    table = pd.DataFrame({"a": [0, 1, 8, 9]})
    wm.save(wm.SVC().partial_fit(table[:2], ["low", "low"]), path)
    loaded = wm.load(path).partial_fit(table[2:], ["high", "high"])
    assert loaded.predict(table).tolist() == ["low", "low", "high", "high"]
