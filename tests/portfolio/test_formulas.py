"""Models written as formulas: against closed forms and the linear kernel, and their refusals."""

import copy

import h5py
import numpy as np
import pytest
import yaml
from diffusion_support import sit_briefly
from oracles import dataset_bytes, run
from scipy.integrate import quad, solve_ivp
from support import ROOT, costate

JOBS = ROOT / "jobs" / "formulas"
BRIEF = {"certificate": False, "outcomes": False}
QUICK = {"policy": {"train": {"epochs": 150}}, "improve": {"epochs": 100}}
ROUGH = {
    "policy": {"train": {"epochs": 10}},
    "improve": {"rounds": 1, "epochs": 5, "states": 2},
    "tolerance": 0.01,
}
STOCK = {"rate": 0.02, "excess_return": {"stocks": 0.05}, "covariance": [[0.0256]]}
SAVER = {"market": STOCK, "investor": {"risk_aversion": 3, "horizon": 10, "income": 1}}


def original(name):
    """With the assets listed, since a mapping that is written again loses its order."""
    job = yaml.safe_load((JOBS / f"{name}.yaml").read_text())
    job["market"]["assets"] = list(job["market"]["excess_return"])
    return job


def few(count, **ranges):
    return {"count": count, "today": True, **ranges}


def assert_close(result, weights, rates=None):
    """Every state is good, and its stated errors cover its true ones."""
    decoded = result["decoded"]
    assert not result["states/status"][()].any()
    error = np.abs(decoded["weights"][()] - np.reshape(weights, decoded["weights"].shape)).max(1)
    assert (error <= decoded["weights_error"][()] + 2e-5).all() and error.max() < 2e-3
    if rates is not None:
        error = np.abs(decoded["consumption_rate"][()] / rates - 1)
        assert (error <= decoded["consumption_error"][()] + 2e-5).all() and error.max() < 2e-3


def assert_certified(result, value):
    found = result["certificate"]
    assert found["utility"][0] - 3 * found["utility_se"][0] <= value
    assert value <= found["upper"][()] + 3 * found["upper_se"][()]
    assert 0 <= found["gap"][0] < 1e-4 and found["upper_se"][()] < 0.02 * abs(value)


def heston_solution(horizons, hedges=True):
    """V = X^p exp(a + b v) / p for the shipped job, by Riccati's equation: a, b and the weight."""
    gamma, p = 4, -3

    def slope(_, ab):
        b = ab[1]
        u = (2.5 - 0.18 * b * hedges) / gamma
        earned = p * u * (2.5 - 0.18 * b - gamma * u / 2)
        return p * 0.03 + 0.09 * b, earned - 3 * b + 0.045 * b * b

    a, b = solve_ivp(slope, (0, 3), [0, 0], dense_output=True, rtol=1e-10, atol=1e-12).sol(horizons)
    return a, b, (2.5 - 0.18 * b) / gamma


def test_stochastic_volatility_meets_riccati(tmp_path):
    result = run(tmp_path, original("stochastic_volatility"), states=few(4), **QUICK)
    a, b, weights = heston_solution(result["states/horizon"][()])
    assert_close(result, weights)
    variance = result["states/factors"][:, 0]
    values = np.exp(a + b * variance) / result["states/wealth"][()] ** 3 / -3
    assert_certified(result, values[0])
    myopic_a, myopic_b, _ = heston_solution(3, hedges=False)
    gain = (myopic_a - a[0] + (myopic_b - b[0]) * variance[0]) / (3 * 3)
    found, error = result["certificate/gain"][()], result["certificate/gain_se"][()]
    assert abs(found - gain) < 3 * error < gain / 2
    assert result["adjoints/lambda"][:, 1] == pytest.approx(values * b, rel=0.05)
    miss = np.abs(result["adjoints/P"][:, 1, 1] - values * b * b)
    assert (miss < 5 * result["adjoints/P_se"][:, 1, 1]).all()
    # Z = P sigma, so Z Z^T is P times the state's covariance times P.
    p, z, u = result["adjoints/P"][0], result["adjoints/Z"][0], result["reference/weights"][0, 0]
    covariance = variance[0] * np.array([[u * u, -0.18 * u], [-0.18 * u, 0.09]])
    assert z @ z.T == pytest.approx(p @ covariance @ p)
    assert result["outcomes/weights"][0, :, 0] == pytest.approx(u, abs=1e-5)


def test_a_bond_fund_that_spans_the_rate_hedges_it(tmp_path):
    job = original("stochastic_rate")
    result = run(tmp_path, job, states=few(4), **QUICK, **BRIEF)
    myopic = np.linalg.solve(job["market"]["covariance"], [0.045, 0.008]) / 4
    duration = -np.expm1(-0.1 * result["states/horizon"][()]) / 0.1
    assert_close(result, myopic + np.outer(0.75 * duration / 5, [0, 1]))


