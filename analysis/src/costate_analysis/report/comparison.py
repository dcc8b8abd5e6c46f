"""The report on several results."""

from collections.abc import Sequence
from math import nan

import numpy as np

from ..accuracy import Size
from ..result import Result
from . import plots, scaling
from .page import Plot, Section, Table, Tone
from .sweep import Entry, alike, differing_keys, enter
from .words import MISSING, number, small

_ERRORS = ("sampling", "time step", "actor", "total")
_HARVEST_KEYS = ("paths", "outer_paths", "inner_paths", "max_paths", "steps", "tolerance")
_BUDGET_KEYS = ("tolerance", "improve.tolerance", *(f"harvest.{key}" for key in _HARVEST_KEYS))
_MOST_KEYS, _LONGEST_VALUE = 8, 40


def _verdict(entries: Sequence[Entry]) -> Section:
    tones = [entry.verdict.tone for entry in entries]
    tone: Tone = "bad" if "bad" in tones else "caution" if "caution" in tones else "good"
    doubtful = len(tones) - tones.count("good")
    title = f"{doubtful} of {len(tones)} results need care" if doubtful else "All can be trusted"
    rows = [[entry.name, entry.verdict.title] for entry in entries]
    return Section(title, [Table(["File", "Verdict"], rows, text_columns=(0, 1))], tone)


def _budget(entry: Entry) -> float:
    """Path steps a state, in the harvest that gave the best weights."""
    result = entry.result
    return float(result.read(f"{result.best}states/path_steps").mean()) if entry.sizes else nan


def _error(entry: Entry, name: str) -> float:
    return entry.sizes.get(name, Size()).typical


def _figures(entry: Entry) -> dict[str, float]:
    result = entry.result
    figures = {f"{name.capitalize()} error": _error(entry, name) for name in _ERRORS}
    figures["Total variation"] = result.attributes("samples").get("total_variation", nan)
    return {"Path steps a state": _budget(entry), **figures}


def _sharpe(result: Result) -> float:
    if result.kind != "backtest":
        return nan
    return float(result["backtest/metrics"].sel(variant=0, strategy="decoder", metric="sharpe"))


def _table(entries: Sequence[Entry]) -> Section:
    keys = differing_keys(entries)
    columns = {"File": [entry.name for entry in entries]}
    for key in keys[:_MOST_KEYS]:
        values = [entry.keys.get(key, MISSING) for entry in entries]
        short = [v if len(v) <= _LONGEST_VALUE else f"{v[:_LONGEST_VALUE]}…" for v in values]
        columns[key.replace(".", ".\N{ZERO WIDTH SPACE}")] = short
    text_columns = range(len(columns))
    columns["Ranks"] = [f"{entry.result.attrs['ranks']:,}" for entry in entries]
    columns["Harvest (s)"] = [number(entry.result.attrs.get("seconds", nan)) for entry in entries]
    figures = [_figures(entry) for entry in entries]
    columns |= {name: [small(row[name]) for row in figures] for name in figures[0]}
    columns["Sharpe, variant 0"] = [number(_sharpe(entry.result)) for entry in entries]
    columns = {name: cells for name, cells in columns.items() if set(cells) != {MISSING}}
    caption = (
        "The keys that differ between the jobs, and what came out. An error is the root mean "
        "square of each state's largest, as a share of wealth. A dash is not measured."
    )
    if keys[_MOST_KEYS:]:
        caption += f" The jobs also differ in {len(keys) - _MOST_KEYS} more keys."
    rows = list(zip(*columns.values(), strict=True))
    return Section("Comparison", [Table(list(columns), rows, caption, text_columns)])


def _error_against_budget(entries: Sequence[Entry]) -> Section | None:
    done = sorted((e for e in entries if e.sizes and e.result.complete), key=_budget)
    sweeps = [g for g in alike(done, but=("seed", *_BUDGET_KEYS)) if len(set(map(_budget, g))) > 1]
    drawn = [name for name in _ERRORS if any(_error(e, name) > 0 for g in sweeps for e in g)]
    if not drawn:
        return None
    figure, (axes,) = plots.panels(height=3.6)
    for index, group in enumerate(sweeps):
        budgets = np.array([_budget(entry) for entry in group])
        for name in drawn:
            sizes = [_error(entry, name) or nan for entry in group]
            whose = f": {plots.label(group[0].name)}" if sweeps[1:] else ""
            axes.plot(
                budgets, sizes, color=plots.COLOURS[_ERRORS.index(name)],
                marker=plots.MARKERS[index % len(plots.MARKERS)], label=name.capitalize() + whose,
            )  # fmt: skip
        guide = (_error(group[0], "sampling") or nan) * np.sqrt(budgets[0] / budgets)
        axes.plot(budgets, guide, "--", color=plots.GREY, label="" if index else "1 / √budget")
    axes.set(xlabel="Budget: path steps a state", ylabel="Typical error (share of wealth)")
    plots.log_axis(axes, "x")
    plots.log_axis(axes, "y")
    plots.legend(axes)
    caption = (
        "A line joins jobs that differ only in seed, paths, steps or tolerance. Dashes are plain "
        "Monte Carlo's rate. An error that stays level will not yield to more paths. The time "
        "step's line is the correction that extrapolation made, so it may exceed the total."
    )
    return Section("Error against budget", [Plot("error_against_budget", figure, caption)])


def sections(results: Sequence[Result]) -> list[Section]:
    entries = enter(results)
    plotted = [_error_against_budget(entries), *scaling.sections(entries)]
    return [_verdict(entries), _table(entries), *filter(None, plotted)]
