"""What `costate check` foresees, against the processor time of the run."""

import re
import resource

import pytest
from resuming import FINISHED, LIMITED, write_job
from support import ROOT, costate

PIVOTING = """\
market: {generate: {kind: affine, assets: 40, factors: 2}}
investor: {risk_aversion: 5, horizon: 3}
states: {count: 32}
"""


def figures(job, *sets):
    printed = costate("check", job, *(f"--set={setting}" for setting in sets)).stdout
    return {
        name: float(value)
        for name, value in re.findall(r"^# +([a-z ]+?):? +([\d.]+)", printed, re.MULTILINE)
    }


@pytest.mark.parametrize("name", ["pivoting", "stochastic_volatility"])
def test_the_time_is_foreseen_within_a_factor_of_three(tmp_path, name):
    job = ROOT / f"jobs/formulas/{name}.yaml"
    if name == "pivoting":
        job = write_job(tmp_path, PIVOTING + LIMITED)
    foreseen = figures(job)["time"]
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    costate("run", job, "-o", tmp_path / "out.h5", status=FINISHED)
    assert 1 / 3 < (sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before) / foreseen < 3


def test_more_work_that_can_be_shared_takes_more_ranks(tmp_path):
    job = write_job(tmp_path, PIVOTING + LIMITED)
    long = ["states.count=1", "policy.train.epochs=1e5"]
    assert figures(job, *long, "policy.train.ahead=1")["most ranks"] == 2
    assert 4 <= figures(job, *long)["most ranks"] <= 64
    assert figures(job, "states.count=1e6")["ranks"] >= 256
