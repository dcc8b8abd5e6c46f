"""Which sections a result gets."""

from collections.abc import Callable

from matplotlib.figure import Figure

from .. import accuracy
from ..result import Result
from . import (
    allocation,
    backtest,
    certificate,
    checks,
    diffusion,
    lead,
    learning,
    market,
    outcomes,
    plots,
    policy,
    run,
    scatter,
    verdict,
)
from .page import Plot, Section
from .sample import Sample
from .today import Today

_METHOD = Section(
    "How it was solved",
    [
        "The rest of this page is for those who study the method. A state is a wealth, a time to "
        "go, and a value for each factor. From each, Costate simulates a policy to estimate the "
        "adjoints: how expected utility responds to wealth and to the factors. A decoder then "
        "finds the weights that maximise the Hamiltonian, which is the rate of gain that those "
        "adjoints imply; the exact decoder is a quadratic programme (QP). A critic is a network "
        "that learns the adjoints, and an actor is one that gives the weights itself."
    ],
)


def judge(result: Result) -> tuple[Section, dict[str, accuracy.Size]]:
    """The verdict on a result of any kind, and the errors of its weights if it has any."""
    if result.kind == "backtest":
        return backtest.judge(result), {}
    if result.kind == "diffusion":
        return diffusion.judge(result), {}
    if not verdict.has_decisions(result):
        return verdict.without_decisions(result), {}
    sizes = accuracy.measure(result)
    return verdict.judge(result, sizes), sizes


def opening(result: Result, head: Section | None = None) -> Section:
    """The verdict, and under it a portfolio's answer."""
    head = head or judge(result)[0]
    if result.kind != "portfolio" or not verdict.has_decisions(result):
        return head
    return Section(head.title, [*head.blocks, *lead.answer(result)], head.tone)


def _policy(result: Result) -> Section | None:
    today = Today(result)
    return policy.policy(today) if policy.has_lines(today) else scatter.by_state(Sample(result))


def _allocation(result: Result) -> Section | None:
    return allocation.allocation(Today(result))


def _over_time(result: Result) -> list[Section | None]:
    """Weights that never move are not worth a figure."""
    if not outcomes.weights_stand_still(result) or "costs" in result:
        return [outcomes.outcomes(result), _policy(result)]
    today = Today(result)
    spending = today.consumes and policy.has_lines(today)
    return [
        outcomes.outcomes(result, glides=False),
        Section("The policy", [policy.consumption_plot(today)]) if spending else None,
    ]


def _portfolio(result: Result, sizes: dict[str, accuracy.Size]) -> list[Section | None]:
    if not verdict.has_decisions(result):
        return [
            checks.signal_to_noise(result),
            learning.training(result),
            certificate.certificate(result),
        ]
    sample = Sample(result)
    return [
        *_over_time(result),
        _allocation(result),
        market.calibration(result),
        certificate.certificate(result),
        learning.evaluation(result),
        _METHOD,
        verdict.errors(result, sizes),
        checks.decoders(sample),
        checks.signal_to_noise(result),
        checks.holdout(sample),
        learning.training(result),
        learning.improvement(result),
    ]


def _others(result: Result) -> list[Section | None]:
    return backtest.sections(result) if result.kind == "backtest" else diffusion.sections(result)


def sections(result: Result) -> list[Section]:
    head, sizes = judge(result)
    body = _portfolio(result, sizes) if result.kind == "portfolio" else _others(result)
    found = [opening(result, head), *body, run.timing(result)]
    return [*filter(None, found), run.provenance(result)]


# The section that holds each of a portfolio's main figures.
_HOMES: dict[str, Callable[[Result], Section | None]] = {
    "allocation": _allocation,
    "glide_path": outcomes.outcomes,
    "outcomes": outcomes.outcomes,
    "policy": _policy,
    "consumption": _policy,
    "market_error": market.calibration,
    "training": learning.training,
}


def figure(result: Result, name: str) -> Figure | None:
    """The report's figure of that name, if this result has it."""
    with plots.house_style():
        if result.kind != "portfolio":
            found = _others(result)
        elif name == "training" or (name in _HOMES and verdict.has_decisions(result)):
            found = [_HOMES[name](result)]
        else:
            return None
    blocks = (block for section in found if section for block in section.blocks)
    return next((b.figure for b in blocks if isinstance(b, Plot) and b.name == name), None)
