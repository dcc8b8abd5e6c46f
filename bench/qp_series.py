"""Solves a series of QPs with the test driver tests/qp/qp_series.c."""

import os
import subprocess
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class Mandate(NamedTuple):
    lower: NDArray[np.float64]
    upper: NDArray[np.float64]
    matrix: NDArray[np.float64]
    row_lower: NDArray[np.float64]
    row_upper: NDArray[np.float64]


class Caps(NamedTuple):
    benchmark: NDArray[np.float64]
    gross: float = np.inf
    turnover: float = np.inf
    tracking: float = np.inf


class Problem(NamedTuple):
    """Maximise drift.u - u.covariance u / 2 - cost.|x| - impact.x^2 / 2, with x = u - holdings."""

    covariance: NDArray[np.float64]
    drift: NDArray[np.float64]
    cost: NDArray[np.float64] | float
    holdings: NDArray[np.float64]
    start: NDArray[np.float64]
    impact: NDArray[np.float64] | float = 0


class Answers(NamedTuple):
    seconds: NDArray[np.float64]
    residuals: NDArray[np.float64]
    weights: NDArray[np.float64]


def sector_mandate(sectors: list[str]) -> Mandate:
    """Long only, 2% a name, 25% a sector and at most 100% in all."""
    assets, names = len(sectors), np.unique(sectors)
    matrix = np.vstack([np.ones(assets), names[:, None] == np.array(sectors)])
    caps = np.r_[1, np.full(len(names), 0.25)]
    return Mandate(np.zeros(assets), np.full(assets, 0.02), matrix, -np.inf * caps, caps)


def packed(*parts: NDArray[np.float64] | float) -> bytes:
    return b"".join(np.asarray(part, dtype=float).tobytes() for part in parts)


def solve_series(
    driver: Path, mandate: Mandate, problems: Iterable[Problem], caps: Caps | None = None
) -> Answers:
    rows, assets = mandate.matrix.shape
    with tempfile.TemporaryDirectory() as folder:
        given, answered = Path(folder, "problems"), Path(folder, "answers")
        with given.open("wb") as file:
            file.write(packed(assets, rows, *mandate, *(caps or Caps(np.zeros(assets)))))
            loaded = None
            for covariance, drift, cost, holdings, start, impact in problems:
                new = [] if covariance is loaded else [covariance]
                charges = np.ones(assets) * cost, np.ones(assets) * impact
                file.write(packed(len(new), *new, drift, holdings, start, *charges))
                loaded = covariance
        one_thread = {**os.environ, "OPENBLAS_NUM_THREADS": "1"}
        subprocess.run([driver, given, answered], check=True, env=one_thread)
        table = np.fromfile(answered).reshape(-1, 2 + assets)
    return Answers(table[:, 0], table[:, 1], table[:, 2:])
