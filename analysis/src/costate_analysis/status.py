"""What the engine's status codes mean, and what to do about each."""

from dataclasses import dataclass

import numpy as np

from .lazy import Array

PENDING, GOOD = -1, 0


@dataclass(frozen=True)
class Status:
    name: str
    meaning: str = ""
    usable: bool = False


_COMMON = {PENDING: Status("pending", "still to be computed"), GOOD: Status("good", usable=True)}
_HEAVY_TAILS = Status(
    "heavy_tails",
    "flagged for heavy tails: a handful of paths hold the variance, so the error bars are "
    "unreliable",
    usable=True,
)

STATUSES = {
    "portfolio": {
        **_COMMON,
        1: Status(
            "non_finite_paths", "failed, with paths that turned non-finite; the actor may run away"
        ),
        2: Status("bad_curvature", "failed, with P_XX not clearly negative"),
        3: Status("unsolved_qp", "failed, with a QP that was not solved"),
        4: _HEAVY_TAILS,
        5: Status(
            "missed_tolerance",
            "flagged for missing the tolerance",
            usable=True,
        ),
    },
    "diffusion": {
        **_COMMON,
        1: Status("failed_paths", "flagged for paths that turned non-finite", usable=True),
        4: _HEAVY_TAILS,
    },
    "backtest": {
        **_COMMON,
        1: Status("ruined", "failed, with a strategy that lost everything"),
        2: Status(
            "fell_back",
            "flagged for a strategy that fell back on more than a few rebalances",
            usable=True,
        ),
    },
}


def look_up(kind: str, code: int) -> Status:
    return STATUSES[kind].get(code, Status(f"status_{code}", f"failed with unknown status {code}"))


def is_usable(kind: str, codes: Array) -> Array:
    """Whether each item has numbers, though they may be flagged."""
    return np.isin(codes, [code for code, status in STATUSES[kind].items() if status.usable])


def describe(kind: str, codes: Array, noun: str) -> list[str]:
    """A sentence for each status but `good` that occurs."""
    found, counts = np.unique(codes[codes != GOOD], return_counts=True)
    return [
        f"{count:,} of {len(codes):,} {noun} {look_up(kind, int(code)).meaning}."
        for code, count in zip(found, counts, strict=True)
    ]
