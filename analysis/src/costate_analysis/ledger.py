"""A backtest as tables: its daily books, and a row for each variant of a sweep."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from . import status
from .frames import free_name
from .result import Result, ResultError

SERIES = ("wealth", "return", "cash", "turnover", "cost", "fallback")


def swept_keys(result: Result) -> pd.DataFrame:
    """Each variant's value of the keys that were swept, as text."""
    text = result.attributes("backtest/variants").get("swept")
    if text is None:
        keys = result.group("backtest/variants").to_dataframe()
        return keys.loc[:, keys.nunique(dropna=False) > 1].applymap("{:g}".format)
    lines = [line.split("\t") if line else [] for line in str(text).split("\n")[:-1]]
    return pd.DataFrame(lines[1:], columns=lines[0]).rename_axis("variant")


def limits(result: Result, variant: int) -> str:
    """The limits in force, in words; empty if the result does not say."""
    lines = result.attributes("backtest/variants").get("limits")
    return str(lines.split("\n")[variant]) if lines else ""


def _strategies(result: Result, chosen: Sequence[str]) -> list[str]:
    known = result.names("backtest/strategy")
    for name in set(chosen) - {"all", *known}:
        raise ResultError(f"there is no strategy {name}; choose from {', '.join(known)} or all")
    return known if "all" in chosen else list(chosen)


def _variants(result: Result, chosen: int | None) -> list[int]:
    done = [int(v) for v in np.flatnonzero(result.status() != status.PENDING)]
    if not done or (chosen is not None and chosen not in done):
        raise ResultError(
            f"{result.path} has {len(done)} finished variant(s), counted from 0"
            + ("" if chosen is None else f", and {chosen} is not among them")
        )
    return done if chosen is None else [chosen]


def books(
    result: Result, strategies: Sequence[str] = ("decoder",), variant: int | None = None
) -> Iterator[pd.DataFrame]:
    """For each variant and strategy, a row a date: the accounts, weights, and shares bought."""
    data, taken = result.group("backtest"), {"variant", "strategy", "date", *SERIES}
    assets = [free_name(name, taken, "_weight") for name in result.names("backtest/asset")]
    trades = [free_name(f"{name}_trade", taken, "_trade") for name in assets]
    dates, names = result.names("backtest/date"), _strategies(result, strategies)
    for index in _variants(result, variant):
        for name in names:
            one = data.isel(variant=index).sel(strategy=name)
            accounts = {series: one[series].values for series in SERIES}
            left = pd.DataFrame({"variant": index, "strategy": name, "date": dates, **accounts})
            positions = np.hstack([one["weights"].values, one["trades"].values])
            table = pd.concat([left, pd.DataFrame(positions, columns=assets + trades)], axis=1)
            yield table[table["wealth"].notna()].astype({"fallback": int})


def sweep_table(
    result: Result, strategies: Sequence[str] = ("decoder",), variant: int | None = None
) -> pd.DataFrame:
    """A row for each variant and strategy: the swept keys, and every metric with its error."""
    data, keys, rows = result.group("backtest"), swept_keys(result), []
    for index in _variants(result, variant):
        for name in _strategies(result, strategies):
            one = data.isel(variant=index).sel(strategy=name)
            row = {"variant": index, "strategy": name}
            row |= {f"key.{key}": keys[key][index] for key in keys}
            for metric in result.names("backtest/metric"):
                row[metric] = float(one["metrics"].sel(metric=metric))
                row[f"{metric}_se"] = float(one["metrics_se"].sel(metric=metric))
            rows.append(row | {k: float(one[k]) for k in ("invested", "fallbacks") if k in one})
    return pd.DataFrame(rows)
