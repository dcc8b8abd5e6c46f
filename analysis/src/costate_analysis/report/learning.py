"""Training, improvement and evaluation."""

import numpy as np
import pandas as pd

from ..accuracy import distance
from ..result import Result
from . import plots
from .page import Block, Plot, Section, Table
from .words import MISSING, count, small, with_error

_LOSSES = {
    "portfolio": "The loss is the log of the factor on wealth that the actor would need to match a "
    "myopic investor in a market that stands still. Lower is better, and it may be negative.",
    "critic": "The loss is the mean squared distance of the paths' adjoints from the critic's, in "
    "its own units. It levels off at the noise of the paths.",
    "diffusion": "The loss is that of the control's regression. It levels off at the variance "
    "of its targets, not at zero.",
}
_POLICIES = {
    "best": "Best",
    "actor": "Actor",
    "improved": "Improved",
    "myopic": "Myopic",
    "closed_form": "Closed form",
}


def training(result: Result) -> Section | None:
    loss = result.read("training/loss") if "training/loss" in result else np.empty(0)
    if not np.isfinite(loss).any():
        return None
    window, step = max(3, len(loss) // 25), max(1, len(loss) // 2000)
    epochs = np.arange(1, len(loss) + 1)[::step]
    smooth = pd.Series(loss).rolling(window, min_periods=1, center=True).mean().to_numpy()
    figure, (axes,) = plots.panels(height=2.6)
    axes.plot(epochs, loss[::step], color="#a9cbe3", linewidth=0.8, label="One epoch")
    axes.plot(epochs, smooth[::step], color=plots.BLUE, label=f"Mean of {window:,}")
    axes.set(xlabel="Epoch", ylabel="Loss")
    learner = "critic" if "critic" in result and "actor" not in result else result.kind
    if learner != "portfolio" and np.nanmin(loss) > 0:
        plots.log_axis(axes, "y")
    plots.whole_ticks(axes)
    plots.legend(axes)
    missing = np.count_nonzero(~np.isfinite(loss))
    caption = f"The loss over {count(len(loss), 'epoch')}"
    caption += f", of which {missing:,} were skipped or not reached." if missing else "."
    return Section("Training", [_LOSSES[learner], Plot("training", figure, caption)])


def improvement(result: Result) -> Section | None:
    group = "improved" if result.best else "critic"
    if f"{group}/rounds/kept" not in result:
        return None
    columns = [result.read(f"{group}/rounds/{n}") for n in ("moved", "gain", "gain_se", "kept")]
    rows = [
        [str(i), small(moved), with_error(1e4 * gain, 1e4 * error), "yes" if kept else "no"]
        for i, (moved, gain, error, kept) in enumerate(zip(*columns, strict=True), 1)
        if not np.isnan(kept)
    ]
    settled = "settled" if result.attributes(group)["settled"] else "had not settled"
    text = f"After {count(len(rows) + 1, 'round')} of training the decision {settled}."
    if result.best:
        first = distance(result, "decoded/weights", "improved/decoded/weights")
        text += (
            f" The chosen policy's decision, in /decoded, is typically {small(first.typical)} of "
            f"wealth from the improved one (at worst {small(first.worst)})."
        )
    head = ["Further round", "Weights moved by", "Gain in yearly return (bp)", "Kept"]
    table: list[Block] = [Table(head, rows, "± one standard error.")] if rows else []
    return Section("Improvement", [text, *table])


def _evaluation_row(result: Result, policy: str) -> list[str]:
    scores = result.group("evaluation").sel(policy=policy, policy_2="myopic")

    def cell(name: str, scale: float, unit: str = "") -> str:
        error = float(scores[f"{name}_se"])
        if np.isinf(error):
            return "unknown: heavy tails"
        return with_error(scale * float(scores[name]), scale * error, unit)

    gain = MISSING if policy == "myopic" else cell("return_gain", 1e4)
    return [_POLICIES[policy], cell("utility", 1), cell("return", 100, "%"), gain]


def evaluation(result: Result) -> Section | None:
    if "evaluation" not in result or np.isnan(result.read("evaluation/utility")).all():
        return None
    settings = result.job["evaluate"]
    text = (
        f"Each policy was simulated on the same {int(settings['paths']):,} paths, from wealth "
        f"{settings['wealth']} over the whole horizon. The certain return is the riskless yearly "
        "rate that would give the same expected utility."
    )
    head = ["Policy", "Expected utility", "Certain return", "Gain over myopic (bp a year)"]
    rows = [_evaluation_row(result, policy) for policy in result.names("evaluation/policy")]
    causes = "sampling and the time step" if "evaluation/heavy_tails" in result else "sampling"
    caption = f"± one standard error, of {causes}. The paths are shared."
    blocks: list[Block] = [text, Table(head, rows, caption)]
    return Section("Evaluation", blocks)
