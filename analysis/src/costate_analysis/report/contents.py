"""Which sections a result gets."""

from .. import accuracy
from ..result import Result
from . import (
    allocation,
    backtest,
    certificate,
    checks,
    diffusion,
    learning,
    market,
    outcomes,
    policy,
    run,
    verdict,
)
from .page import Section
from .sample import Sample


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


def _portfolio(result: Result) -> list[Section | None]:
    if not verdict.has_decisions(result):
        return [
            checks.signal_to_noise(result),
            learning.training(result),
            certificate.certificate(result),
        ]
    sample = Sample(result)
    return [
        allocation.allocation(sample),
        certificate.certificate(result),
        outcomes.outcomes(result),
        market.calibration(result),
        allocation.demand(sample),
        policy.policy(sample),
        checks.decoders(sample),
        checks.signal_to_noise(result),
        checks.holdout(sample),
        learning.training(result),
        learning.improvement(result),
        learning.evaluation(result),
    ]


def sections(result: Result) -> list[Section]:
    family = {
        "portfolio": _portfolio,
        "backtest": backtest.sections,
        "diffusion": diffusion.sections,
    }
    found = [judge(result)[0], *family[result.kind](result), run.timing(result)]
    return [*filter(None, found), run.provenance(result)]
