"""`result.policy` against the result's own rows, for each kind of policy."""

import numpy as np
import pandas as pd
import pytest
from costate_analysis import JobError, Policy, ResultWarning, solve, state_frame

MARKET = {"generate": {"kind": "lko", "assets": 4, "factors": 2}}
INVESTOR = {"risk_aversion": 4, "horizon": 1.5}
EXACT = {
    "market": MARKET,
    "investor": INVESTOR,
    "states": {"count": 140},
    "tolerance": 0.01,
    "certificate": False,
    "outcomes": False,
}
CRITIC = {
    **EXACT,
    "investor": {**INVESTOR, "consumption": {"max_rate": 0.7}},
    "constraints": {"long_only": True, "max_total": 1},
    "policy": {"train": {"epochs": 100}},
    "improve": False,
}
ACTOR = {
    **CRITIC,
    "policy": {"train": {"epochs": 10, "batch": 64, "hidden": [8], "wealth_input": True}},
    "harvest": {"paths": 128, "steps": 4},
}
WAGE = pd.Series([0.2, 0.3, 0.1], [0, 1, 1.5])
FORMULAS = {
    **CRITIC,
    "define": {"wage": WAGE},
    "market": {"generate": {"kind": "lko", "assets": 2}},
    "investor": {**CRITIC["investor"], "income": "wage", "floor": "0.1 + t / 20"},
    "states": pd.DataFrame(
        {
            "wealth": np.linspace(0.8, 3, 21),
            "horizon": np.repeat([1.5, 0.3, 0.7], [18, 1, 2]),
            "factor_1": np.linspace(-0.1, 0.1, 21),
        }
    ),
}
FREE_FORMULAS = {**FORMULAS, "constraints": None}
JOBS = {
    "exact": EXACT,
    "critic": CRITIC,
    "actor": ACTOR,
    "formulas": FORMULAS,
    "free_formulas": FREE_FORMULAS,
}

pytestmark = pytest.mark.filterwarnings("ignore::costate_analysis.ResultWarning")


@pytest.fixture(scope="module", params=JOBS)
def result(request):
    return solve(JOBS[request.param])


def test_a_batch_acts_as_the_harvest_did_one_state_at_a_time(result):
    states = state_frame(result).iloc[:, ::-1]
    np.testing.assert_array_equal(result.policy.act(states), result.read("reference/weights"))
    rates = result.read("reference/consumption_rate")
    np.testing.assert_array_equal(result.policy.consume(states), rates)


def test_decisions_have_the_results_bits(result):
    rows = slice(9)
    states = state_frame(result, rows).set_axis(list("abcdefghi"))
    found = result.policy.explain(states)
    assert found.status.equals(states["status"].astype(object))
    assert result.policy.decide(states).equals(found.weights)
    for name in ("weights", "weights_se", "weights_error", "consumption_rate", "consumption_error"):
        np.testing.assert_array_equal(getattr(found, name), result.read(f"decoded/{name}", rows))
    np.testing.assert_array_equal(found.lambda_, result.read("adjoints/lambda", rows))
    for ours, name in [(found.p, "P"), (found.p_se, "P_se"), (found.zeta, "zeta")]:
        np.testing.assert_array_equal(ours, result.read(f"adjoints/{name}", rows)[:, 0])


def test_today_is_todays_even_if_no_state_is(result):
    policy = result.policy
    assert policy.today["wealth"] == 1 and policy.today["horizon"] == 1.5
    assert result.today.to_numpy() == pytest.approx(policy.decide().iloc[0].to_numpy(), abs=0.02)


@pytest.fixture(scope="module")
def policy():
    return Policy.from_job(EXACT)


def test_a_job_in_memory_gives_the_results_policy(policy):
    states = {"horizon": [0.5, 1], "factor_2": 0.1}
    assert policy.act(states).equals(solve(EXACT, {"states.count": 1}).policy.act(states))
    with pytest.raises(JobError, match=r"^investor\.horizon: ") as caught:
        Policy.from_job(EXACT, {"investor.horizon": 0})
    assert caught.value.key == "investor.horizon"


def test_states_in_an_array_follow_the_variables_order(policy):
    states = np.array([[2, 0.5, 0.1, -0.1], [1, 1.5, 0, 0.2]])
    result = solve(EXACT, {"states": states})
    np.testing.assert_array_equal(state_frame(result)[policy.today.index], states)
    np.testing.assert_array_equal(policy.act(states), result.read("reference/weights"))


def test_states_in_an_index_and_no_states(policy):
    grid = pd.MultiIndex.from_product([[0.5, 1], [-0.1, 0.1]], names=["horizon", "factor_1"])
    weights = policy.act(pd.DataFrame(index=grid))
    assert weights.equals(policy.act(grid.to_frame())) and len(weights.drop_duplicates()) == 4
    assert policy.act(grid.to_frame()[:0]).shape == policy.decide(grid.to_frame()[:0]).shape


@pytest.mark.parametrize(
    ("states", "words"),
    [
        (pd.DataFrame({"horizon": [1, 9]}, ["now", "later"]), "state later: horizon must be"),
        ({"factor_1": [0] * 200 + [np.nan]}, "state 200: the factor factor_1 must be finite"),
        ({"horizon": 1, "welth": 2}, "no column wealth, yet have welth"),
        (pd.DataFrame(index=pd.Index([1], name="horizn")), "yet have horizn"),
        ({"horizon": pd.to_timedelta([1])}, "column horizon must hold numbers"),
        (np.ones((2, 3)), "needs the columns wealth, horizon, factor_1, factor_2"),
        ({"wealth": "much"}, "column wealth must hold numbers"),
    ],
)
def test_a_bad_state_is_named(policy, states, words):
    for ask in (policy.act, policy.decide):
        with pytest.raises(ValueError, match=words):
            ask(states)


def test_holdings_go_by_name():
    market = {"excess_return": {"a": 0.04, "b": 0.04}, "covariance": 0.04 * np.eye(2)}
    costs = {"proportional": 0.004, "holding_period": 1}
    policy = Policy.from_job({"market": market, "investor": INVESTOR, "costs": costs})
    states = pd.DataFrame({"wealth": [1, 2]}, ["x", "y"])
    held = pd.DataFrame({"b": [0.26, 0.9]}, ["y", "x"])
    low, high = 0.036 / 0.16, 0.044 / 0.16
    expected = np.array([[low, high], [low, 0.26]])
    assert policy.decide(states, held).to_numpy() == pytest.approx(expected, abs=1e-6)
    assert policy.decide(states, {"b": 0.26})["b"].tolist() == pytest.approx([0.26, 0.26])
    with pytest.raises(ValueError, match="have c, which is not an asset"):
        policy.decide(states, {"c": 1})


def test_a_flagged_state_warns_and_keeps_its_weights():
    policy = Policy.from_job(EXACT, {"harvest": {"max_paths": 128, "tolerance": 1e-12}})
    with pytest.warns(ResultWarning, match="2 of 2 states"):
        assert policy.decide({"wealth": [1, 2]}).notna().all(axis=None)