def test_a_floor_gives_mertons_rule_on_the_surplus(tmp_path):
    investor = {
        "horizon": 10,
        "wealth": 30,
        "income": -1,
        "floor": "50 - 40 * exp(-0.02 * (10 - t))",
        "terminal_utility": "-(wealth - 10)^(-2) / 2",
    }
    result = run(tmp_path, {"market": STOCK, "investor": investor}, states=few(4), **QUICK)
    wealth = result["states/wealth"][()]
    surplus = wealth - 50 + 40 * np.exp(-0.02 * result["states/horizon"][()])
    share = 0.05 / (3 * 0.0256)
    assert_close(result, share * surplus / wealth)
    assert_certified(result, -((surplus[0] * np.exp(10 * (0.02 + share * 0.025))) ** -2) / 2)
    median = 10 + surplus[0] * np.exp(10 * (0.02 + share * 0.05 - share**2 * 0.0128))
    assert result["outcomes/wealth"][-1, 2] == pytest.approx(median, rel=0.01)


def test_a_sure_salary_that_may_be_borrowed_against_is_worth_its_present_value(tmp_path):
    """Merton's rule on wealth plus the pay to come, over 60 years and across a retirement."""
    investor = {
        "risk_aversion": 4,
        "horizon": 60,
        "wealth": 40,
        "discount": 0.03,
        "income": "if(t < 40, 1, 0)",
        "floor": "-50 * (1 - exp(-0.02 * max(40 - t, 0)))",
        "consumption": {"max_rate": 5},
    }
    job = {"market": STOCK, "investor": investor}
    result = run(tmp_path, job, states=few(8, surplus=[40, 90]), outcomes=False)
    wealth, left = result["states/wealth"][()], result["states/horizon"][()]
    total = wealth + 50 * -np.expm1(-0.02 * np.maximum(left - 20, 0))
    share = 0.05 / (4 * 0.0256)
    rate = (0.03 + 3 * (0.02 + share * 0.025)) / 4
    annuity = 1 / rate + (1 - 1 / rate) * np.exp(-rate * left)
    assert_close(result, share * total / wealth, total / wealth / annuity)
    assert_certified(result, annuity[0] ** 4 * total[0] ** -3 / -3)


MORTAL = {
    "risk_aversion": 3,
    "horizon": 8,
    "discount": 0.03,
    "mortality": "if(t < 3, 0.02, 0.03 * t)",
    "bequest": 8,
    "bequest_at_death": 30,
    "consumption": {"max_rate": 2},
}
# A constant in the utility changes no decision, but sends the job through the twins.
THROUGH_TWINS = {"utility": "1 - consumption^(-2) / 2"}


def hazard(t):
    return 0.02 if t < 3 else 0.03 * t


def mortal_price(horizons):
    """V = -price / (2 X^2), by its equation."""
    growth = 0.02 + 0.05**2 / (6 * 0.0256)

    def slope(left, a):
        return 3 * a ** (2 / 3) + 30 * hazard(8 - left) - (0.03 + hazard(8 - left) + 2 * growth) * a

    solution = solve_ivp(slope, (0, 8), [8.0], dense_output=True, rtol=1e-10, max_step=0.02)
    return solution.sol(horizons)[0]


def test_the_twins_step_has_no_error_of_first_order(tmp_path):
    """A slip of half a step in when an estate is valued would cost 4e-3."""
    job = {"market": STOCK, "investor": {**MORTAL, **THROUGH_TWINS}}
    harvest = {"steps": 12, "paths": 4096, "extrapolate": False}
    result = run(tmp_path, job, states=few(1), harvest=harvest, **QUICK, **BRIEF)
    assert result["states/steps"][0] == 12
    assert result["adjoints/lambda"][0, 0] == pytest.approx(mortal_price(8), rel=1e-4)


@pytest.mark.parametrize("utility", [{}, THROUGH_TWINS])
def test_mortality_and_a_bequest_at_death_meet_their_equation(tmp_path, utility):
    job = {"market": STOCK, "investor": {**MORTAL, **utility}}
    result = run(tmp_path, job, states=few(3), **QUICK, outcomes=False)
    price = mortal_price(result["states/horizon"][()])
    assert_close(result, np.full(3, 0.05 / (3 * 0.0256)), price ** (-1 / 3))
    lifetime = quad(lambda t: np.exp(-0.03 * t - quad(hazard, 0, t, points=[3])[0]), 0, 8)[0]
    assert_certified(result, -price[0] / 2 + (lifetime if utility else 0))


