"""Fan charts of wealth, consumption and the glide path."""

import numpy as np

from ..lazy import Array
from ..result import Result
from . import plots
from .page import Block, Plot, Section
from .today import UNSEEN
from .words import amount, number, with_error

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
        axes.yaxis.set_major_formatter(plots.MONEY)
    return Plot("outcomes", figure, _BANDS)


def _glide_path(result: Result, years: Array) -> Plot:
    weights, names = 100 * result.read("outcomes/weights"), result.names("outcomes/asset")
    shown = np.argsort(-np.abs(weights).mean((0, 1)), kind="stable")[:_MOST_ASSETS]
    figure, panels = plots.panels(len(shown), height=2.6, share_y=True)
    for axes, asset in zip(panels, shown, strict=True):
        _fan(axes, years, weights[:, :, asset], plots.label(names[asset]))
        if axes.get_subplotspec().is_first_col():
            axes.set_ylabel("Weight (% of wealth)")
    plots.show_zero(panels[0])
    which = f", for the {len(shown)} assets most held" if len(shown) < len(names) else ""
    return Plot("glide_path", figure, f"How the weights will move{which}. {_BANDS}")


def weights_stand_still(result: Result) -> bool:
    if "outcomes" not in result or result.names("market/factor"):
        return False
    return bool(np.ptp(result.read("outcomes/weights"), axis=(0, 1)).max() < UNSEEN)


def outcomes(result: Result, glides: bool = True) -> Section | None:
    if "outcomes" not in result or np.isnan(result.read("outcomes/wealth")).any():
        return None
    years, level = result.read("outcomes/year"), result.attributes("outcomes")["level"]
    chance, error = (100 * float(result[f"outcomes/shortfall{end}"]) for end in ("", "_se"))
    low, _, median, _, high = map(amount, result.read("outcomes/wealth")[-1])
    text = f"Final wealth has a median of {median}; nine times in ten it is {low} to {high}."
    investor = result.attributes("investor")
    # A consumer means to end with less than today's wealth, so only another level is news.
    if "max_rate" not in investor or level != investor["wealth"]:
        text += (
            f" It is below {number(level, 6)} with a chance of {with_error(chance, error, '%')}."
        )
    opening = "The policy, simulated from today to the horizon"
    opening += " without trading costs." if "costs" in result else "."
    path: Block = _glide_path(result, years) if glides else "Its weights stay as they are today."
    return Section("Glide path and outcomes", [opening, path, text, _money(result, years)])
