"""The bound on the optimum, and the deployed policy, against values found without paths."""

import h5py
import numpy as np
import pytest
import yaml
from oracles import THREE_ASSETS, dataset_bytes, run, write_actor
from support import BUILD, costate, launch
from values import DIVIDEND, LONG_ONLY, linear_policy_rate, rate_by_grid

SMALL = {"states": {"count": 1, "horizon": 0.5}, "outcomes": False}
LIMITED = {
    **DIVIDEND,
    **SMALL,
    "investor": {"risk_aversion": 5, "horizon": 12},
    "constraints": LONG_ONLY,
}
EXPERIMENT = {"harvest": {"steps": 4, "paths": 64}}
SPENDING = {"discount": 0.04, "bequest": 30, "consumption": {"min_rate": 0.06, "max_rate": 0.2}}


def check_bounds(certificate, optimum, truths):
    """Lower <= optimum <= upper, and each policy's return is its own."""
    assert certificate.attrs["withheld"] == b""
    assert certificate["upper_return"][()] + 3 * certificate["upper_return_se"][()] >= optimum
    assert (certificate["return"] - 3 * certificate["return_se"][:] <= optimum).all()
    assert (certificate["utility"][:] <= certificate["upper"][()]).all()
    assert certificate["gap"][0] == certificate["gap"][:].min() >= 0
    for name, truth in truths.items():
        row = list(certificate["policy"].asstr()).index(name)
        assert abs(certificate["return"][row] - truth) <= 3 * certificate["return_se"][row]
        assert certificate["gap"][row] + 3 * certificate["gap_se"][row] >= optimum - truth


def acted(path, factor):
    """The weight of costate_act, ten years from the horizon."""
    kind = "result" if path.suffix == ".h5" else "job"
    done = launch(BUILD / "tests" / "api_ask", kind, path, input=f"0 1 10 {factor}\n")
    return float(done.stdout.split()[-2])


@pytest.mark.parametrize(("gamma", "spends"), [(5, False), (0.6, False), (0.6, True), (3, True)])
def test_the_bound_is_true_and_tight_under_limits(tmp_path, gamma, spends):
    investor = {"risk_aversion": gamma, "horizon": 12} | (SPENDING if spends else {})
    job = {**LIMITED, "investor": investor}
    certificate, optimum = run(tmp_path, job, command="train")["certificate"], rate_by_grid(job)
    check_bounds(certificate, optimum, {} if spends else {"myopic": rate_by_grid(job, False)})
    assert certificate["gap"][0] < 1e-5
    discrete, error = (certificate.attrs[f"discrete_upper_return{end}"] for end in ("", "_se"))
    assert abs(discrete - optimum) < 4 * error + 3e-5 < 3e-4


def test_a_bad_actor_learns_what_it_leaves_and_the_closed_form_is_deployed(tmp_path):
    write_actor(tmp_path / "a.h5", [(np.zeros((1, 3)), np.array([0.2]))], "identity", horizon=12)
    job = {**LIMITED, **EXPERIMENT, "constraints": {}, "policy": {"file": "a.h5"}}
    assert "certificate" not in run(tmp_path, job)
    certificate = run(tmp_path, job, certificate=True)["certificate"]
    optimum, actor = linear_policy_rate(job, True), rate_by_grid(job, weight=0.2)
    check_bounds(certificate, optimum, {"actor": actor, "myopic": linear_policy_rate(job, False)})
    assert certificate["gap"][2] == pytest.approx(optimum - actor, rel=0.03)
    assert certificate.attrs["deployed"] == b"closed_form"
    again = run(tmp_path, job, name="again", policy={"file": "out.h5"})
    run(tmp_path, job, name="exact", policy={})
    paths = [tmp_path / name for name in ("out.h5", "out.yaml", "again.h5", "exact.h5")]
    assert len({acted(path, 0.01) for path in paths}) == 1
    assert "actor" not in again
    limited = ("-o", tmp_path / "limited.h5", "--set", "constraints.long_only=true")
    assert "has none" in costate("run", tmp_path / "again.yaml", *limited, status=2).stderr


