"""The market that was fitted to a history, and how far its errors move today's weights."""

import numpy as np

from ..lazy import Array
from ..result import Result
from . import plots
from .page import Block, Plot, Section, Table
from .words import number, percent

MOST_ASSETS = 20


def _assets(result: Result, shown: Array) -> Table:
    names = result.names("market/asset")
    members = ("premium", "premium_se", "volatility", "volatility_se")
    columns = [result.read(f"calibration/{member}") for member in members]
    rows = [[names[i], *(percent(column[i]) for column in columns)] for i in shown]
    head = ["Asset", "Premium today", "Standard error", "Volatility", "Standard error"]
    which = f" The {len(shown)} largest holdings of {len(names):,}." * (len(shown) < len(names))
    return Table(head, rows, f"Yearly figures.{which}")


def _factors(result: Result, shown: Array) -> Table:
    def pairs(name: str) -> Array:
        return np.stack([result.read(f"market/{name}"), result.read(f"calibration/{name}_se")], -1)

    factors, assets, loading = (
        result.names("market/factor"),
        result.names("market/asset"),
        pairs("loading"),
    )
    rows = [
        ("Long-run mean", pairs("long_run_mean")),
        ("Mean reversion", pairs("mean_reversion")),
        *((f"Slope of {assets[i]}", loading[i]) for i in shown),
    ]
    cells = [[name, *(f"{number(v)} ± {number(se, 2)}" for v, se in row)] for name, row in rows]
    return Table(["", *factors], cells, "Each factor's estimates, ± a standard error.")


def _spread(result: Result, shown: Array) -> list[Block]:
    facts, names = result.attributes("calibration"), result.names("market/asset")
    centre, low, high = (
        100 * result.read(f"calibration/weights{end}")[shown] for end in ("", "_low", "_high")
    )
    figure, (axes,) = plots.panels(height=plots.rows_height(len(shown)))
    rows = np.arange(len(shown))
    axes.hlines(rows, low, high, color=plots.GREY, linewidth=2, label="Middle 95% of markets")
    axes.plot(centre, rows, "o", color=plots.BLUE, label="At the estimates")
    axes.set_xlabel("Weight today (% of wealth)")
    plots.name_rows(axes, [names[i] for i in shown])
    plots.legend(axes)
    hedging = "includes" if facts["hedged"] else "leaves out"
    caption = f"Today's weights in {facts['draws']} markets drawn from the estimates' errors."
    if result.names("market/factor"):
        caption += f" This {hedging} the hedging demand."
    words = (
        f"The market's errors move a weight by up to {percent(facts['weights_error'], 1)} of wealth"
        " (a 95% bound, before trading costs). The solver's errors leave this out, and no number"
        " of paths reduces it."
    )
    return [words, Plot("market_error", figure, caption)]


def calibration(result: Result) -> Section | None:
    if "calibration" not in result:
        return None
    facts, weighed = result.attributes("calibration"), "calibration/weights" in result
    sizes = result.read("calibration/weights" if weighed else "calibration/premium")
    shown = np.argsort(-np.abs(sizes), kind="stable")[:MOST_ASSETS]
    span = (
        f"Fitted to {facts['returns']:,} returns from {facts['first_date']} to"
        f" {facts['last_date']}, at {facts['periods_per_year']:g} a year."
    )
    blocks: list[Block] = [span, *(_spread(result, shown) if weighed else [])]
    blocks.append(_assets(result, shown))
    if result.names("market/factor"):
        blocks.append(_factors(result, shown))
    return Section("The fitted market", blocks)
