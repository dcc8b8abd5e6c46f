"""Where the time went, and what was run."""

import numpy as np

from ..result import Result
from . import plots
from .page import Listing, Plot, Section, Table
from .words import count, number, percent

_LONGEST_JOB = 100_000
_PARTS = {"compute": "Computing", "write": "Writing", "wait": "Waiting"}


def timing(result: Result) -> Section | None:
    attributes = result.attributes("timing")
    seconds = np.array([np.atleast_1d(attributes[f"{part}_seconds"]) for part in _PARTS])
    if not seconds.any():
        return None
    ranks, whole = seconds.shape[1], seconds.sum()
    shares = [
        f"{percent(s.sum() / whole, 0)} {n.lower()}"
        for n, s in zip(_PARTS.values(), seconds, strict=True)
    ]
    text = f"{count(ranks, 'rank')} spent {number(whole)} s in all: {', '.join(shares)}."
    if ranks == 1:
        return Section("Time per rank", [text])
    figure, (axes,) = plots.panels(height=2.4)
    tops, edges = seconds.cumsum(axis=0), np.arange(ranks + 1) - 0.5
    for name, top, part, colour in zip(_PARTS.values(), tops, seconds, plots.COLOURS, strict=False):
        axes.stairs(top, edges, baseline=top - part, fill=True, color=colour, label=name)
    axes.set(xlabel="Rank", ylabel="Seconds")
    plots.whole_ticks(axes)
    plots.legend(axes)
    caption = "Summed over the attempts that ended cleanly. Rank 0 writes the file."
    return Section("Time per rank", [text, Plot("ranks", figure, caption)])


def provenance(result: Result) -> Section:
    attrs = result.attrs
    rows = [
        ["Command", f"costate {attrs['command']}, on {count(attrs['ranks'], 'rank')}"],
        ["Version", f"{attrs['version']}, commit {attrs['commit']}, {attrs['vector_width']}"],
        ["Libraries", attrs["libraries"]],
    ]
    if result.kind == "portfolio":
        sizes = [count(len(result.names(f"market/{n}")), n) for n in ("asset", "factor")]
        rows.insert(0, ["Market", " and ".join(sizes)])
    if attrs.get("path_steps") and attrs.get("seconds", 0) > 0:
        rows.append(["Simulated", f"{attrs['path_steps']:,} path steps"])
    if not attrs["repeatable"]:
        rows.append(["Repeatable", "No: ranks or attempts differed in processor or kernels"])
    job = attrs["job"]
    if len(job) > _LONGEST_JOB:
        job = f"{job[:_LONGEST_JOB]}\n… (the file's attribute `job` has the rest)"
    table = Table(["Item", "Value"], rows, text_columns=(0, 1))
    return Section("The run", [table, Listing("The resolved job", job)])