def test_a_spoilt_critic_keeps_the_bound_and_gives_way_to_the_myopic_policy(tmp_path):
    train = {"epochs": 1, "learning_rate": 2}
    investor = {"risk_aversion": 1.3, "horizon": 12}
    job = {**LIMITED, "investor": investor, "policy": {"train": train}, "improve": False}
    certificate = run(tmp_path, job, status=(0, 3))["certificate"]
    myopic = rate_by_grid(job, False)
    check_bounds(certificate, rate_by_grid(job), {"best": myopic, "myopic": myopic})
    assert certificate.attrs["deployed"] == b"myopic"
    assert certificate.attrs["critic_gap"] > certificate["gap"][0]
    costate("decode", tmp_path / "out.h5", "-o", tmp_path / "decoded.h5", status=(0, 3))
    run(tmp_path, {**job, **EXPERIMENT}, name="again", policy={"file": "decoded.h5"}, status=(0, 3))
    for name in ("out.h5", "out.yaml", "decoded.h5", "again.h5"):
        assert acted(tmp_path / name, -0.03) == pytest.approx(0.02 / (1.3 * 0.0256), rel=1e-9)


def test_heavy_tails_withhold_the_certificate(tmp_path):
    train = {"epochs": 1, "learning_rate": 1e-6}
    job = {**LIMITED, "investor": {"risk_aversion": 20, "horizon": 50}, "improve": False}
    budget = {"paths": 256, "max_steps": 64}
    certificate = run(tmp_path, job, command="train", policy={"train": train}, certificate=budget)
    assert b"tails are heavy" in certificate["certificate"].attrs["withheld"]
    assert np.isnan([certificate["certificate/upper"][()], *certificate["certificate/gap"]]).all()
    assert "withheld, as its tails are heavy" in costate("show", tmp_path / "out.h5").stdout


@pytest.mark.parametrize("gamma", [0.5, 1, 4])
def test_mertons_optimum_is_the_bound(tmp_path, gamma):
    investor = {**THREE_ASSETS["investor"], "risk_aversion": gamma}
    result = run(tmp_path, THREE_ASSETS, investor=investor)
    market, weights = THREE_ASSETS["market"], result["decoded/weights"][0]
    risk = weights @ market["covariance"] @ weights
    optimum = market["rate"] + weights @ market["excess_return"] - gamma * risk / 2
    check_bounds(result["certificate"], optimum, {"best": optimum})
    assert result["certificate/gap"][0] < 1e-6


def test_a_cap_on_gross_weight_is_priced(tmp_path):
    """The premium is never negative in practice, so the cap is a limit of 1 on the weight."""
    job = {**LIMITED, "market": {**DIVIDEND["market"], "excess_return": [0.2]}}
    result = run(tmp_path, job, command="train", constraints={"max_gross": 1})
    check_bounds(result["certificate"], rate_by_grid(job), {})
    assert result["certificate/gap"][0] < 1e-5


def test_ranks_give_the_same_bits_and_a_harvest_pays_for_neither_stage(tmp_path):
    job = {**LIMITED, "policy": {"train": {"epochs": 60}}, "improve": False, "outcomes": True}
    alone, shared = (run(tmp_path, job, command="train", ranks=ranks) for ranks in (0, 3))
    assert {"certificate/gap", "outcomes/wealth"} <= set(dataset_bytes(alone))
    assert dataset_bytes(alone) == dataset_bytes(shared)
    (tmp_path / "job.yaml").write_text(yaml.safe_dump(THREE_ASSETS))
    costate("harvest", tmp_path / "job.yaml", "-o", tmp_path / "harvest.h5")
    assert not {"certificate", "outcomes"} & set(h5py.File(tmp_path / "harvest.h5"))
