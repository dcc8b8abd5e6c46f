"""Certain yearly returns from today's state, for one asset and one factor, without Monte Carlo.

A policy's value is exp(phi) X^p / p, and phi solves the equation in optimum.py with the policy's
own weight in place of the best one.
"""

import numpy as np
from scipy import sparse
from scipy.integrate import solve_ivp
from scipy.interpolate import CubicSpline
from scipy.optimize import brentq

# A persistent predictor whose shocks have a correlation of -0.95 with returns.
DIVIDEND = {
    "market": {
        "rate": 0.02,
        "excess_return": [0.05],
        "covariance": [[0.0256]],
        "factors": {
            "mean_reversion": [0.08],
            "long_run_mean": [0.0],
            "covariance": [[0.000196]],
            "loading": [[1.0]],
            "asset_covariance": [[-0.002128]],
        },
    },
    "investor": {"risk_aversion": 10, "horizon": 30},
}
LONG_ONLY = {"long_only": True, "max_total": 1}


def numbers(job):
    market, factors = job["market"], job["market"]["factors"]
    names = ("mean_reversion", "long_run_mean", "covariance", "loading", "asset_covariance")
    found = [market[name] for name in ("rate", "excess_return", "covariance")]
    found += [*(factors[name] for name in names), factors.get("initial", factors["long_run_mean"])]
    return [float(np.ravel(value)[0]) for value in found]


def linear_policy_rate(job, hedges):
    """Without limits phi is a polynomial of degree 2, for the optimum and the myopic policy."""
    r, alpha, sigma, kappa, theta, omega, loading, cross, start = numbers(job)
    gamma, horizon = job["investor"]["risk_aversion"], job["investor"]["horizon"]
    line = np.polynomial.Polynomial

    def rate(_, coefficients):
        g, drift = line(coefficients).deriv(), line([alpha, loading])
        u = (drift + hedges * cross * g) / (gamma * sigma)
        growth = r + u * (drift + cross * g - gamma * sigma * u / 2)
        total = kappa * line([theta, -1]) * g + omega * (g.deriv() + g * g) / 2
        return np.r_[(total + (1 - gamma) * growth).coef, 0, 0][:3]

    phi = solve_ivp(rate, (0, horizon), np.zeros(3), "DOP853", rtol=1e-10, atol=1e-12).y[:, -1]
    return line(phi)(start) / ((1 - gamma) * horizon)


def consumption_terms(investor, phi):
    if "consumption" not in investor:
        return 0 * phi, 0 * phi
    p, limits = 1 - investor["risk_aversion"], investor["consumption"]
    c = np.clip(np.exp(phi / (p - 1)), limits.get("min_rate", 0), limits["max_rate"])
    return c**p * np.exp(-phi), p * c


def certain_rate(investor, phi):
    def miss(growth):
        def rate(_, level):
            enjoyed, spent = consumption_terms(investor, level)
            return (1 - investor["risk_aversion"]) * growth + enjoyed - spent - discount

        span, start = (0, investor["horizon"]), [np.log(investor.get("bequest", 1))]
        return solve_ivp(rate, span, start, rtol=1e-11, atol=1e-12).y[0, -1] - phi

    discount = investor.get("discount", 0)
    return brentq(miss, -0.3, 0.5, xtol=1e-12)


def phi_by_grid(job, hedges, weight, points):
    r, alpha, sigma, kappa, theta, omega, loading, cross, start = numbers(job)
    investor = job["investor"]
    gamma, p = investor["risk_aversion"], 1 - investor["risk_aversion"]
    y, h = np.linspace(-12, 12, points, retstep=True)
    y, h = theta + y * np.sqrt(omega / (2 * kappa)), h * np.sqrt(omega / (2 * kappa))

    def rate(_, phi):
        g, bend = np.gradient(phi, h, edge_order=2), np.pad(np.diff(phi, 2), 1, "edge") / h**2
        drift = alpha + loading * y
        u = (
            np.clip((drift + hedges * cross * g) / (gamma * sigma), 0, 1)
            if weight is None
            else weight
        )
        growth = r + u * (drift + cross * g - gamma * sigma * u / 2)
        enjoyed, spent = consumption_terms(investor, phi)
        moving = kappa * (theta - y) * g + omega * (bend + g * g) / 2
        return moving + p * growth + enjoyed - spent - investor.get("discount", 0)

    band = sparse.diags([1.0] * 5, range(-2, 3), (points, points))
    span, first = (0, investor["horizon"]), np.full(points, np.log(investor.get("bequest", 1)))
    phi = solve_ivp(rate, span, first, "BDF", jac_sparsity=band, rtol=1e-9, atol=1e-8).y[:, -1]
    return float(CubicSpline(y, phi)(start))


def rate_by_grid(job, hedges=True, weight=None):
    """Of the best weight from 0 to 1, the myopic one, or a fixed one. Consumption is the best."""
    coarse, fine = (phi_by_grid(job, hedges, weight, points) for points in (241, 481))
    return certain_rate(job["investor"], (4 * fine - coarse) / 3)
