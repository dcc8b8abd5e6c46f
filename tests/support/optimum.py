"""Seeded random portfolio problems, and their optima without Monte Carlo.

With the value exp(phi(tau, Y)) X^p / p and p = 1 - gamma, phi solves

    phi_tau = kappa (theta - Y).g + tr Omega (g' + g g^T) / 2 - rho,   g = grad phi
        + p max_u (r + u.(alpha + A Y + C g) - gamma u.Sigma u / 2) + max_c (c^p / e^phi - p c)

Without limits or consumption phi is quadratic in Y, which gives Riccati's equation. With one factor
it is solved by finite differences. Markets that are independent of one another add their phi.
"""

import itertools

import numpy as np
from scipy import sparse
from scipy.integrate import solve_ivp
from scipy.interpolate import CubicSpline
from scipy.linalg import block_diag


def draw_market(rng, assets, factors):
    """Factors have unit variance in the long run, and move a Sharpe ratio by up to about 0.25."""
    volatility = rng.uniform(0.1, 0.3, assets)
    common = rng.normal(size=(assets, 2)) * 0.6 + [0.6, 0]
    shocks = np.hstack([common, np.eye(assets)])
    shocks /= np.linalg.norm(shocks, axis=1, keepdims=True)
    kappa = np.exp(rng.uniform(np.log(0.03), np.log(3 if factors > 1 else 1), factors))
    along = rng.normal(size=(factors, assets)) @ shocks
    along[0] = shocks[0]
    along /= np.linalg.norm(along, axis=1, keepdims=True)
    rho = rng.uniform(-0.8, 0.5, factors)
    rho[0] = rng.choice([-0.97, rng.uniform(-0.97, -0.5), rng.uniform(-0.97, 0.5)])
    own = np.hstack([rho[:, None] * along, np.diag(np.sqrt(1 - rho**2))])
    returns = volatility[:, None] * np.hstack([shocks, np.zeros((assets, factors))])
    moves = np.sqrt(2 * kappa)[:, None] * own
    strength = rng.uniform(0.08, 0.25, factors) / np.sqrt(max(1, factors / 2))
    return {
        "alpha": volatility * rng.uniform(0.1, 0.4, assets),
        "Sigma": returns @ returns.T,
        "A": volatility[:, None] * (shocks @ along.T) * strength,
        "C": returns @ moves.T,
        "Omega": moves @ moves.T,
        "kappa": kappa,
    }


def draw_limits(rng, assets, bounded, rows):
    low, high, total = -np.inf, np.inf, np.inf
    kind = rng.integers(3 if bounded else 5)
    if kind in (0, 1, 3):
        low = 0.0
    if kind == 0 and rows:
        total = 1.0
    elif kind < 2:
        high = round(rng.uniform(0.4, 1.5), 2)
    if kind == 2:
        low, high = -0.5, 1.5
    return {"low": np.full(assets, low), "high": np.full(assets, high), "total": total}


def draw_problem(seed):
    """A third are free of limits, with up to 8 factors; the rest are one market with one factor, or
    several that are independent."""
    rng = np.random.default_rng([seed, 13])
    gamma = round(float(np.exp(rng.uniform(np.log(0.5), np.log(20)))), 2)
    problem = {"gamma": gamma, "horizon": round(rng.uniform(2, 50), 1), "max_rate": 0}
    problem |= {"discount": 0.0, "bequest": 1.0, "seed": seed}
    kind = rng.choice(["free", "single", "blocks"], p=[0.35, 0.45, 0.2])
    if kind == "free":
        problem["gamma"] = max(gamma, 1.0) if gamma < 0.8 else gamma + 0.3
        assets = int(rng.integers(1, 9))
        free = {"low": np.full(assets, -np.inf), "high": np.full(assets, np.inf), "total": np.inf}
        blocks = [draw_market(rng, assets, int(rng.integers(1, 9))) | free]
    else:
        sizes = (
            rng.integers(1, 4, 1) if kind == "single" else rng.integers(1, 3, rng.integers(2, 9))
        )
        blocks = [
            draw_market(rng, n, 1) | draw_limits(rng, n, gamma < 1, kind == "single") for n in sizes
        ]
    if kind == "single" and rng.random() < 0.6:
        problem["max_rate"] = float(rng.choice([0.1, 0.5, 2]))
        problem["discount"] = round(rng.uniform(0, 0.06), 3)
        problem["bequest"] = float(rng.choice([1e-3, 1, 10]))
    problem["blocks"] = blocks
    kappa = np.concatenate([block["kappa"] for block in blocks])
    spread = np.sqrt(-np.expm1(-2 * kappa * problem["horizon"]))
    problem["horizons"] = problem["horizon"] * np.r_[1, 1, rng.uniform(0.01, 1, 6)]
    problem["factors"] = rng.uniform(-2, 2, (8, len(kappa))) * spread
    return problem


