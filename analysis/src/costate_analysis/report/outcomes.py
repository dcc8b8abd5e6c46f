"""Fan charts of wealth, consumption and the glide path."""

import numpy as np

from ..lazy import Array
from ..result import Result
from . import plots
from .page import Block, Plot, Section
from .words import number, with_error

_MOST_ASSETS = 6
_BANDS = "The line is the median; the bands hold half of the paths, and nine in ten."


def _fan(axes: plots.Axes, years: Array, quantiles: Array, title: str) -> None:
    for low, high in ((0, 4), (1, 3)):
        band = quantiles[:, low], quantiles[:, high]
        axes.fill_between(years, *band, color=plots.BLUE, alpha=0.2, linewidth=0)
    axes.plot(years, quantiles[:, 2], color=plots.BLUE)
    axes.set(title=title, xlabel="Years from today", xlim=(0, years[-1]))


def _money(result: Result, years: Array) -> Plot:
    titles = {"wealth": "Wealth", "consumption": "Consumption a year"}
    names = [name for name in titles if f"outcomes/{name}" in result]
    figure, panels = plots.panels(len(names))
    for axes, name in zip(panels, names, strict=True):
        _fan(axes, years, result.read(f"outcomes/{name}"), titles[name])
        axes.set_ylim(bottom=0)
        axes.yaxis.set_major_formatter(plots.SELF_CONTAINED)
    return Plot("outcomes", figure, _BANDS)


def _glide_path(result: Result, years: Array) -> Plot:
    weights, names = 100 * result.read("outcomes/weights"), result.names("outcomes/asset")
    shown = np.argsort(-np.abs(weights).mean((0, 1)), kind="stable")[:_MOST_ASSETS]
    figure, panels = plots.panels(len(shown), height=2.6, share_y=True)
    for axes, asset in zip(panels, shown, strict=True):
        _fan(axes, years, weights[:, :, asset], plots.label(names[asset]))
    panels[0].set_ylabel("Weight (%)")
    which = f", for the {len(shown)} largest holdings" if len(shown) < len(names) else ""
    return Plot("glide_path", figure, f"The glide path{which}. {_BANDS}")


def outcomes(result: Result) -> Section | None:
    if "outcomes" not in result or np.isnan(result.read("outcomes/wealth")).any():
        return None
    years, level = result.read("outcomes/year"), result.attributes("outcomes")["level"]
    chance, error = (100 * float(result[f"outcomes/shortfall{end}"]) for end in ("", "_se"))
    text = (
        "The deployed policy, simulated from today's state without trading costs. Wealth ends "
        f"below {number(level, 6)} with a chance of {with_error(chance, error, '%')}."
    )
    blocks: list[Block] = [text, _money(result, years), _glide_path(result, years)]
    return Section("Outcomes", blocks)
