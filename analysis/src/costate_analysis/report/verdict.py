"""Whether a portfolio result can be trusted, in plain words."""

import numpy as np

from .. import accuracy, status
from ..accuracy import Size
from ..result import Result
from .page import Section, Table
from .words import count, number, series, small

ROUGH = 0.01  # an error of a percentage point of wealth in some weight
_ROUNDING = 1e-12
SOURCES = {"sampling": "sampling", "time step": "time-step", "actor": "policy"}
_MEANINGS = {
    "sampling": "Standard error of the Monte Carlo estimate",
    "time step": "The correction that extrapolation made; what remains is less",
    "actor": "How far the last round of improvement moved the weights",
    "total": "Distance from the closed-form optimum",
}
_BOUNDS = {
    "sampling": "A 95% bound on the noise of the Monte Carlo estimate",
    "time step": "How far the answer moves on a coarser grid",
    "actor": "How far it moves under another policy: an earlier critic, or a better one",
    "total": "A 95% bound on the distance from the optimum: the sum of the three",
    "consumption": "The same total for consumption, as a share of it",
}
_UNMEASURED = {
    "time step": "Not measured: set tolerance",
    "actor": "Not measured, and often the largest: set tolerance",
}


def has_decisions(result: Result) -> bool:
    usable = status.is_usable(result.kind, result.status())
    return result.attrs["command"] != "harvest" and bool(usable.any())


def fault(result: Result) -> Section | None:
    """The verdict on a result of any kind that is unfinished, or has failed or flagged items."""
    codes, noun = result.status(), "variants" if result.kind == "backtest" else "states"
    failed = np.count_nonzero(~status.is_usable(result.kind, codes))
    if result.attributes("training").get("diverged"):
        return Section("Do not use as it stands: training diverged", result.problems, "bad")
    if not result.complete:
        return Section("Not ready: the run is unfinished", result.problems, "bad")
    if failed:
        title = f"Do not use as it stands: {failed:,} of {len(codes):,} {noun} failed"
        return Section(title, result.problems, "bad")
    if codes.any():
        title = f"Use with care: {np.count_nonzero(codes):,} of {len(codes):,} {noun} are flagged"
        return Section(title, result.problems, "caution")
    return None


def _points(error: float) -> str:
    return f"{number(100 * error, 2)} percentage points"


def _left_out(result: Result) -> list[str]:
    return [term for term in ("hedging", "shift") if not result.job["decode"][term]]


def _unmeasured(sizes: dict[str, Size]) -> list[str]:
    return [word for name, word in SOURCES.items() if not sizes[name].measured]


def _doubt(result: Result, sizes: dict[str, Size]) -> str:
    """The gravest reason for care, if there is one."""
    missing = _unmeasured(sizes)
    counted = [sizes["total"]] if sizes["total"].measured else list(sizes.values())
    worst = np.nanmax([[size.typical, size.worst] for size in counted])
    spending = sizes.get("consumption", Size()).worst
    if _left_out(result):
        return f"the job leaves out {series(_left_out(result))} demand"
    if worst > ROUGH:
        return f"a weight may be off by {_points(worst)}"
    if spending > ROUGH:
        return f"consumption may be off by {number(100 * spending, 2)}%"
    if "today" in result and result.complete and result.read("today/states/status").any():
        return "today's state is flagged"
    if accuracy.states_totals(result):
        return ""
    if missing and not sizes["total"].measured:
        return f"the {series(missing)} error{'s were' if missing[1:] else ' was'} not measured"
    if result.best and not result.attributes("improved")["settled"]:
        return "improvement had not settled"
    return ""


