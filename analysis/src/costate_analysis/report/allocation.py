"""What is held today, and which limits bind."""

import numpy as np

from ..lazy import Array
from . import lead, plots
from .page import Block, Folded, Plot, Section, Table
from .today import Today
from .words import count, number

MOST_ASSETS, MOST_LIMITS = 20, 8
_NO_PRICE = 1e-12


def weights_plot(today: Today) -> Plot:
    shown, parts = today.largest(MOST_ASSETS), today.parts
    figure, (axes,) = plots.panels(height=plots.rows_height(len(shown)))
    rows = np.arange(len(shown))
    axes.barh(rows, 100 * parts["Weight"][shown], 0.65, color=plots.BLUE, label="Weight")
    caption = f"{today.whose} weights."
    if "Myopic" in parts:
        look = {"color": plots.ORANGE, "markeredgecolor": "white", "clip_on": False}
        axes.plot(100 * parts["Myopic"][shown], rows, "D", label="Myopic weight", **look)
        caption += " From the mark to the end of the bar is the hedging part."
        plots.legend(axes)
    axes.axvline(0, color=plots.GREY, linewidth=0.8)
    axes.set_xlabel("Weight (% of wealth)")
    plots.name_rows(axes, today.names(shown))
    if len(shown) < len(today.assets):
        caption += f" The {len(shown)} largest of {len(today.assets):,} assets are shown."
    return Plot("allocation", figure, caption)


def _limit_rows(names: list[str], prices: Array, lower: Array, upper: Array) -> list[list[str]]:
    """The dearest first, but caps before floors: a floor under an unwanted asset is no news."""
    return [
        [names[i], f"{side} {number(100 * bounds[i])}%", number(100 * sign * prices[i], 2)]
        for sign, side, bounds in ((1, "at most", upper), (-1, "at least", lower))
        for i in np.argsort(-sign * prices, kind="stable")
        if sign * prices[i] > _NO_PRICE
    ]


def _cap_rows(today: Today) -> list[list[str]]:
    if "decoded/cap_prices" not in today:
        return []
    caps = today.result.read("constraints/caps")
    return _limit_rows(
        today.result.names("constraints/cap"), today["decoded/cap_prices"], caps, caps
    )


def _limits(today: Today) -> list[Block]:
    result = today.result
    bounds = [result.read(f"constraints/{side}") for side in ("lower", "upper")]
    ranges = [result.read(f"constraints/row_{side}") for side in ("lower", "upper")]
    if not np.isfinite(np.concatenate(bounds + ranges)).any() and "constraints/caps" not in result:
        return ["The job sets no limits on the weights."]
    prices = today["decoded/bound_prices"]
    shared = _limit_rows(result.names("constraints/limit"), today["decoded/limit_prices"], *ranges)
    shared += _cap_rows(today)
    single = _limit_rows(today.assets, prices, *bounds)
    if not shared + single:
        return ["No limit binds at this state."]
    low, high = (np.count_nonzero(sign * prices > _NO_PRICE) for sign in (-1, 1))
    summary = (
        f"Of {count(len(today.assets), 'weight')}, {low:,} are held at their lower bound and "
        f"{high:,} at their upper."
    )
    rows = shared[: 2 * MOST_LIMITS] + single[:MOST_LIMITS]
    caption = "The price is the yearly return gained by easing the limit one percentage point."
    if len(rows) < len(shared + single):
        caption += f" These are {len(rows)} of the {len(shared + single):,} limits that bind."
    table = Table(["Limit that binds", "Bound", "Price (basis points)"], rows, caption, (0, 1))
    return [summary, table] if single else [table]


def allocation(today: Today) -> Section | None:
    if not today.usable:
        return None
    blocks: list[Block] = [weights_plot(today)]
    if len(today.assets) > lead.MOST_ROWS:
        every = lead.holdings(today, len(today.assets))
        blocks.append(Folded(f"All {len(today.assets):,} weights", every))
    return Section(f"{today.whose} weights and limits", [*blocks, *_limits(today)])
