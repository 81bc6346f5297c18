"""A lesson whose rows stay on Dask's workers. Only the target and a sample come to this process."""

import os
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from widemargin.formats.dataset import DataError, naming
from widemargin.formats.parquet import read_parquet
from widemargin.formats.table import Table
from widemargin.preparation.cells import Cells
from widemargin.workflows.examples import Examples
from widemargin.workflows.lesson import Lesson, find_columns, read_lesson, target_name
from widemargin.workflows.matching import Template, match_source
from widemargin.workflows.settings import Settings

try:
    import dask
    import dask.array
    import dask.dataframe
    from distributed import Client
except ImportError:
    raise DataError("--scheduler needs Dask. Install 'widemargin[dask]' with pip.") from None

SAMPLE_ROWS = 50_000
SAMPLE_CELLS = 10_000_000


@contextmanager
def connected(scheduler: str) -> Iterator[None]:
    try:
        client = Client(scheduler)
    except (OSError, ValueError) as error:
        raise DataError(
            f"--scheduler {scheduler}: {error}. Give the address that `dask scheduler` printed."
        ) from None
    with client, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")  # It holds row numbers or a model.
        if not client.nthreads():
            raise DataError(f"--scheduler {scheduler}: it has no workers. Start `dask worker`.")
        yield


def _by_part(rows: np.ndarray, ends: np.ndarray) -> list[np.ndarray]:
    """Rising row numbers, as places within each part."""
    pieces = np.split(rows, np.searchsorted(rows, ends[:-1]))
    return [piece - start for piece, start in zip(pieces, [0, *ends], strict=False)]


def _encode_rows(encode: Callable[[Cells], Any], cells: Cells, rows: np.ndarray) -> Any:
    return encode(cells[rows])


@dataclass(frozen=True)
class SpreadCells(Cells):
    """Its own blocks, which preparation learns from, hold only the rows of a sample."""

    parts: list[Any]  # `Cells` on the workers
    ends: np.ndarray  # of the parts, as the file's rows
    rows: np.ndarray  # the file's rows that this stands for, rising
    sampled: np.ndarray  # those of them that its blocks hold

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, rows: Any) -> "SpreadCells":
        kept = np.isin(self.sampled, self.rows[rows]).nonzero()[0]
        narrowed: Any = super().__getitem__(kept)
        return replace(narrowed, rows=self.rows[rows], sampled=self.sampled[kept])

    def features(self, encode: Callable[[Cells], Any]) -> Any:
        like = encode(Cells(self.columns, self.numbers, self.others)[:0])
        shared, task = dask.delayed(encode, traverse=False), dask.delayed(_encode_rows)
        blocks = [
            dask.array.from_delayed(task(shared, part, own), (len(own), like.shape[1]), meta=like)
            for part, own in zip(self.parts, _by_part(self.rows, self.ends), strict=True)
            if len(own)
        ]
        return dask.array.concatenate(blocks)


def _as_table(source: str, frame: pd.DataFrame, rows: np.ndarray) -> Table:
    """By way of the reader, so that cells mean what they do without a cluster."""
    content = frame.to_parquet(index=False, compression=None, use_dictionary=False)
    with naming(source):
        return replace(read_parquet(source, content, "."), lines=rows + 1)


def _take(frame: pd.DataFrame, rows: np.ndarray) -> pd.DataFrame:
    return frame.iloc[rows]


def _parse(source: str, frame: pd.DataFrame, end: int, template: Template) -> Cells | None:
    if not len(frame):
        return None
    table = _as_table(source, frame, np.arange(end - len(frame), end))
    return match_source(table, template, wants_answers=False).examples.cells


def _open(path: Path) -> tuple[Any, np.ndarray]:
    """The file as a Dask DataFrame, and where each of its parts ends."""
    with naming(path):
        path.stat()
        try:
            frame = dask.dataframe.read_parquet(path.resolve(), index=False)
            ends = np.cumsum(frame.map_partitions(len).compute().tolist())
        except (OSError, ValueError) as error:
            raise DataError(
                f"{str(error)[:200]} --scheduler needs a Parquet file, or a folder of them, that "
                "every worker sees at this path."
            ) from None
        if not ends[-1]:
            raise DataError("it has no rows. Check that it was saved whole.")
    unnamed = "__index_level_", "__null_dask_index__"
    return frame[[name for name in frame.columns if not name.startswith(unnamed)]], ends


def read_spread_lesson(path: str | os.PathLike[str], settings: Settings) -> tuple[Lesson, Examples]:
    """Also returns the sample, which is what pictures show."""
    source, (frame, ends) = str(path), _open(Path(path))
    parts, count = frame.to_delayed(), int(ends[-1])
    size = min(count, SAMPLE_ROWS, SAMPLE_CELLS // len(frame.columns))
    drawn = np.sort(np.random.default_rng(settings.seed).choice(count, size, replace=False))
    pieces = dask.compute(*map(dask.delayed(_take), parts, _by_part(drawn, ends)))
    sample = _as_table(source, pd.concat(pieces), drawn)

    names = [
        target_name(sample, settings),
        *find_columns(sample, "--groups", settings.groups or ()),
    ]
    stored = dict(zip(sample.names, frame.columns, strict=True))
    wanted = [stored[name] for name in dict.fromkeys(names) if name]
    whole = frame[wanted].compute() if wanted else pd.DataFrame({"row": np.arange(count)})
    lesson = read_lesson(_as_table(source, whole, np.arange(count)), settings, sample)

    known, local = lesson.examples, lesson.examples.cells
    template = Template(lesson.origin, local.columns, known.X.shape[1], lesson.task, None)
    parse, shared = dask.delayed(_parse), dask.delayed(template, traverse=False)
    parsed = dask.persist(*(parse(source, *each, shared) for each in zip(parts, ends, strict=True)))
    dask.compute(*map(dask.delayed(bool), parsed))  # A bad cell is found now, not in training.
    places = np.isin(known.rows, drawn).nonzero()[0]
    blocks = local.columns, local.numbers, local.others
    cells = SpreadCells(*blocks, list(parsed), ends, known.rows, known.rows[places])
    shown = replace(known, rows=known.rows[places], y=None if known.y is None else known.y[places])
    return replace(lesson, examples=replace(known, cells=cells)), shown
