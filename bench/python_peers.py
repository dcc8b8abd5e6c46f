"""One problem in each library: the most mean - 2 variance, long only and fully invested, on Ledoit
and Wolf's covariance. Each imports only its own, since python.py times that too."""

from typing import Any

import pandas as pd

RISK_AVERSION = 4
INVESTOR = {"risk_aversion": RISK_AVERSION, "horizon": 1}
LONG_ONLY = {"long_only": True, "min_total": 1, "max_total": 1}
WEIGHTS_ALONE = {"states": {"count": 1, "today": True}, "certificate": False, "outcomes": False}


def price_job(prices: pd.DataFrame) -> dict[str, Any]:
    history = {"prices": prices, "estimator": "ledoit_wolf", "verified_jumps": True}
    return {"market": {"history": history}, "investor": INVESTOR, "constraints": LONG_ONLY}


def by_costate(prices: pd.DataFrame) -> Any:
    from costate_analysis import solve

    return solve(price_job(prices)).today


def by_costate_alone(prices: pd.DataFrame) -> Any:
    from costate_analysis import solve

    return solve(price_job(prices) | WEIGHTS_ALONE).today


def by_skfolio(prices: pd.DataFrame) -> Any:
    from skfolio.moments import LedoitWolf
    from skfolio.optimization import MeanRisk, ObjectiveFunction
    from skfolio.preprocessing import prices_to_returns
    from skfolio.prior import EmpiricalPrior

    model = MeanRisk(
        objective_function=ObjectiveFunction.MAXIMIZE_UTILITY,
        risk_aversion=RISK_AVERSION / 2,
        prior_estimator=EmpiricalPrior(covariance_estimator=LedoitWolf()),
    )
    return model.fit(prices_to_returns(prices)).weights_


def by_pypfopt(prices: pd.DataFrame) -> Any:
    from pypfopt import EfficientFrontier, expected_returns, risk_models

    means = expected_returns.mean_historical_return(prices, compounding=False)
    risk = risk_models.CovarianceShrinkage(prices).ledoit_wolf()
    return list(EfficientFrontier(means, risk).max_quadratic_utility(RISK_AVERSION).values())


PEERS = {
    "Costate, the weights alone": by_costate_alone,
    "Costate, at its defaults": by_costate,
    "skfolio": by_skfolio,
    "PyPortfolioOpt": by_pypfopt,
}