def _largest(result: Result, sizes: dict[str, Size]) -> str:
    known = {name: sizes[name].typical for name in SOURCES if sizes[name].measured}
    name, missing = max(known, key=lambda source: known[source]), _unmeasured(sizes)
    unexplained = sizes["total"].typical > 3 * sum(known.values()) + _ROUNDING
    if missing and unexplained and not _left_out(result) and "qp" not in result:
        return (
            f"The largest error is the {' or '.join(missing)} error. It was not measured directly, "
            f"but the others cannot explain a typical total of {_points(sizes['total'].typical)}."
        )
    if known[name] < _ROUNDING:
        zero = series([SOURCES[source] for source in known])
        text = f"The {zero} error{'s are' if len(known) > 1 else ' is'} zero, to rounding."
    else:
        text = (
            f"The largest {'measured ' if missing else ''}error is the {SOURCES[name]} error, "
            f"typically {_points(known[name])} of wealth in a state's least accurate weight."
        )
    if missing and not sizes["total"].measured:
        return f"{text} The {' or '.join(missing)} error may be far larger."
    remedy = "a smaller tolerance" if "tolerance" in result.job else "the key tolerance"
    return text if known[name] < _ROUNDING else f"{text} To reduce it, use {remedy}."


def _error_table(result: Result, sizes: dict[str, Size]) -> Table:
    meanings = dict(_BOUNDS if accuracy.states_totals(result) else _MEANINGS)
    if not result.best and accuracy.uses_closed_form(result):
        meanings["actor"] = "None: the policy is the closed form"
    rows = [
        [
            SOURCES[name].capitalize() if name == "actor" else name.capitalize(),
            small(size.typical),
            small(size.worst),
            (meanings if size.measured else _UNMEASURED)[name],
        ]
        for name, size in sizes.items()
        if size.measured or name in _UNMEASURED
    ]
    caption = (
        "Each state's largest error in a weight, as a share of wealth (1e-04 is 0.01 percentage "
        "points). Typical is the root mean square over states."
    )
    if not sizes["total"].measured:
        caption += " No one row is the total."
    return Table(["Error", "Typical", "Worst", "What it is"], rows, caption, (0, 3))


def _notes(result: Result) -> list[str]:
    notes, exact = [], accuracy.from_closed_form(result)
    if exact.measured:
        total = _points(exact.worst)
        notes.append(f"The optimum is known in closed form. No weight is more than {total} off.")
    if result.best:
        notes.append("This page shows the weights after improvement, from /improved/decoded.")
    if "costs" in result:
        notes.append("Trading costs enter today's decision only; the simulated future has none.")
    return notes


def _remedy(result: Result) -> list[str]:
    """The engine chose it from the causes of the flags."""
    sets = result.attrs.get("remedy", "").split()
    words = " ".join(f"--set {change}" for change in sets)
    return (
        [f"What to do: run the job again (with a new -o, or --force) and add {words}"]
        if sets
        else []
    )


def judge(result: Result, sizes: dict[str, Size]) -> Section:
    """Of a result with decisions. The errors take the market's parameters as true."""
    head, doubt = fault(result), _doubt(result, sizes)
    if head is None:
        title = "These weights can be trusted, given the market's parameters"
        head = Section(title, result.problems, "good")
        if doubt:
            head = Section(f"Use with care: {doubt}", result.problems, "caution")
    elif doubt:
        head = Section(head.title, [*head.blocks, f"Also, {doubt}."], head.tone)
    return Section(head.title, [*head.blocks, *_remedy(result)], head.tone)


def errors(result: Result, sizes: dict[str, Size]) -> Section:
    codes = result.status()
    passed = (
        f"The job has {count(len(codes), 'state')}, and {np.count_nonzero(codes == 0):,} passed "
        "every check."
    )
    blocks = [passed, _largest(result, sizes), *_notes(result)]
    return Section("Errors at the job's states", [*blocks, _error_table(result, sizes)])


def without_decisions(result: Result) -> Section:
    if "states" in result:
        title = "Adjoints only: there are no weights yet"
        advice = "costate decode turns these adjoints into weights, with their errors."
    else:
        title = "A policy only: its error is not measured"
        advice = "Give this file as policy.file to costate run, which decodes and improves it."
    head = fault(result) or Section(title, [*result.problems, advice], "caution")
    return Section(head.title, [*head.blocks, *_remedy(result)], head.tone)
