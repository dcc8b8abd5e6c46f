"""The sections on a backtest."""

import numpy as np
import xarray as xr

from .. import ledger, status
from ..result import Result
from . import plots
from .page import Block, Plot, Section, Table, Tone
from .verdict import fault
from .words import count, number, percent, series, with_error

_RATIOS = ("sharpe", "sortino", "calmar")
_TWINS = ("myopic", "actor")  # in closed form, the same as decoder and cost_blind
MOST_ASSETS = 15


def _good_variants(result: Result) -> list[int]:
    return [int(v) for v in np.flatnonzero(status.is_usable("backtest", result.status()))]


def _variant(result: Result, index: int) -> xr.Dataset:
    """On its own dates, which a sweep of them makes fewer than the result's."""
    data = result.group("backtest").isel(variant=index)
    walked = np.flatnonzero(np.isfinite(data["wealth"].sel(strategy="decoder").values))
    return data.isel(date=slice(walked[0], walked[-1] + 1))


def _strategies(data: xr.Dataset) -> list[str]:
    hidden = _TWINS if data.attrs["route"] == "closed_form" else ()
    return [str(name) for name in data["strategy"].values if name not in hidden]


def _cell(data: xr.Dataset, name: str, metric: str, **where: str) -> str:
    value, error = (float(data[n].sel({"metric": metric, **where})) for n in (name, f"{name}_se"))
    if metric in _RATIOS:
        return with_error(value, error)
    return with_error(100 * value, 100 * error, "%")


def _edge(data: xr.Dataset) -> tuple[bool, str]:
    where = {"other": "equal_weight", "metric": "sharpe"}
    gap, error = (float(data[name].sel(where)) for name in ("difference", "difference_se"))
    clear = abs(gap) > 2 * error
    outcome = ("beat" if gap > 0 else "trailed") if clear else "cannot be told from"
    return clear and gap > 0, f"the decoder {outcome} equal weights"


def _caveats(result: Result, data: xr.Dataset) -> list[str]:
    notes = []
    if not data.attrs["delistings"]:
        notes.append("No name delists. If the history holds only survivors, returns are too high.")
    if len(result.status()) > 1:
        notes.append(
            f"This is variant {int(data['variant'])} of {len(result.status())}. The errors do not "
            "allow for choosing the best of a sweep."
        )
    fallbacks = int(data["fallbacks"].sel(strategy="decoder"))
    if fallbacks:
        notes.append(f"The decoder failed its checks and fell back on {count(fallbacks, 'day')}.")
    return notes


def judge(result: Result) -> Section:
    head, good = fault(result), _good_variants(result)
    if head and not good:
        return head
    data = _variant(result, good[0])
    won, outcome = _edge(data)
    first, last = data.indexes["date"][[0, -1]].astype(str)
    gap = _cell(data, "difference", "sharpe", other="equal_weight")
    rebalances = int(data.get("rebalances", data.attrs["days"]))
    text = (
        f"Over {count(rebalances, 'rebalance')} from {first} to {last}, after costs, its "
        f"Sharpe ratio less that of equal weights was {gap}. A difference within two standard "
        "errors is no evidence of an edge."
    )
    caveats = _caveats(result, data)
    if head:
        opening = f"In this history {outcome}."
        return Section(head.title, [*head.blocks, opening, text, *caveats], head.tone)
    tone: Tone = "good" if won and not caveats else "caution"
    return Section(f"In this history {outcome}", [text, *caveats], tone)


