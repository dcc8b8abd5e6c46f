"""Answers that share no code or method with the engine, and small jobs to hold against them."""

import itertools

import h5py
import numpy as np
import yaml
from scipy.integrate import solve_ivp
from scipy.interpolate import CubicSpline
from scipy.special import expit, softmax
from support import costate

# One asset whose premium reverts and falls when prices rise: a strong hedging demand.
HEDGING = {
    "market": {
        "rate": 0.03,
        "excess_return": [0.02],
        "covariance": [[0.04]],
        "factors": {
            "mean_reversion": [0.5],
            "long_run_mean": [0.2],
            "covariance": [[0.09]],
            "loading": [[0.2]],
            "asset_covariance": [[-0.03]],
        },
    },
    "investor": {"risk_aversion": 3, "horizon": 1.5},
    "states": {"count": 8},
}

THREE_ASSETS = {
    "market": {
        "rate": 0.02,
        "excess_return": [0.04, 0.06, 0.05],
        "covariance": [[0.04, 0.01, 0.0], [0.01, 0.09, 0.02], [0.0, 0.02, 0.06]],
    },
    "investor": {
        "risk_aversion": 3,
        "horizon": 1,
        "discount": 0.1,
        "consumption": {"max_rate": 0.8},
    },
    "constraints": {"long_only": True, "max_total": 1},
    "states": {"count": 8},
}


def run(folder, job, *words, name="out", command="run", status=0, ranks=0, env=None, **sections):
    """Runs the job with some sections replaced, and opens the result."""
    path, out = folder / f"{name}.yaml", folder / f"{name}.h5"
    path.write_text(yaml.safe_dump({**job, **sections}))
    costate(command, path, "-o", out, "--force", *words, status=status, ranks=ranks, env=env)
    return h5py.File(out, driver="core")


def dataset_bytes(result):
    found = {}

    def keep(name, item):
        if isinstance(item, h5py.Dataset) and item.dtype.kind != "O":
            found[name] = item[()].tobytes()

    result.visititems(keep)
    return found


def rms(values):
    return float(np.sqrt(np.mean(np.square(values))))


def kim_omberg(job, horizons, factors):
    """The optimal weight and the log of the value's factor, for one asset and one factor."""
    market, gamma = job["market"], job["investor"]["risk_aversion"]
    given = {**market, **market["factors"], "variance": market["covariance"]}
    keys = "excess_return variance mean_reversion long_run_mean covariance loading asset_covariance"
    alpha, variance, kappa, theta, noise, loading, cross = (np.sum(given[k]) for k in keys.split())
    gain = (1 - gamma) / gamma / variance

    def change(_, coefficients):
        _, b, d = coefficients
        level, slope = alpha + cross * b, loading + cross * d
        return [
            (1 - gamma) * market["rate"]
            + kappa * theta * b
            + (noise * (d + b * b) + gain * level**2) / 2,
            kappa * (theta * d - b) + noise * b * d + gain * level * slope,
            noise * d * d - 2 * kappa * d + gain * slope**2,
        ]

    path = solve_ivp(
        change, (0, np.max(horizons)), [0, 0, 0], rtol=1e-11, atol=1e-13, dense_output=True
    )
    a, b, d = path.sol(horizons)
    weight = (alpha + loading * factors + cross * (b + d * factors)) / (gamma * variance)
    return weight, a + b * factors + d * factors**2 / 2


def consumption_by_ode(investor, growth, horizons):
    gamma, rates = investor["risk_aversion"], investor["consumption"]

    def rate(log_a):
        return np.clip(np.exp(-log_a / gamma), rates.get("min_rate", 0), rates["max_rate"])

    def change(_, log_a):
        c = rate(log_a)
        return (1 - gamma) * (growth - c) - investor["discount"] + c ** (1 - gamma) * np.exp(-log_a)

    start = [np.log(investor.get("bequest", 1))]
    path = solve_ivp(
        change, (0, np.max(horizons)), start, rtol=1e-11, atol=1e-13, dense_output=True
    )
    return rate(path.sol(horizons)[0])


def write_actor(path, layers, chart, activation="tanh", horizon=1.0):
    with h5py.File(path, "w") as file:
        for index, (weight, bias) in enumerate(layers):
            file[f"actor/layer_{index}/weight"] = weight
            file[f"actor/layer_{index}/bias"] = bias
        file["actor"].attrs.update(activation=activation, chart=chart, horizon=horizon)
    return {"file": str(path)}


def random_layers(widths, seed=0):
    rng = np.random.default_rng(seed)
    pairs = itertools.pairwise(widths)
    return [(rng.normal(size=(o, i)) / np.sqrt(i), rng.normal(size=o) / 2) for i, o in pairs]


def adjoints_on_a_grid(job, layers, wealth, horizon, steps):
    """lambda and both kinds of zeta under a tanh softmax actor that consumes, without factors.

    On the fixed-latent graph, lambda = X^-gamma A(log X), and A follows a backward recursion that
    Gauss-Hermite quadrature evaluates on a grid.
    """
    market, investor = job["market"], job["investor"]
    gamma, dt = investor["risk_aversion"], horizon / steps
    root = np.linalg.cholesky(market["covariance"])
    grid = np.log(wealth) + np.linspace(-2.5, 2.5, 401)
    nodes, mass = np.polynomial.hermite_e.hermegauss(21)
    mass *= np.exp(-investor["discount"] * dt) / mass.sum()
    a = np.ones_like(grid)
    for step in reversed(range(steps)):
        z = np.stack([np.exp(grid), np.full_like(grid, horizon - step * dt)], 1)
        for weight, bias in layers[:-1]:
            z = np.tanh(z @ weight.T + bias)
        z = z @ layers[-1][0].T + layers[-1][1]
        u = softmax(z[:, :-1], 1)[:, :-1]
        c = investor["consumption"]["max_rate"] * expit(z[:, -1])
        risk = np.linalg.norm(u @ root, axis=1)
        drift = market["rate"] + u @ market["excess_return"] - c - risk**2 / 2
        move = drift[:, None] * dt + np.outer(risk * np.sqrt(dt), nodes)
        later, after = CubicSpline(grid, a), (grid[:, None] + move).clip(grid[0], grid[-1])
        a = c ** (1 - gamma) * dt + (np.exp((1 - gamma) * move) * later(after)) @ mass
    middle, unit = len(grid) // 2, wealth**-gamma
    marginal, exposure = unit * mass * np.exp(-gamma * move[middle]), u[middle] @ root
    z = marginal @ (later(after[middle]) * nodes) / np.sqrt(dt) * exposure / risk[middle]
    return {
        "lambda": unit * a[middle],
        "coupled": marginal @ later(after[middle], 1) * exposure,
        "published": z + gamma * unit * a[middle] * exposure,
    }
