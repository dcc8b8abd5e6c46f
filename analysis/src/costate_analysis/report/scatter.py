"""The decisions at the job's states, for a result that holds no lines of its policy."""

from typing import Any

import numpy as np

from ..lazy import Array
from . import plots
from .page import Block, Plot, Section
from .sample import Sample, thin
from .words import count

MOST_POINTS, MOST_FACTORS, MOST_ASSETS = 250, 4, 3
_LEAST_SPAN = 0.1  # percentage points: rounding must not look like a trend
Curve = tuple[str, Array, Array]


def _influence(factor: Array, weights: Array) -> float:
    return float(np.abs((factor - factor.mean()) @ weights).sum() / factor.std())


def _coordinates(sample: Sample) -> dict[str, Array]:
    """Those that vary, with the factors that move the weights most."""
    wealth, horizon, values = (
        sample.result.read(f"states/{name}", sample.rows)
        for name in ("wealth", "horizon", "factors")
    )
    named = zip(sample.result.names("market/factor"), values.T, strict=True)
    factors = [(f"Factor: {plots.label(name)}", x) for name, x in named if np.ptp(x) > 0]
    factors.sort(key=lambda factor: -_influence(factor[1], sample.weights))
    own = [("Wealth", wealth), ("Remaining horizon (years)", horizon)]
    return {name: x for name, x in own + factors[:MOST_FACTORS] if np.ptp(x) > 0}


def _marks(axes: plots.Axes, x: Array, curve: Curve, place: int, points: Array) -> Any:
    _, y, error = curve
    look = {"fmt": plots.MARKERS[place], "color": plots.COLOURS[place], "ms": 2.5, "alpha": 0.8}
    return axes.errorbar(x[points], 100 * y[points], 200 * error[points], elinewidth=0.7, **look)


def _against(name: str, coordinates: dict[str, Array], curves: list[Curve], unit: str) -> Plot:
    figure, grid = plots.panels(len(coordinates), 2.9, share_y=True)
    points = thin(np.arange(len(curves[0][1])), MOST_POINTS)
    for axes, (title, x) in zip(grid, coordinates.items(), strict=True):
        marks = [_marks(axes, x, curve, place, points) for place, curve in enumerate(curves)]
        axes.set_xlabel(title)
        axes.locator_params(nbins=5)
    plots.widen(grid[0], _LEAST_SPAN)
    grid[0].set_ylabel(unit)
    if curves[0][0]:
        # Matplotlib hides a label that starts with an underscore.
        names = [f" {plots.label(curve[0])}" for curve in curves]
        last = grid[1] if len(grid) == 4 else grid[:3][-1]
        last.legend(marks, names, loc="upper left", bbox_to_anchor=(1.01, 1), markerscale=2)
    caption = (
        f"{count(len(points), 'state')}, with bars of two standard errors, which may be smaller "
        "than the marks. Scatter within a panel comes from the state's other coordinates."
    )
    return Plot(name, figure, caption)


def by_state(sample: Sample) -> Section | None:
    coordinates = _coordinates(sample)
    if not coordinates:
        return None
    size, variation = np.abs(sample.weights).mean(axis=0), sample.weights.std(axis=0).round(9)
    shown = np.lexsort((-size, -variation))[:MOST_ASSETS]
    spread = sample["decoded/weights_se"]
    curves = [(sample.assets[i], sample.weights[:, i], spread[:, i]) for i in shown]
    text = "Each mark is one state's decoded weight."
    if len(shown) < len(sample.assets):
        text += f" Of {len(sample.assets):,} assets, the {len(shown)} that vary most are shown."
    if len(sample.result.names("market/factor")) > MOST_FACTORS:
        text += f" The {MOST_FACTORS} factors that move the weights most are shown."
    blocks: list[Block] = [text, _against("policy", coordinates, curves, "Weight (% of wealth)")]
    if "max_rate" not in sample.result.attributes("investor"):
        return Section("Policy by state", blocks)
    rate = ("", sample["decoded/consumption_rate"], sample["decoded/consumption_rate_se"])
    blocks.append(_against("consumption", coordinates, [rate], "Consumed (% of wealth a year)"))
    return Section("Policy and consumption by state", blocks)
