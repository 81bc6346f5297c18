"""Python values as JSON and arrays. What JSON lacks is an object with a `type`."""

import inspect
import math
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

import numpy as np
from scipy import sparse

from widemargin import text
from widemargin.estimators.machine import as_sparse
from widemargin.formats.model_file.container import UnknownName
from widemargin.formats.model_file.schema import RECORDS, SEARCH_ONLY, Record
from widemargin.kernels.supplied import Function

DEEPEST = 100  # values within values
_SPANS = {"range": range, "slice": slice}


class Unstorable(TypeError):
    def __init__(self, value: Any) -> None:
        if isinstance(value, Function) or inspect.isroutine(value):
            cure = "A kernel can be an object from widemargin.kernels, or 'precomputed'"
            super().__init__(f"A function cannot be saved: a model file holds no code. {cure}.")
        else:
            super().__init__(
                f"A {type(value).__name__} cannot be saved: a model file holds only widemargin's "
                "own estimators and kernels, and plain data. Use pickle for anything else."
            )


@cache
def _parameter_names(record: Record) -> list[str]:
    return list(inspect.signature(record.type).parameters)


class Encoder:
    def __init__(self) -> None:
        self.arrays: dict[str, np.ndarray] = {}
        self._names: dict[int, str] = {}  # An array that is used twice is stored once.
        self._depth = 0

    def encode(self, value: Any) -> Any:
        self._depth += 1
        try:
            if self._depth > DEEPEST:
                raise ValueError(f"The model cannot be saved: it nests over {DEEPEST} deep.")
            return self._encode(value)
        finally:
            self._depth -= 1

    def _fields(self, kind: str, **fields: Any) -> dict[str, Any]:
        return {"type": kind} | {name: self.encode(each) for name, each in fields.items()}

    def _encode(self, value: Any) -> Any:
        match value:
            case np.generic():
                return self._fields("scalar", array=np.asarray(value))
            case float() if not math.isfinite(value):
                return {"type": "float", "text": str(value)}
            case None | bool() | int() | float() | str():
                return value
            case list():
                return [self.encode(each) for each in value]
            case tuple():
                return self._fields("tuple", items=list(value))
            case Mapping():
                return self._fields("dict", keys=list(value), values=list(value.values()))
            case range() | slice():
                return self._fields(
                    type(value).__name__, bounds=[value.start, value.stop, value.step]
                )
            case np.ma.MaskedArray():
                return self._fields("masked", data=value.data, mask=np.ma.getmaskarray(value))
            case np.ndarray() if value.dtype.hasobject:
                return self._fields("objects", items=list(value.flat), shape=list(value.shape))
            case np.ndarray():
                name = self._names.setdefault(id(value), f"{len(self.arrays)}.npy")
                self.arrays[name] = value
                return {"type": "array", "file": name}
            case np.random.RandomState():
                return self._fields("random", state=value.get_state())
        if sparse.issparse(value):
            rows = value.tocsr()
            parts = {"data": rows.data, "indices": rows.indices, "indptr": rows.indptr}
            return self._fields("csr", shape=[int(each) for each in rows.shape], **parts)
        if hasattr(value, "__array__"):  # such as pandas' Index, for a kernel's columns
            return self._encode(np.asarray(value))
        record = RECORDS.get(type(value).__name__)
        if record is None or type(value) is not record.type:
            raise Unstorable(value)
        return self._record(record, value)

    def _parameter(self, name: str, value: Any) -> Any:
        try:
            return self.encode(value)
        except Unstorable:
            if name not in SEARCH_ONLY:
                raise
            return f"<not saved: {value!r}>"

    def _record(self, record: Record, value: Any) -> dict[str, Any]:
        names = _parameter_names(record)
        parameters = {name: self._parameter(name, getattr(value, name)) for name in names}
        stored: dict[str, Any] = {"type": record.name, "parameters": parameters}
        if record.fitted and value.__sklearn_is_fitted__():
            present = [*record.fitted, *(name for name in record.optional if name in vars(value))]
            stored["fitted"] = {name: self.encode(getattr(value, name)) for name in present}
        for part in record.parts:
            if ("fitted" in stored or not part.needs_fit) and (own := part.take(value)) is not None:
                stored.setdefault("parts", {})[part.name] = self.encode(own)
        return stored


class Decoder:
    def __init__(self, read_array: Callable[[str], np.ndarray]) -> None:
        self._read_array = read_array

    def decode(self, stored: Any, depth: int = 1) -> Any:
        if depth > DEEPEST:
            raise ValueError(f"it nests over {DEEPEST} deep")
        if isinstance(stored, list):
            return [self.decode(each, depth + 1) for each in stored]
        if not isinstance(stored, dict):
            return stored
        if "parameters" in stored:
            if stored["type"] not in RECORDS:
                raise UnknownName(f"the class {stored['type']!r}")
            return self._record(RECORDS[stored["type"]], stored, depth)
        match self._fields(stored, depth):
            case {"type": "scalar", "array": array}:
                return array[()]
            case {"type": "float", "text": spelled}:
                return float(spelled)
            case {"type": "tuple", "items": items}:
                return tuple(items)
            case {"type": "dict", "keys": keys, "values": values}:
                return dict(zip(keys, values, strict=True))
            case {"type": "range" | "slice" as kind, "bounds": bounds}:
                return _SPANS[kind](*bounds)
            case {"type": "masked", "data": data, "mask": mask}:
                return np.ma.MaskedArray(data, mask)
            case {"type": "objects", "items": items, "shape": shape}:
                return np.fromiter(items, object, len(items)).reshape(shape)
            case {"type": "array", "file": name}:
                return self._read_array(name)
            case {"type": "random", "state": state}:
                if not 0 <= state[2] <= len(state[1]):  # NumPy trusts this place in the state.
                    raise ValueError("its random state is out of range")
                random = np.random.RandomState()
                random.set_state(state)
                return random
            case {"type": "csr", "data": data, "indices": indices, "indptr": indptr, "shape": size}:
                matrix = sparse.csr_array((data, indices, indptr), tuple(size))
                matrix.check_format(full_check=True)
                return as_sparse(matrix)
        raise UnknownName(f"the type {stored['type']!r}")

    def _fields(self, stored: dict[str, Any], depth: int) -> dict[str, Any]:
        return {name: self.decode(each, depth + 1) for name, each in stored.items()}

    def _record(self, record: Record, stored: dict[str, Any], depth: int) -> Any:
        known = {
            "parameters": _parameter_names(record),
            "fitted": [*record.fitted, *record.optional],
            "parts": [part.name for part in record.parts],
        }
        for section, names in known.items():
            for name in stored.get(section, {}).keys() - set(names):
                raise UnknownName(f"{name!r} in {stored['type']}")
        value = record.type(**self._fields(stored["parameters"], depth))
        if getattr(value, "tokenizer", 0) > text.VERSION:
            raise UnknownName(f"version {value.tokenizer} of the tokenizer")
        fitted, parts = (self._fields(stored.get(each, {}), depth) for each in ("fitted", "parts"))
        if fitted:
            for name in [*record.fitted, *(name for name in record.optional if name in fitted)]:
                setattr(value, name, fitted[name])
        for part in record.parts:
            if fitted or not part.needs_fit:
                part.restore(value, parts.get(part.name))
        return value
