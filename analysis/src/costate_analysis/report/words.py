"""Numbers as a reader wants them."""

from collections.abc import Sequence
from math import ceil, floor, isfinite, isnan, log10

import numpy as np

from ..lazy import Array

MISSING = "\N{EN DASH}"


def number(value: float, digits: int = 3) -> str:
    if isnan(value):
        return MISSING
    return f"{value:,.0f}" if 10**digits <= abs(value) < 1e7 else f"{value + 0.0:.{digits}g}"


def small(value: float) -> str:
    """Two digits, for a figure that may be of any order of magnitude."""
    return f"{value:.1e}" if 0 < abs(value) < 0.01 else number(value, 2)


def percent(value: float, places: int = 2) -> str:
    return MISSING if isnan(value) else f"{round(100 * value, places) + 0.0:.{places}f}%"


def decimals(value: float, digits: int) -> int:
    """Those that show this many digits of the value."""
    return max(0, digits - 1 - floor(log10(abs(value)))) if value and isfinite(value) else 0


def bound(share: float) -> str:
    """In percent, rounded up to two digits."""
    if not isfinite(share):
        return f"{share}%"
    if share <= 1e-6:
        return "0.0001%"
    places = decimals(100 * share, 2)
    return f"{ceil(100 * share * 10**places) / 10**places:,.{places}f}%"


def amount(money: float) -> str:
    """To four digits, or to the unit."""
    return f"{money:,.{decimals(money, 4)}f}"


def with_error(value: float, error: float, unit: str = "") -> str:
    """Both to the error's second significant digit."""
    if not (isfinite(value) and isfinite(error) and error > 0):
        return number(value, 6) + (unit if isfinite(value) else "")
    places = min(decimals(error, 2), 10)
    return f"{value:,.{places}f}{unit} ± {error:,.{places}f}{unit}"


def count(items: int, noun: str) -> str:
    return f"{items:,} {noun}{'' if items == 1 else 's'}"


def series(items: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def mean(values: Array) -> float:
    """Of those that were computed."""
    known = values[~np.isnan(values)]
    return float(known.mean()) if known.size else np.nan