@pytest.mark.parametrize("rate", [0.02, "if(t < 99, 0.02, 0)"])
def test_no_bequest_spends_an_annuity_up_to_the_cap(tmp_path, rate):
    investor = {"risk_aversion": 2, "horizon": 6, "bequest": 0, "consumption": {"max_rate": 1}}
    job = {"market": {**STOCK, "rate": rate}, "investor": investor}
    result = run(tmp_path, job, states=few(3), outcomes=False)
    growth = 0.02 + 0.05**2 / (4 * 0.0256)

    def slope(_, a):
        rate = min(max(a[0], 1e-12) ** -0.5, 1)
        return 1 / rate - (growth - rate) * a

    solution = solve_ivp(slope, (0, 6), [0.0], dense_output=True, rtol=1e-10, atol=1e-12)
    price = solution.sol(result["states/horizon"][()])[0]
    assert_close(result, np.full(3, 0.05 / (2 * 0.0256)), np.minimum(price**-0.5, 1))
    assert result["certificate/utility"][0] == pytest.approx(-price[0], rel=2e-3)


def test_a_scale_for_each_asset_under_limits_separates(tmp_path):
    """Independent assets with bounds of their own are two problems; one is solved alone."""
    alone = original("stochastic_volatility")
    alone["market"]["excess_return"] = {"stocks": 0.075}
    alone.update(constraints={"long_only": True, "max_weight": 0.8}, states=few(3, wealth=1))
    both = copy.deepcopy(alone)
    both["market"].update(
        assets=["stocks", "gold"],
        excess_return=[0.075, 0.02],
        covariance=[[1, 0], [0, 0.04]],
        volatility_scale={"stocks": "sqrt(variance)"},
    )
    both["market"]["factors"]["asset_covariance"] = [[-0.18], [0]]
    one, two = (run(tmp_path, job, **QUICK, **BRIEF)["decoded"] for job in (alone, both))
    assert two["weights"][:, 0] == pytest.approx(one["weights"][:, 0], abs=5e-4)
    assert two["weights"][:, 1] == pytest.approx(0.02 / (4 * 0.04))


LINEAR = {
    "market": {
        **STOCK,
        "factors": {
            "names": ["y"],
            "mean_reversion": [0.25],
            "long_run_mean": [0.0],
            "covariance": [[0.0004]],
            "loading": [[1.0]],
            "asset_covariance": [[-0.0025]],
        },
    },
    "investor": {"risk_aversion": 4, "horizon": 8},
    "states": few(3, factors={"y": [-0.04, 0.04]}),
    **BRIEF,
}


def as_formulas(drift):
    job = copy.deepcopy(LINEAR)
    job["define"] = {"premium": "0.05 + y"}
    job["market"].update(excess_return={"stocks": "premium"}, rate="1 / 50")
    job["market"].update(covariance=[[0.0064]], volatility_scale=2)
    job["market"]["factors"] = {
        "names": ["y"],
        "initial": [0],
        "drift": {"y": drift},
        "covariance": [[0.0004]],
        "asset_covariance": [[-0.00125]],
    }
    job["investor"] = {"horizon": 8, "terminal_utility": "-1 / (3 * wealth^3)", "income": 0}
    return job


def test_linear_formulas_take_the_linear_kernel_and_the_general_one_agrees(tmp_path):
    plain, written = run(tmp_path, LINEAR), run(tmp_path, as_formulas("-y / 4"))
    assert "coefficients" not in written and "closed_form" in written
    assert written["decoded/weights"][()] == pytest.approx(plain["decoded/weights"][()], abs=1e-12)
    general = run(tmp_path, as_formulas("-y / if(t < 99, 4, 1)"), **QUICK)
    assert "coefficients" in general
    assert_close(general, plain["closed_form/weights"][()])


def test_a_result_stands_alone_and_is_the_same_on_two_ranks_or_interrupted(tmp_path):
    job = original("pension_fund")
    table = tmp_path / "contributions.csv"
    table.write_text((JOBS / table.name).read_text())
    sections = {**ROUGH, "states": few(2, surplus=[5, 9]), "certificate": {"max_steps": 64}}
    one = run(tmp_path, job, **sections)
    assert one["coefficients/income"][0] == pytest.approx(1.5 - 6)
    assert one["certificate/utility"][0] < 0
    two = run(tmp_path, job, **sections, ranks=2, name="two")
    assert dataset_bytes(one) == dataset_bytes(two)
    command, stops = ["run", tmp_path / "out.yaml", "-o", tmp_path / "parts.h5"], 0
    while (status := sit_briefly(command, after=0.1)) == 75:
        stops += 1
    assert (status, stops > 0) == (0, True)
    with h5py.File(tmp_path / "parts.h5") as parts:
        assert dataset_bytes(parts) == dataset_bytes(one)
    again = run(tmp_path, job, **{**sections, "policy": {"file": "two.h5"}}, name="again")
    assert again["reference/weights"][()] == pytest.approx(one["reference/weights"][()])
    table.unlink()
    costate("decode", tmp_path / "two.h5", "-o", tmp_path / "decoded.h5")
    with h5py.File(tmp_path / "decoded.h5") as decoded:
        for name in ("decoded/weights", "decoded/weights_error", "define/contributions/value"):
            assert np.array_equal(decoded[name], one[name])


