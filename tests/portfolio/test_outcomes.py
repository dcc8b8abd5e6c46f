"""Quantiles of wealth, consumption and weights, against those of normal variables."""

import numpy as np
import pytest
from oracles import HEDGING, THREE_ASSETS, consumption_by_ode, kim_omberg, run
from scipy.integrate import cumulative_trapezoid
from scipy.stats import norm


def check(outcomes, name, truth, largest_error):
    errors = outcomes[f"{name}_se"][()]
    assert (np.abs(outcomes[name][()] - truth) <= 4 * errors + 1e-9).all()
    assert (errors <= largest_error).all()


@pytest.mark.parametrize("consumes", [False, True])
def test_mertons_wealth_and_consumption_are_lognormal(tmp_path, consumes):
    investor = {"risk_aversion": 3, "horizon": 9.5, "discount": 0.1, "wealth": 100, "bequest": 1}
    investor |= {"consumption": {"max_rate": 0.8}} if consumes else {}
    level = 8 if consumes else 120
    result = run(tmp_path, THREE_ASSETS, investor=investor, outcomes={"level": level})
    market, weights, outcomes = (
        THREE_ASSETS["market"],
        result["decoded/weights"][0],
        result["outcomes"],
    )
    years, normals = outcomes["year"][:], norm.ppf(outcomes["quantile"][:])
    assert list(years) == [*range(10), 9.5]
    variance = weights @ market["covariance"] @ weights
    mean = market["rate"] + weights @ market["excess_return"]
    times = np.linspace(0, 9.5, 9501)
    rates = 0 * times
    if consumes:
        rates = consumption_by_ode(investor, mean - 3 * variance / 2, 9.5 - times)
    spent = np.interp(years, times, cumulative_trapezoid(rates, times, initial=0))
    centre, spread = np.log(100) + (mean - variance / 2) * years - spent, np.sqrt(variance * years)
    wealth = np.exp(centre[:, None] + np.outer(spread, normals))
    check(outcomes, "wealth", wealth, 0.02 * wealth)
    check(outcomes, "weights", weights, 1e-12)
    check(outcomes, "shortfall", norm.cdf(np.log(level), centre[-1], spread[-1]), 0.01)
    assert ("consumption" in outcomes) == consumes
    if consumes:
        check(
            outcomes, "consumption", np.interp(years, times, rates)[:, None] * wealth, 0.02 * wealth
        )


def test_the_glide_path_follows_the_factors_quantiles(tmp_path):
    job = {**HEDGING, "investor": {"risk_aversion": 3, "horizon": 4}}
    outcomes = run(tmp_path, job)["outcomes"]
    years, normals = outcomes["year"][:], norm.ppf(outcomes["quantile"][:])
    factors = 0.2 + np.outer(np.sqrt(0.09 * -np.expm1(-years)), normals)
    weights = kim_omberg(job, np.repeat(4 - years, len(normals)), factors.ravel())[0]
    check(outcomes, "weights", weights.reshape(-1, len(normals), 1), 0.04)
