"""The deployed policy as lines against each variable, with the others at today's values."""

import numpy as np

from ..lazy import Array
from . import plots
from .page import Block, Plot, Section
from .today import Today

MOST_ASSETS, MOST_FACTORS = 5, 4
_WEALTH, _HORIZON, _FACTORS = 0, 1, 2


def has_lines(today: Today) -> bool:
    return "lines" in today.result and today.result.complete


def _variables(weights: Array) -> list[int]:
    """The horizon, the factors that move the weights most, and wealth where it matters."""
    moves = np.nansum(np.abs(np.diff(weights, axis=1)), axis=(1, 2))
    factors = _FACTORS + np.sort(np.argsort(-moves[_FACTORS:], kind="stable")[:MOST_FACTORS])
    return [v for v in (_HORIZON, *factors, _WEALTH) if np.isfinite(weights[v]).any()]


def _panels(
    today: Today, variables: list[int], unit: str
) -> tuple[plots.Drawing, list[plots.Axes]]:
    titles = ["Wealth", "Years to go", *map(plots.label, today.factors)]
    figure, grid = plots.panels(len(variables), 3, share_y=True)
    for axes, variable in zip(grid, variables, strict=True):
        axes.set_xlabel(titles[variable])
        axes.axvline(today.state[variable], color=plots.GREY, linewidth=0.8, linestyle=":")
        axes.locator_params(nbins=5)
        if axes.get_subplotspec().is_first_col():
            axes.set_ylabel(unit)
    return figure, grid


def _draw(today: Today, axes: plots.Axes, variable: int, y: Array, now: float, colour: str) -> None:
    axes.plot(today.result.read("lines/value")[variable], y, color=colour)
    if today.usable:
        axes.plot(today.state[variable], now, "o", color=colour, markersize=4)


def weights_plot(today: Today) -> Plot:
    result = today.result
    weights, values = 100 * result.read("lines/weights"), result.read("lines/value")
    myopic = 100 * result.read("lines/myopic_weights") if "lines/myopic_weights" in result else None
    now = 100 * today["decoded/weights"]
    sizes = np.nan_to_num(np.abs(weights)).mean(axis=(0, 1))
    shown = np.argsort(-sizes, kind="stable")[:MOST_ASSETS]
    variables = _variables(weights)
    figure, grid = _panels(today, variables, "Weight (% of wealth)")
    for axes, v in zip(grid, variables, strict=True):
        for asset, colour in zip(shown, plots.COLOURS, strict=False):
            _draw(today, axes, v, weights[v, :, asset], now[asset], colour)
            if myopic is not None:
                axes.plot(values[v], myopic[v, :, asset], "--", color=colour, linewidth=0.9)
    plots.show_zero(grid[0])
    keys = [(name, c, "-") for name, c in zip(today.names(shown), plots.COLOURS, strict=False)]
    plots.key(figure, keys if myopic is None else [*keys, ("if myopic", "black", "--")])
    caption = "The dotted line marks today."
    if myopic is not None:
        caption += " From a dashed line to its solid one is the hedging part."
    if len(shown) < len(today.assets):
        caption += f" Of {len(today.assets):,} assets, the {len(shown)} most held are shown."
    if len(today.factors) > MOST_FACTORS:
        caption += f" The {MOST_FACTORS} factors that move the weights most are shown."
    return Plot("policy", figure, caption)


def consumption_plot(today: Today) -> Plot:
    """In money, since a share of wealth says little where there is income."""
    result = today.result
    wealth = np.full_like(result.read("lines/value"), today.state[_WEALTH])
    wealth[_WEALTH] = result.read("lines/value")[_WEALTH]
    money = wealth * result.read("lines/consumption_rate")
    now = today.state[_WEALTH] * today.figure("decoded/consumption_rate")
    variables = _variables(result.read("lines/weights"))
    figure, grid = _panels(today, variables, "Consumption a year")
    for axes, variable in zip(grid, variables, strict=True):
        _draw(today, axes, variable, money[variable], now, plots.BLUE)
    grid[0].set_ylim(bottom=0)
    grid[0].yaxis.set_major_formatter(plots.MONEY)
    return Plot(
        "consumption",
        figure,
        "Consumption against each variable, with the others at today's values.",
    )


def policy(today: Today) -> Section:
    text = (
        "What the policy would do if one thing were different, with the others at today's values. "
        "The lines are its quick answers. The dots are today's, which simulation refines"
        f"{' and corrects for trading costs' if 'costs' in today.result else ''}."
    )
    blocks: list[Block] = [text, weights_plot(today)]
    if today.consumes:
        blocks.append(consumption_plot(today))
    return Section("The policy", blocks)
