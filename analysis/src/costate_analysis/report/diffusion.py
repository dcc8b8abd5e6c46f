"""The sections on a diffusion result."""

import numpy as np

from .. import status
from ..lazy import Array
from ..result import Result
from . import learning, plots, scenarios
from .page import Block, Plot, Section, Table, Tone
from .sample import thin
from .verdict import fault
from .words import count, number, percent, small, with_error

MOST_MODES, MOST_COORDINATES, MOST_SAMPLES, MOST_POINTS = 20, 3, 100_000, 500
_BINS = 50


def _is_weighted(result: Result) -> bool:
    return bool(result.attributes("samples")["kind"] == "weighted")


def _has_samples(result: Result) -> bool:
    return bool(result.attributes("samples").get("status", status.PENDING) != status.PENDING)


def _distance(result: Result) -> str:
    samples = result.attributes("samples")
    variation = samples["weighted_total_variation" if _is_weighted(result) else "total_variation"]
    miss = number(samples["mean_error"], 2)
    text = f"Their mean is within {miss} posterior standard deviations of the exact one"
    if len(result.read("posterior/weights")) > 1:
        text += f", and their mode weights within a total variation of {number(variation, 2)}"
    if "variance_ratio" in samples:
        text += (
            f"; their variance is at worst {number(samples['variance_ratio'])} times the exact one"
        )
    return f"{text}, sampling error included."


def _known(result: Result) -> str:
    samples = result.attributes("samples")
    return (
        f"There is no exact posterior to check them against. Their {samples['paths']:,} weights "
        f"are worth {samples['effective_size']:,.0f} equal ones, and give a log evidence of "
        f"{with_error(samples['log_evidence'], samples['log_evidence_se'])}."
    )


def judge(result: Result) -> Section:
    head, samples = fault(result), result.attributes("samples")
    if not _has_samples(result):
        title = "No samples were drawn, so the posterior was not checked"
        return head or Section(title, result.problems, "caution")
    exact = "posterior" in result
    blocks = [samples["description"], (_distance if exact else _known)(result), *result.problems]
    if samples["status"]:
        return Section(f"Do not use as it stands: {samples['verdict']}", blocks, "bad")
    if head:
        return Section(head.title, blocks, head.tone)
    if not exact:
        return Section("Approximate samples, with no exact answer to check", blocks, "caution")
    tone: Tone = "good" if samples["kind"] == "exact" and not result.problems else "caution"
    return Section(
        f"The {samples['kind']} samples pass the check against the posterior", blocks, tone
    )


def _modes(result: Result) -> Plot:
    exact = result.read("posterior/weights")
    shown = np.sort(np.argsort(-exact, kind="stable")[:MOST_MODES])
    bars = {
        "Exact posterior": exact,
        "Samples": result.read("samples/mode_weights"),
        "Samples, weighted": result.read("samples/weighted_mode_weights"),
    }
    figure, (axes,) = plots.panels(height=2.5)
    for place, (name, weights) in enumerate(bars.items()):
        left = np.arange(len(shown)) + 0.27 * (place - 1)
        colour = (plots.GREY, plots.BLUE, plots.ORANGE)[place]
        axes.bar(left, 100 * weights[shown], 0.25, color=colour, label=name)
    axes.set_xticks(range(len(shown)), [str(component) for component in shown])
    axes.set(xlabel="Component of the mixture", ylabel="Weight (%)")
    axes.grid(False, axis="x")
    plots.legend(axes)
    return Plot("modes", figure, f"The weights of {len(shown)} of {count(len(exact), 'mode')}.")


def _exact_density(result: Result, coordinate: int, x: Array) -> Array:
    variance = result.read("posterior/covariance")[coordinate, coordinate]
    gaps = x[:, None] - result.read("posterior/means")[:, coordinate]
    bells = np.exp(-(gaps**2) / (2 * variance)) / np.sqrt(2 * np.pi * variance)
    return np.asarray(bells @ result.read("posterior/weights"))


