"""The sections on diffusion samples that have no exact posterior, and on a learned prior."""

import numpy as np

from ..frames import sample_weights
from ..lazy import Array
from ..result import Result
from . import plots
from .page import Block, Plot, Section, Table
from .words import count, number, with_error

MOST_ROWS, MOST_SAMPLES = 30, 100_000
_LEVELS = (0.05, 0.25, 0.5, 0.75, 0.95)
_SOURCES = {
    "held_out": "Held-out rows",
    "all_rows": "All rows",
    "gaussian": "Gaussian",
    "learned": "Learned prior",
}


def _quantiles(values: Array, weights: Array) -> Array:
    order = np.argsort(values)
    middles = np.cumsum(weights[order]) - weights[order] / 2
    return np.asarray(np.interp(np.multiply(_LEVELS, weights.sum()), middles, values[order]))


def _ranges(names: list[str], quantiles: Array, usual: Array | None) -> Plot:
    """Against the table's own spread if that is known, since columns may differ in their units."""
    shown = quantiles if usual is None else (quantiles - usual[:, :1]) / usual[:, 1:]
    figure, (axes,) = plots.panels(height=plots.rows_height(len(names)))
    rows = np.arange(len(names))
    axes.hlines(rows, shown[:, 0], shown[:, 4], color=plots.BLUE, linewidth=1)
    axes.hlines(rows, shown[:, 1], shown[:, 3], color=plots.BLUE, linewidth=4)
    axes.plot(shown[:, 2], rows, "o", color=plots.ORANGE, ms=4)
    axes.axvline(0, color=plots.GREY, linewidth=0.8)
    plots.name_rows(axes, names)
    axes.set_xlabel("Value" if usual is None else "Standard deviations from the table's mean")
    return Plot("scenarios", figure, "The median, the middle half and the middle 90%, weighted.")


def scenarios(result: Result) -> list[Block]:
    weights = sample_weights(result, slice(MOST_SAMPLES))
    alive = weights > 0
    if not alive.any():
        return []
    x = result["samples/x"][:MOST_SAMPLES, :MOST_ROWS].values[alive]
    every = result.names("samples/coordinate")
    names = every[:MOST_ROWS]
    quantiles = np.array([_quantiles(column, weights[alive]) for column in x.T])
    mean, variance = (result.read(f"samples/weighted_{name}") for name in ("mean", "variance"))
    rows = [
        [name, *map(number, (mean[i], np.sqrt(variance[i]), *quantiles[i, ::2]))]
        for i, name in enumerate(names)
    ]
    usual = None
    if "prior/tails" in result:
        usual = result["prior/tails"].sel(source="all_rows", statistic=["mean", "std"]).values
        usual = usual[: len(names)]
    head = ["Column", "Mean", "Standard deviation", "5%", "Median", "95%"]
    caption = f"{len(names)} of {count(len(every), 'column')}, in the data's units, weighted."
    return [_ranges(names, quantiles, usual), Table(head, rows, caption)]


def _loss(prior: dict[str, float]) -> str:
    gain, error = prior["gaussian_loss"] - prior["loss"], prior["gain_se"]
    finding = "better than" if gain > 2 * error else "not clearly better than"
    return (
        f"The prior was learned from {prior['rows'] - prior['held_out_rows']:,.0f} rows. On "
        f"{prior['held_out_rows']:,.0f} others, which also chose among fits, its denoising loss "
        f"is {number(prior['loss'], 4)} and a Gaussian's {number(prior['gaussian_loss'], 4)}. With "
        f"a difference of {with_error(gain, error)}, the prior is {finding} a Gaussian of the "
        "same coordinates."
    )


def prior_fit(result: Result) -> Section | None:
    if "prior" not in result:
        return None
    if "prior/tails" not in result:
        return Section("The prior", ["It is an imported network, whose fit is not known."])
    prior, tails = result.attributes("prior"), result["prior/tails"]
    if np.isnan(prior["loss"]):
        return None
    statistics = result.names("prior/statistic")
    average = tails.isel(series=-1)
    rows = [[name, *map(number, average.sel(source=key).values)] for key, name in _SOURCES.items()]
    whole = Table(
        ["The average of the columns", *statistics],
        rows,
        "For returns, this is an equally weighted portfolio. A dash is beyond the rows' reach.",
    )
    shown = tails.isel(series=slice(-1)).isel(series=slice(MOST_ROWS))
    kurtosis, low = shown.sel(statistic="kurtosis"), shown.sel(statistic="1%")
    figures = [kurtosis.sel(source=source).values for source in ("all_rows", "learned")]
    figures += [low.sel(source=source).values for source in ("all_rows", "gaussian", "learned")]
    names = result.names("prior/series")
    each = Table(
        ["Column", "Kurtosis, rows", "learned", "1% quantile, rows", "Gaussian", "learned"],
        [[names[i], *map(number, row)] for i, row in enumerate(np.transpose(figures))],
        "A Gaussian's kurtosis is 3. Tails beyond the rows are extrapolated.",
    )
    return Section("The prior against its table", [_loss(prior), whole, each])
