"""How the decoders compare, and how much of what they read is noise."""

import numpy as np

from ..accuracy import uses_closed_form
from ..result import Result
from . import plots
from .page import Block, Plot, Section, Table
from .sample import Sample
from .words import MISSING, mean, number, percent, small

_ROUNDING = 1e-16
_LOSS = 1e-8  # of the curvature, as in the engine: a float32 actor oversteps its limits slightly


def _actions(sample: Sample) -> dict[str, str]:
    """Each action's name and group."""
    own = "Actor" if "actor" in sample.result else "Critic"
    actor = "Improved policy" if sample.prefix else own
    policy = "Closed form" if uses_closed_form(sample.result) and not sample.prefix else actor
    barrier, qp = ("decoded", "qp") if "qp" in sample else ("barrier", "decoded")
    groups = {policy: "reference", "Barrier": barrier, "QP": qp}
    return {name: group for name, group in groups.items() if group in sample}


def _decoder_rows(sample: Sample) -> list[list[str]]:
    actions = _actions(sample)
    optimum = sample[f"{actions['QP']}/weights"]
    return [
        [
            name,
            small(mean(sample[f"{group}/kkt_residual"])),
            small(mean(sample[f"{group}/hamiltonian_gap"])),
            small(mean(np.abs(sample[f"{group}/weights"] - optimum).max(axis=1))),
        ]
        for name, group in actions.items()
    ]


def decoders(sample: Sample) -> Section:
    actions = _actions(sample)
    figure, (axes,) = plots.panels(height=2.5)
    residuals = {name: sample[f"{group}/kkt_residual"] for name, group in actions.items()}
    plots.cumulative(axes, residuals, _ROUNDING)
    axes.set_xlabel("KKT residual (further left is better)")
    plots.legend(axes)
    text = (
        "The policy acts by itself, and a decoder maximises the Hamiltonian of that policy's "
        "adjoints. The KKT residual is zero at the maximum. It shows that the decision problem was "
        "solved, not that the adjoints are accurate."
    )
    if "Closed form" in actions:
        text += " The closed form is exact, so its residual measures the adjoints' own error."
    head = ["Action", "KKT residual", "Hamiltonian below the QP's", "Largest weight off the QP's"]
    blocks: list[Block] = [
        text,
        Plot("decoders", figure, f"Residuals under {_ROUNDING:g} are drawn at that value."),
        Table(head, _decoder_rows(sample), f"Means over {sample.phrase}."),
    ]
    first, *others = actions
    return Section(" against ".join([first, *(n.replace("Bar", "bar") for n in others)]), blocks)


def signal_to_noise(result: Result) -> Section | None:
    sample, title = Sample(result, ""), "Zeta's signal to noise"
    if not sample.size or result.job["harvest"]["estimator"] == "tilted":
        return None
    ratios, effect = sample["adjoints/zeta_signal_to_noise"], sample["decoded/shift_effect"]
    known = ratios[np.isfinite(ratios) & (ratios > 0)]
    if not known.size:
        return Section(title, ["Zeta has no sampling noise in this run, so there is no ratio."])
    figure, (axes,) = plots.panels(height=2.4)
    plots.cumulative(axes, {"Zeta": known}, _ROUNDING)
    axes.axvline(1, color=plots.GREY, linestyle="--", label="Noise alone")
    axes.set_xlim(min(0.5, 0.8 * known.min()), max(2, 1.25 * known.max()))
    plots.log_axis(axes, "x")
    axes.set_xlabel("Size of zeta over the size of its standard error")
    plots.legend(axes)
    whose = "Before improvement, the" if result.best else "The"
    text = (
        f"{whose} median ratio is {number(float(np.median(known)))}, and it exceeds 2 in "
        f"{percent(mean(known > 2), 0)} of states. Near 1, zeta cannot be told from zero."
    )
    if not np.isnan(effect).all():
        text += f" It moves a weight by at most {small(np.nanmax(effect))} of wealth."
    return Section(title, [text, Plot("zeta", figure, f"Over {sample.phrase}.")])


def _holdout_row(sample: Sample, name: str, group: str) -> list[str]:
    fitted, held = sample[f"{group}/hamiltonian_gain"], sample[f"{group}/holdout_gain"]
    losing = mean(held < -_LOSS * sample["decoded/curvature"])
    kept = percent(mean(held) / mean(fitted), 0) if mean(fitted) > 0 else MISSING
    return [name, small(mean(fitted)), small(mean(held)), kept, percent(losing, 1)]


def holdout(sample: Sample) -> Section | None:
    if "decoded/holdout_gain" not in sample:
        return None
    figure, (axes,) = plots.panels(height=2.8)
    scale = sample["decoded/curvature"]
    fitted, held = (sample[f"decoded/{n}_gain"] / scale for n in ("hamiltonian", "holdout"))
    axes.plot(fitted, held, "o", markersize=3, color=plots.BLUE, alpha=0.7, label="A state")
    ends = [min(0, fitted.min()), fitted.max()]
    axes.plot(ends, ends, "--", color=plots.GREY, label="All of the gain kept")
    axes.set(xlabel="Gain on the paths that were decoded", ylabel="Gain on fresh paths")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(plots.SELF_CONTAINED)
    plots.legend(axes)
    text = (
        "The QP always seems to beat the policy on the paths that it was fitted to. The gain is "
        "real if it survives on independent paths. Near the optimum, both gains are tiny."
    )
    rows = [_holdout_row(sample, *action) for action in list(_actions(sample).items())[1:]]
    head = ["Decoder", "Fitted gain", "Holdout gain", "Kept", "States that lose on holdout"]
    caption = "Gains in the Hamiltonian over the policy's action, divided by the state's curvature."
    table = Table(head, rows, f"Means over {sample.phrase}, in the Hamiltonian's units.")
    return Section("Holdout", [text, Plot("holdout", figure, caption), table])