def _marginals(result: Result) -> Plot | None:
    rows = slice(MOST_SAMPLES)
    x = result["samples/x"][rows, :MOST_COORDINATES].values
    log_weight = result.read("samples/log_weight", rows)
    alive = np.isfinite(log_weight)
    if not alive.any():
        return None
    weights = np.exp(log_weight[alive] - log_weight[alive].max()) if _is_weighted(result) else None
    names = result.names("samples/coordinate")
    mean, spread = result.read("posterior/mean"), np.sqrt(result.read("posterior/variance"))
    figure, grid = plots.panels(x.shape[1], 2.6)
    for i, axes in enumerate(grid):
        low, high = np.quantile(x[alive, i], [0.001, 0.999])
        ends = min(low, mean[i] - 3 * spread[i]), max(high, mean[i] + 3 * spread[i])
        heights, edges = np.histogram(x[alive, i], _BINS, ends, density=True, weights=weights)
        axes.stairs(heights, edges, fill=True, color="#a9cbe3", label="Samples")
        fine = np.linspace(ends[0], ends[1], 400)
        axes.plot(fine, _exact_density(result, i, fine), color="black", linewidth=1, label="Exact")
        axes.set_xlabel(plots.label(names[i]))
    grid[0].set_ylabel("Density")
    plots.legend(grid[-1])
    kind = "weighted samples" if _is_weighted(result) else "samples"
    caption = f"{alive.sum():,} {kind}, along {len(grid)} of {count(len(names), 'coordinate')}."
    return Plot("marginals", figure, caption)


def _evidence(result: Result) -> Table:
    samples = result.attributes("samples")
    size = samples["effective_size"]
    rows = [
        [
            "Log evidence, estimated",
            with_error(samples["log_evidence"], samples["log_evidence_se"]),
        ],
        ["Its lower bound (ELBO)", with_error(samples["elbo"], samples["elbo_se"])],
        ["Effective sample size", f"{number(size)} ({percent(size / samples['paths'], 1)})"],
        ["Failed paths", f"{samples['failed']:,} of {samples['paths']:,}"],
    ]
    if exact := result.attributes("posterior"):
        rows.insert(0, ["Log evidence, exact", number(exact["log_evidence"], 6)])
    caption = (
        "± one standard error. A large effective size does not show that every mode was found."
    )
    return Table(["From the weights", "Value"], rows, caption)


def _samples(result: Result) -> Section | None:
    if not _has_samples(result):
        return None
    if "posterior" not in result:
        return Section("Scenarios", [*scenarios.scenarios(result), _evidence(result)])
    modes = _modes(result) if len(result.read("posterior/weights")) > 1 else None
    blocks: list[Block | None] = [_marginals(result), modes, _evidence(result)]
    return Section("Samples against the exact posterior", list(filter(None, blocks)))


def _controls(result: Result) -> Section | None:
    rows = thin(np.flatnonzero(status.is_usable(result.kind, result.status())), MOST_POINTS)
    if not rows.size:
        return None
    names = (
        "decoded/control",
        "decoded/control_se",
        "reference/control",
        "reference/exact_control",
    )
    decoded, error, own, exact = (result.read(name, rows).ravel() for name in names)
    whose, other = ("exact", exact) if np.isfinite(exact).all() else ("policy's own", own)
    points = thin(np.arange(len(decoded)), MOST_POINTS)
    figure, (axes,) = plots.panels(height=2.8)
    gap = decoded - other
    axes.errorbar(other[points], gap[points], 2 * error[points], fmt="o", color=plots.BLUE, ms=3)
    axes.axhline(0, color=plots.GREY, linewidth=0.8)
    axes.set(xlabel=f"The {whose} control", ylabel=f"Decoded less {whose}")
    text = (
        f"At {count(len(rows), 'query state')}, the decoded control differs from the {whose} "
        f"control by {small(np.sqrt(np.mean(gap**2)))} (root mean square), against a standard "
        f"error of {small(np.sqrt(np.mean(error**2)))}. Any excess comes from the time step or "
        "the policy."
    )
    caption = "A mark is one coordinate of one state, with a bar of two standard errors."
    return Section("Decoded control", [text, Plot("control", figure, caption)])


def sections(result: Result) -> list[Section | None]:
    return [
        _samples(result),
        scenarios.prior_fit(result),
        _controls(result),
        learning.training(result),
    ]