def write_job(problem, folder):
    """The job leaves every solver key alone, but that it trains where there is a closed form."""
    blocks = problem["blocks"]
    joined = {k: block_diag(*(b[k] for b in blocks)) for k in ("Sigma", "A", "C", "Omega")}
    joined |= {k: np.concatenate([b[k] for b in blocks]) for k in ("alpha", "kappa", "low", "high")}
    names = [f"asset_{i + 1}" for i in range(len(joined["alpha"]))]
    factors = {"mean_reversion": "kappa", "covariance": "Omega", "loading": "A"}
    factors = {key: joined[name].tolist() for key, name in factors.items()}
    factors["asset_covariance"] = joined["C"].tolist()
    factors["long_run_mean"] = [0.0] * len(joined["kappa"])
    market = {"rate": 0.02, "excess_return": joined["alpha"].tolist(), "factors": factors}
    market["covariance"] = joined["Sigma"].tolist()
    investor = {key: problem[key] for key in ("horizon", "discount", "bequest")}
    investor["risk_aversion"] = problem["gamma"]
    if problem["max_rate"]:
        investor["consumption"] = {"max_rate": problem["max_rate"]}
    limits = {
        key: {name: float(x) for name, x in zip(names, joined[side], strict=True) if np.isfinite(x)}
        for key, side in (("min_weight", "low"), ("max_weight", "high"))
        if np.isfinite(joined[side]).any()
    }
    if np.isfinite(blocks[0]["total"]):
        limits["max_total"] = blocks[0]["total"]
    columns = ["wealth", "horizon"] + [f"factor_{j + 1}" for j in range(len(joined["kappa"]))]
    states = np.c_[np.ones(len(problem["horizons"])), problem["horizons"], problem["factors"]]
    np.savetxt(folder / "states.csv", states, "%.17g", ",", header=",".join(columns), comments="")
    job = {"seed": problem["seed"], "market": market, "investor": investor, "constraints": limits}
    return job | {"policy": {"train": {}}, "states": {"file": str(folder / "states.csv")}}


def best_weights(block, drifts):
    """The maximum of u.d - u.Sigma u / 2 for each row d, as the best feasible point of any face."""
    sigma, n = block["Sigma"], len(block["alpha"])
    best, value = np.zeros(drifts.shape), np.full(len(drifts), -np.inf)
    if "faces" not in block:
        block["faces"] = list(faces_of(block, n))
    for start, slope in block["faces"]:
        u = start + drifts @ slope
        inside = ((u >= block["low"] - 1e-12) & (u <= block["high"] + 1e-12)).all(1)
        worth = (u * (drifts - u @ sigma / 2)).sum(1)
        better = inside & (u.sum(1) <= block["total"] + 1e-12) & (worth > value)
        best[better], value[better] = u[better], worth[better]
    return best, value


def faces_of(block, n):
    sides = [
        [None, *(x for x in pair if np.isfinite(x))]
        for pair in zip(block["low"], block["high"], strict=True)
    ]
    for *pins, total in itertools.product(*sides, [None, block["total"]]):
        held = [(np.eye(n)[i], x) for i, x in enumerate(pins) if x is not None]
        held += [] if total is None else [(np.ones(n), total)]
        if len(held) > n or total == np.inf:
            continue
        rows = np.array([row for row, _ in held]).reshape(-1, n)
        system = np.block([[block["Sigma"], rows.T], [rows, np.zeros((len(held), len(held)))]])
        inverse = np.linalg.inv(system)
        yield inverse[:n, n:] @ np.array([x for _, x in held]), inverse[:n, :n]


