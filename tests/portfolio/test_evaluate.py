"""Policies' simulated values and their stated errors, against values found without paths."""

import numpy as np
import pytest
from oracles import HEDGING, THREE_ASSETS, run, write_actor
from support import costate
from values import DIVIDEND, LONG_ONLY, linear_policy_rate, rate_by_grid

# The states of these jobs are not what is tested.
SMALL = {"states": {"count": 1, "horizon": 0.5}, "certificate": False, "outcomes": False}
FEW = {"paths": 4096}


def check_returns(evaluation, truths, largest_error):
    assert list(evaluation["policy"].asstr()) == list(truths)
    truth, errors = np.array(list(truths.values())), evaluation["return_se"][:]
    assert not evaluation["heavy_tails"][:].any()
    assert (errors < largest_error).all()
    assert (np.abs(evaluation["return"] - truth) <= 3 * errors).all()
    gains = np.subtract.outer(truth, truth)
    assert (np.abs(evaluation["return_gain"] - gains) <= 3 * evaluation["return_gain_se"][:]).all()


@pytest.mark.parametrize(("horizon", "steps"), [(10, 1), (40, 64)])
def test_errors_cover_riccatis_values_at_long_horizons(tmp_path, horizon, steps):
    job = {**DIVIDEND, **SMALL, "investor": {"risk_aversion": 10, "horizon": horizon}}
    evaluation = run(tmp_path, job, evaluate={**FEW, "steps": steps})["evaluation"]
    truths = {
        "myopic": linear_policy_rate(job, False),
        "closed_form": linear_policy_rate(job, True),
    }
    check_returns(evaluation, truths, 1e-4)
    utility = np.exp(-9 * horizon * truths["closed_form"]) / -9
    assert abs(evaluation["utility"][1] - utility) <= 3 * evaluation["utility_se"][1]
    assert 1 < evaluation.attrs["path_steps"] / (4096 * evaluation.attrs["steps"]) < 1.5


def test_the_myopic_policy_gets_its_own_tilt_under_limits(tmp_path):
    investor = {"risk_aversion": 10, "horizon": 35}
    job = {**DIVIDEND, **SMALL, "investor": investor, "constraints": LONG_ONLY}
    truths = {"best": rate_by_grid(job), "myopic": rate_by_grid(job, hedges=False)}
    check_returns(run(tmp_path, job, evaluate=FEW)["evaluation"], truths, 5e-5)


def test_heavy_tails_are_named_and_get_no_error(tmp_path):
    """The actor is short where the premium is high, so its utility is minus infinity."""
    layers = [(np.array([[0, -60.0, 0]]), np.zeros(1))]
    write_actor(tmp_path / "actor.h5", layers, "identity", horizon=30)
    harvest = {"steps": 4, "paths": 64}
    job = {**DIVIDEND, **SMALL, "policy": {"file": "actor.h5"}, "harvest": harvest}
    evaluation = run(tmp_path, job, evaluate=FEW, status=3)["evaluation"]
    assert list(evaluation["heavy_tails"]) == [1, 0, 0]
    assert list(np.isinf(evaluation["return_se"])) == [True, False, False]
    assert "its tails are heavy" in costate("show", "-v", tmp_path / "out.h5").stdout


def test_evaluation_starts_from_todays_state(tmp_path):
    market = {**HEDGING["market"], "factors": {**HEDGING["market"]["factors"], "initial": [0.6]}}
    job = {**SMALL, "market": market, "investor": {**HEDGING["investor"], "wealth": 7}}
    evaluation = run(tmp_path, job, evaluate=FEW)["evaluation"]
    truths = {
        "myopic": linear_policy_rate(job, False),
        "closed_form": linear_policy_rate(job, True),
    }
    check_returns(evaluation, truths, 1e-4)
    utility = np.exp(-2 * 1.5 * evaluation["return"][:]) / (-2 * 7**2)
    np.testing.assert_allclose(evaluation["utility"], utility, rtol=1e-12)
    assert evaluation["return_gain"][1, 0] > 5 * evaluation["return_gain_se"][1, 0] > 0


@pytest.mark.parametrize("gamma", [0.5, 1, 4])
def test_a_consumers_certain_return_is_the_mean_variance_rate(tmp_path, gamma):
    investor = {**THREE_ASSETS["investor"], "risk_aversion": gamma}
    result = run(tmp_path, THREE_ASSETS, investor=investor, evaluate={"paths": 64, "wealth": 7})
    market, weights = THREE_ASSETS["market"], result["decoded/weights"][0]
    risk = weights @ market["covariance"] @ weights
    wanted = market["rate"] + weights @ market["excess_return"] - gamma * risk / 2
    check_returns(result["evaluation"], {"myopic": wanted, "closed_form": wanted}, 1e-6)
