"""The sizes of the errors in a portfolio result's best weights, over every usable state."""

from dataclasses import dataclass
from math import isnan, nan

import numpy as np
import pandas as pd

from . import status
from .frames import blocks, require_decisions
from .lazy import Array
from .result import Result


@dataclass(frozen=True)
class Size:
    """The root mean square and the greatest of each state's largest error; NaN if not measured."""

    typical: float = nan
    worst: float = nan

    @property
    def measured(self) -> bool:
        return not isnan(self.typical)


def _size(result: Result, per_state: Array) -> Size:
    values = per_state[status.is_usable(result.kind, result.status()) & ~np.isnan(per_state)]
    return Size(float(np.sqrt(np.mean(values**2))), float(values.max())) if values.size else Size()


def distance(result: Result, name: str, other: str | None = None) -> Size:
    """Of a dataset of states by assets from another, or from zero."""
    largest = [
        np.abs(result.read(name, rows) - (result.read(other, rows) if other else 0)).max(axis=1)
        for rows in blocks(result)
    ]
    return _size(result, np.concatenate(largest))


def uses_closed_form(result: Result) -> bool:
    return bool(result.job["policy"].get("exact"))


def _actor_error(result: Result) -> Size:
    if result.best:
        return Size(result.attributes("improved")["actor_error"])
    return Size(0, 0) if uses_closed_form(result) else Size()


def from_closed_form(result: Result) -> Size:
    """The closed form ignores trading costs, so with them it is not the right answer."""
    exact = f"{result.best}closed_form/weights"
    if exact not in result or "costs" in result:
        return Size()
    return distance(result, f"{result.best}decoded/weights", exact)


CAUSES = ("sampling", "time step", "actor")


def states_totals(result: Result) -> bool:
    """Whether the file bounds each state's error from all causes. An experiment leaves some out."""
    name = f"{result.best}decoded/weights_error_parts"
    usable = status.is_usable(result.kind, result.status())
    return name in result and not np.isnan(result.read(name)[usable]).any()


def _stated(result: Result) -> dict[str, Size]:
    decoded = f"{result.best}decoded"
    parts = result.read(f"{decoded}/weights_error_parts")
    sizes = {name: _size(result, part) for name, part in zip(CAUSES, parts.T, strict=True)}
    sizes["total"] = _size(result, result.read(f"{decoded}/weights_error"))
    if "max_rate" in result.attributes("investor"):
        sizes["consumption"] = _size(result, result.read(f"{decoded}/consumption_error"))
    return sizes


def measure(result: Result) -> dict[str, Size]:
    if states_totals(result):
        return _stated(result)
    decoded = f"{result.best}decoded"
    return {
        "sampling": distance(result, f"{decoded}/weights_se"),
        "time step": _size(result, result.read(f"{decoded}/time_step_error")),
        "actor": _actor_error(result),
        "total": from_closed_form(result),
    }


def errors(result: Result) -> pd.DataFrame:
    """The errors in the weights by cause and in all, and in consumption; NaN where not measured."""
    require_decisions(result)
    return pd.DataFrame({name: vars(size) for name, size in measure(result).items()}).T