def riccati_slopes(block, gamma, horizons, factors):
    """g = b + D Y at each state."""
    k, kappa = len(block["kappa"]), np.diag(block["kappa"])
    precision = (1 - gamma) / gamma * np.linalg.inv(block["Sigma"])

    def rate(_, flat):
        b, d = flat[:k], flat[k:].reshape(k, k)
        level, tilt = block["alpha"] + block["C"] @ b, block["A"] + block["C"] @ d
        db = d @ block["Omega"] @ b - kappa @ b + tilt.T @ precision @ level
        dd = d @ block["Omega"] @ d - kappa @ d - d @ kappa + tilt.T @ precision @ tilt
        return np.r_[db, dd.ravel()]

    span, start = (0, max(horizons)), np.zeros(k + k * k)
    path = solve_ivp(rate, span, start, "DOP853", dense_output=True, rtol=1e-11, atol=1e-13).sol
    return np.array(
        [
            path(t)[:k] + path(t)[k:].reshape(k, k) @ y
            for t, y in zip(horizons, factors, strict=True)
        ]
    )


def grid_solution(problem, block, factors, points):
    """phi and its slope at each state, by central differences with a quadratic at either end."""
    gamma, p = problem["gamma"], 1 - problem["gamma"]
    y, h = np.linspace(-14, 14, points, retstep=True)
    first = sparse.diags([-0.5, 0.5], [-1, 1], (points, points)).tolil()
    second = sparse.diags([1.0, -2, 1], [-1, 0, 1], (points, points)).tolil()
    first[0, :3], first[-1, -3:] = [-1.5, 2, -0.5], [0.5, -2, 1.5]
    second[0, :3] = second[-1, -3:] = [1, -2, 1]
    first, second = first.tocsr() / h, second.tocsr() / h**2
    omega, kappa, cross = block["Omega"][0, 0], block["kappa"][0], block["C"][:, 0]

    def terms(phi):
        g = first @ phi
        drifts = block["alpha"] + np.outer(y, block["A"]) + np.outer(g, cross)
        u, worth = best_weights(block, drifts / gamma)
        if not problem["max_rate"]:
            return g, u, worth, 0 * g, 0 * g
        log_rate = np.minimum(-phi / gamma, np.log(problem["max_rate"]))
        return g, u, worth, np.exp(log_rate), np.exp(p * log_rate - phi)

    def rate(_, phi):
        g, _, worth, c, enjoyed = terms(phi)
        moving = -kappa * y * g + omega * (second @ phi + g * g) / 2
        return moving + p * (0.02 + gamma * worth - c) + enjoyed - problem["discount"]

    def jacobian(_, phi):
        g, u, _, _, enjoyed = terms(phi)
        speed = sparse.diags(omega * g - kappa * y + p * u @ cross)
        return speed @ first + omega / 2 * second - sparse.diags(enjoyed)

    span, start = (0, problem["horizon"]), np.full(points, np.log(problem["bequest"]))
    times = np.unique(problem["horizons"])
    found = solve_ivp(rate, span, start, "BDF", times, jac=jacobian, rtol=1e-8, atol=1e-7).y
    curves = [CubicSpline(y, found[:, times.searchsorted(t)]) for t in problem["horizons"]]
    return np.array(
        [(curve(at), curve(at, 1)) for curve, at in zip(curves, factors[:, 0], strict=True)]
    )


def optimum(problem, points=561):
    """The best weights and consumption rates at the problem's states."""
    weights, first, rates = [], 0, np.zeros(len(problem["horizons"]))
    for block in problem["blocks"]:
        factors = problem["factors"][:, first : first + len(block["kappa"])]
        first += len(block["kappa"])
        if np.isinf([*block["low"], *block["high"]]).all() and not problem["max_rate"]:
            slopes = riccati_slopes(block, problem["gamma"], problem["horizons"], factors)
        else:
            coarse, fine = (
                grid_solution(problem, block, factors, n) for n in (points, 2 * points - 1)
            )
            phi, slopes = np.split((4 * fine - coarse) / 3, 2, axis=1)
            rates = np.minimum(np.exp(-phi[:, 0] / problem["gamma"]), problem["max_rate"])
        drifts = block["alpha"] + factors @ block["A"].T + slopes @ block["C"].T
        weights.append(best_weights(block, drifts / problem["gamma"])[0])
    return np.hstack(weights), rates