def _wealth(data: xr.Dataset) -> Section:
    figure, (top,) = plots.panels(height=3)
    falls, (bottom,) = plots.panels(height=2)
    for name, colour in zip(_strategies(data), plots.COLOURS, strict=False):
        wealth = data["wealth"].sel(strategy=name).values
        drawdown = 100 * (wealth / np.maximum.accumulate(wealth) - 1)
        top.plot(data["date"].values, wealth / wealth[0], color=colour, linewidth=1, label=name)
        bottom.plot(data["date"].values, drawdown, color=colour, linewidth=1, label=name)
    top.set_ylabel("Wealth over starting capital")
    bottom.set_ylabel("Below the peak (%)")
    plots.legend(top)
    plots.legend(bottom)
    blocks = [Plot("wealth", figure, "After costs."), Plot("drawdown", falls, "Drawdowns.")]
    return Section("Wealth", blocks)


def _metrics(data: xr.Dataset) -> Section:
    names, metrics = _strategies(data), [str(metric) for metric in data["metric"].values]
    levels = [
        [m.capitalize(), *(_cell(data, "metrics", m, strategy=n) for n in names)] for m in metrics
    ]
    gaps = [
        [m.capitalize(), *(_cell(data, "difference", m, other=n) for n in names[1:])]
        for m in metrics
    ]
    caption = (
        "± one bootstrap standard error. Turnover is one-way, a period; return, volatility and "
        "cost are yearly."
    )
    blocks: list[Block] = [
        Table(["Metric", *names], levels, caption),
        Table(["The decoder, less", *names[1:]], gaps, "Differences on the same resampled days."),
    ]
    if data.attrs["route"] == "closed_form":
        twins = "Without predictors, myopic is the same as decoder, and actor as cost_blind."
        blocks.insert(0, twins)
    return Section("Performance", blocks)


def _holdings(data: xr.Dataset, limits: str) -> Section:
    weights = data["weights"].sel(strategy="decoder").values
    shown = np.argsort(-np.abs(weights).mean(axis=0), kind="stable")[:MOST_ASSETS]
    figure, (mean, held) = plots.panels(2, max(2.4, plots.rows_height(len(shown))))
    mean.barh(np.arange(len(shown)), 100 * weights[:, shown].mean(axis=0), 0.65, color=plots.BLUE)
    mean.set_xlabel("Mean weight (% of wealth)")
    plots.name_rows(mean, [str(name) for name in data["asset"].values[shown]])
    held.plot(data["date"].values, 100 * weights.sum(axis=1), color=plots.BLUE, linewidth=1)
    held.set_ylabel("Invested (% of wealth)")
    held.update_datalim([(held.dataLim.x0, 0)])
    held.autoscale_view()
    names = number(float((np.abs(weights) > 1e-6).sum(axis=1).mean()))
    caption = (
        f"The decoder's {len(shown)} largest holdings of {weights.shape[1]:,} names. It held "
        f"{names} on the average day, worth {percent(weights.sum(axis=1).mean(), 0)} of wealth."
    )
    return Section(
        "Holdings", [*([f"Limits: {limits}."] if limits else []), Plot("holdings", figure, caption)]
    )


def _sweep(result: Result) -> Section | None:
    if len(result.status()) == 1:
        return None
    swept, data = ledger.swept_keys(result), result.group("backtest")
    keys = [str(key) for key in swept]
    metrics, rows = ("return", "sharpe", "turnover"), []
    for index in _good_variants(result):
        one = data.isel(variant=index)
        settings = [str(swept[key][index]) for key in keys]
        cells = [_cell(one, "metrics", metric, strategy="decoder") for metric in metrics]
        gap = _cell(one, "difference", "sharpe", other="equal_weight")
        rows.append([str(index), *settings, *cells, gap])
    head = ["Variant", *keys, *map(str.capitalize, metrics), "Sharpe over equal weights"]
    return Section("The sweep", [Table(head, rows, f"The decoder, by {series(keys)}.")])


def sections(result: Result) -> list[Section | None]:
    """All but the sweep describe the first good variant."""
    good = _good_variants(result)
    if not good:
        return []
    data = _variant(result, good[0])
    return [
        _wealth(data),
        _metrics(data),
        _holdings(data, ledger.limits(result, good[0])),
        _sweep(result),
    ]