@pytest.mark.parametrize("job", sorted(JOBS.glob("*.yaml")), ids=lambda path: path.stem)
def test_the_shipped_jobs_check(job):
    costate("check", job)


@pytest.mark.parametrize("name", ["life_cycle", "pension_fund"])
def test_the_shipped_savers_are_solved_and_certified(tmp_path, name):
    costate("run", JOBS / f"{name}.yaml", "-o", tmp_path / "out.h5", "--set=tolerance=0.01")
    with h5py.File(tmp_path / "out.h5") as result:
        assert result["certificate/gap"][0] < 1e-4


HESTON = original("stochastic_volatility")
REFUSALS = [
    (SAVER, "investor.income=1 + * t", "investor.income: column 5"),
    (SAVER, "investor.income=wealth", "may not depend on wealth"),
    (SAVER, "define={salary: 2, pay: salry}", "salary"),
    (SAVER, "define={a: b, b: a}", "'a'"),
    (SAVER, "define={a: max(t, 1)}", "cut by a comma"),
    (SAVER, "investor.income=log(5 - t)", "investor.income"),
    (SAVER, "market.rate=0.01 * sqrt(5 - t)", "market.rate must be finite"),
    (SAVER, "investor.income=-1", "give investor.floor"),
    (SAVER, "investor.floor=2", "not above investor.floor"),
    (SAVER, "investor.floor=2 * t", "cannot keep this floor"),
    (SAVER, "investor.floor=if(t < 5, 0, 0.5)", "must be continuous"),
    (SAVER, "investor.terminal_utility=wealth^2", "not strictly concave"),
    (SAVER, "investor.terminal_utility=-(wealth - 5)^2", "not rising"),
    (SAVER, "investor.terminal_utility=log(wealth - 3)", "not finite"),
    (SAVER, "investor.utility=log(consumption)", "needs investor.consumption"),
    (SAVER, "investor.mortality=-t", "must be at least 0"),
    (SAVER, "investor.bequest=0", "above 0 without consumption"),
    (SAVER, "harvest.estimator=anchored", "anchored needs power utility"),
    (SAVER, "policy.train.recipe=paper", "an actor needs power utility"),
    (SAVER, "decode.method=barrier", "barrier decoder needs power utility"),
    (SAVER, "costs.proportional=0.001", "trading costs need power utility"),
    (SAVER, "evaluate=true", "certain returns need power utility"),
    ({**SAVER, "constraints": {"min_total": 0.5}}, "investor.floor=0.1", "limits cannot keep"),
    (HESTON, "market.factors.positive=null", "list it in market.factors.positive"),
    (HESTON, "states.factors=[-0.01, 0.02]", "listed as positive"),
    (HESTON, "market.factors.drift.variance=0.1 - variance^2", "give today's value of variance"),
    (HESTON, "market.factors.asset_covariance=[[-0.31]]", "not positive definite"),
]


@pytest.mark.parametrize(("job", "change", "words"), REFUSALS, ids=[r[1] for r in REFUSALS])
def test_bad_formulas_are_refused(tmp_path, job, change, words):
    path = tmp_path / "job.yaml"
    path.write_text(yaml.safe_dump(job))
    assert words in costate("check", path, "--set", change, status=2).stderr


def test_an_added_factor_moves_with_the_others_through_the_assets(tmp_path):
    added = {"names": ["pay"], "initial": {"pay": 0, "factor_1": 0}, "drift": {"pay": 0}}
    added.update(covariance=[[0.01]], asset_covariance=[[0.004], [0.002]])
    market = {"generate": {"kind": "lko", "assets": 2}, "factors": added}
    job = {"market": market, "investor": {"risk_aversion": 3, "horizon": 1}, "states": few(1)}
    joint = run(tmp_path, job, **BRIEF)["market/joint_covariance"][()]
    assert joint[3] == pytest.approx([0.004, 0.002, joint[2, 3], 0.01])
    assert joint[2, 3] != 0 and np.linalg.inv(joint)[2, 3] == pytest.approx(0, abs=1e-8)
