"""A search whose folds and values of gamma are tasks on a cluster. Each task reads all rows."""

import math
import time
from typing import Any

import numpy as np
from dask import delayed
from distributed import get_worker
from sklearn.base import clone

from widemargin.estimators.search.lattice import Point
from widemargin.estimators.search.trials import Trials
from widemargin.runtime.shards import Message
from widemargin.solvers.smo.dask.part import worker_budget


def _run_alone(X: Any, data: Message, points: Message, folds: list[int], end: float) -> Message:
    model, header, y, weights, all_folds, scoring = data.content
    model = clone(model).set_params(n_jobs=1)  # Dask gives a task one thread.
    model.max_time = max(end - time.time(), 1e-9) if end < math.inf else None
    if model.cache_size == "auto" and (budget := worker_budget(None)):
        model.cache_size = budget / 2**20 / get_worker().state.nthreads
    plan, model.max_time = model._plan(X, y, weights, must_merge=True), None
    X = X if header is None else type(header)(X, columns=header.columns)
    trials = Trials(model, plan, X, y, weights, [all_folds[each] for each in folds], scoring)
    trials.run(points.content, is_verbose=False)
    return Message((trials.scores, trials.failure, trials.unsolved))


class SpreadTrials(Trials):
    def _run_kernels(self, batches: list[list[Point]], is_verbose: bool) -> None:
        training: Any = self._plan.training
        X, end = training.X, time.time() + training.seconds_left
        same = self._model, X.header, self._y, self._weights, self._folds, self._scoring
        rows, data = X.delayed(np.arange(X.shape[0])), delayed(Message(same))
        # Folds of one task start from one another, so they part only to keep workers busy.
        threads, count = sum(X.client.nthreads().values()), len(self._folds)
        parts = np.array_split(np.arange(count), min(math.ceil(threads / len(batches)), count))
        answers = iter(
            X.compute(
                [
                    delayed(_run_alone)(rows, data, Message(points), part.tolist(), end)
                    for points in batches
                    for part in parts
                ]
            )
        )
        for points in batches:
            scores, failures, unsolved = zip(*(next(answers).content for _ in parts), strict=True)
            self.failure = next(filter(None, failures), self.failure)
            self.unsolved = next(filter(None, unsolved), self.unsolved)
            for point in points:
                if all(point in each for each in scores):
                    self.scores[point] = [score for each in scores for score in each[point]]
