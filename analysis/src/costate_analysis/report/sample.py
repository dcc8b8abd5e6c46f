"""The states behind a portfolio report's figures."""

from functools import cached_property

import numpy as np

from .. import status
from ..lazy import Array
from ..result import Result
from .words import count

MOST_STATES = 2000


def thin(rows: Array, most: int) -> Array:
    """A seeded random choice, because a stride could fall in step with a grid of states."""
    if len(rows) <= most:
        return rows
    return np.sort(np.random.default_rng(0).choice(rows, most, replace=False))


class Sample:
    """The usable states of the best decision, or of the groups under `prefix`."""

    def __init__(self, result: Result, prefix: str | None = None) -> None:
        self.result = result
        self.prefix = result.best if prefix is None else prefix
        usable = np.flatnonzero(status.is_usable(result.kind, result.status(self.prefix)))
        self.rows = thin(usable, MOST_STATES)
        self.size = len(self.rows)
        self.assets = result.names("market/asset")
        drawn = f"{self.size:,} states drawn at random from {len(usable):,}"
        self.phrase = count(self.size, "state") if self.size == len(usable) else drawn

    def __contains__(self, name: str) -> bool:
        return self.prefix + name in self.result

    def __getitem__(self, name: str) -> Array:
        return self.result.read(self.prefix + name, self.rows)

    @cached_property
    def weights(self) -> Array:
        return self["decoded/weights"]
