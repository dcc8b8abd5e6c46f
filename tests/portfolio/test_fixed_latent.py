"""Fixed-latent adjoints with several factors, against finite differences of a NumPy simulation.

The simulation draws every Brownian motion, uses no tilt and takes no derivative by hand. It records
the controls along each path, and replays them from shifted starts.
"""

from functools import cache

import h5py
import numpy as np
import pytest
from oracles import random_layers, run, write_actor
from scipy.special import expit, ndtri
from scipy.stats import qmc

ASSETS, STEPS, PATHS, SHIFT = 2, 4, 2**13, 1e-3
RATE, GAMMA, DISCOUNT, BEQUEST, MAX_RATE = 0.03, 2.5, 0.2, 1.5, 1.6
HORIZON, WEALTH = 1.0, 1.3
DT = HORIZON / STEPS

# No two factors are alike in anything, so that a wrong index shows. A market takes the first few.
EXCESS = np.array([0.03, 0.05])
KAPPA, THETA = np.array([0.3, 1.1, 1.9]), np.array([0.1, -0.2, 0.3])
START = np.array([0.3, 0.1, -0.2])
LOADING = np.array([[0.3, -0.1, 0.5], [0.1, 0.4, 0.2]])
ROOT = np.array(
    [
        [0.16, 0, 0, 0, 0],
        [0.05, 0.18, 0, 0, 0],
        [-0.15, 0.05, 0.25, 0, 0],
        [0.05, -0.2, 0.15, 0.3, 0],
        [0.1, 0.1, -0.2, 0.15, 0.2],
    ]
)


class Simulation:
    """A state is (wealth, factors...), and the last axis of every array is the path."""

    def __init__(self, factors, consumes, reads_wealth):
        self.factors, self.consumes, self.reads_wealth = factors, consumes, reads_wealth
        self.root = ROOT[: ASSETS + factors, : ASSETS + factors]
        self.start = np.r_[WEALTH, START[:factors]][:, None]
        hidden, (weight, bias) = random_layers([reads_wealth + factors + 1, 6, ASSETS + consumes])
        self.layers = [hidden, (weight / 2, bias / 2 + 0.5)]
        points = qmc.Sobol(STEPS * len(self.root), seed=1).random(PATHS // 2)
        normals = ndtri(points.T).reshape(STEPS, len(self.root), -1)
        self.normals = np.concatenate([normals, -normals], axis=-1)

    def act(self, state, step):
        inputs = np.vstack([state, np.full_like(state[0], 1 - step / STEPS)])
        (first, first_bias), (last, last_bias) = self.layers
        hidden = np.tanh(first @ inputs[1 - self.reads_wealth :] + first_bias[:, None])
        outputs = last @ hidden + last_bias[:, None]
        return outputs[:ASSETS], MAX_RATE * expit(outputs[-1]) if self.consumes else 0

    def move(self, state, control, normals):
        (weights, rate), k = control, self.factors
        shocks = self.root @ normals * np.sqrt(DT)
        premium = (weights * (EXCESS[:, None] + LOADING[:, :k] @ state[1:])).sum(0)
        variance = np.square(self.root[:ASSETS].T @ weights).sum(0)
        growth = (RATE + premium - rate - variance / 2) * DT + (weights * shocks[:ASSETS]).sum(0)
        pull = KAPPA[:k, None] * (THETA[:k, None] - state[1:]) * DT
        return np.vstack([state[0] * np.exp(growth), state[1:] + pull + shocks[ASSETS:]])

    def controls(self, state, first_step):
        found = {}
        for step in range(first_step, STEPS):
            found[step] = self.act(state, step)
            state = self.move(state, found[step], self.normals[step])
        return found

    def value(self, state, controls):
        total = np.zeros(PATHS)
        for step, control in controls.items():
            if self.consumes:
                total += np.exp(-DISCOUNT * step * DT) * (control[1] * state[0]) ** (1 - GAMMA) * DT
            state = self.move(state, control, self.normals[step])
        total += BEQUEST * np.exp(-DISCOUNT * HORIZON) * state[0] ** (1 - GAMMA)
        return total.mean() / (1 - GAMMA)

    def gradient(self, state, controls):
        return differences(lambda shifted: self.value(shifted, controls), state)

    def after_first_step(self, normals):
        return self.move(self.start, self.act(self.start, 0), normals)

    def response(self, normals, replayed):
        """The next state's gradient. A replay keeps that state, and changes only the controls."""
        moved = self.after_first_step(normals)
        start = self.after_first_step(self.normals[0]) if replayed else moved
        return self.gradient(start, self.controls(moved, 1))

    def loadings(self, replayed):
        """By Stein's lemma, E[f(z) z] = E[f'(z)]."""
        slopes = differences(lambda normals: self.response(normals, replayed), self.normals[0])
        return slopes.T / np.sqrt(DT)

    def job(self, folder):
        k, joint = self.factors, self.root @ self.root.T
        factors = {
            "mean_reversion": KAPPA[:k],
            "long_run_mean": THETA[:k],
            "covariance": joint[ASSETS:, ASSETS:],
            "loading": LOADING[:, :k],
            "asset_covariance": joint[:ASSETS, ASSETS:],
        }
        market = {
            "rate": RATE,
            "excess_return": EXCESS.tolist(),
            "covariance": joint[:ASSETS, :ASSETS].tolist(),
            "factors": {key: value.tolist() for key, value in factors.items()},
        }
        investor = {"risk_aversion": GAMMA, "horizon": HORIZON}
        investor |= {"discount": DISCOUNT, "bequest": BEQUEST}
        if self.consumes:
            investor["consumption"] = {"max_rate": MAX_RATE}
        header = ["wealth", *(f"factor_{j + 1}" for j in range(k)), "horizon"]
        rows = [header, [*self.start[:, 0], HORIZON]]
        (folder / "states.csv").write_text("".join(",".join(map(str, r)) + "\n" for r in rows))
        policy = write_actor(folder / "actor.h5", self.layers, "identity", horizon=HORIZON)
        if not self.reads_wealth:
            self.drop_wealth_input(folder / "actor.h5")
        states = {"file": "states.csv"}
        return {"market": market, "investor": investor, "policy": policy, "states": states}

    def drop_wealth_input(self, path):
        """Only the full format can say so: it then has no wealth_scaling."""
        unscaled = [-np.inf, np.inf, 0, 1]
        with h5py.File(path, "a") as file:
            actor = file["actor"]
            actor.attrs["format_version"] = 1
            actor["horizon_scaling"] = unscaled
            actor["factor_scaling"] = [unscaled] * self.factors
            actor["lower"], actor["upper"] = [-np.inf] * ASSETS, [np.inf] * ASSETS
            actor["matrix"] = np.zeros((0, ASSETS))
            actor["row_lower"] = actor["row_upper"] = np.zeros(0)
            if self.consumes:
                actor.attrs["consumption_rates"] = [0, MAX_RATE]


def differences(function, point):
    """Central differences along each row of the point."""
    shifts = SHIFT * np.eye(len(point))[:, :, None]
    return np.array([(function(point + s) - function(point - s)) / (2 * SHIFT) for s in shifts])


@cache
def simulated(*case):
    simulation = Simulation(*case)
    controls = simulation.controls(simulation.start, 0)
    return simulation, {
        "lambda": simulation.gradient(simulation.start, controls),
        "P": differences(lambda state: simulation.gradient(state, controls), simulation.start),
    }


# The coupled estimator tilts its paths and replays twins; the anchored one does neither.
@pytest.mark.parametrize("estimator", ["coupled", "anchored"])
@pytest.mark.parametrize("reads_wealth", [False, True], ids=["scale_free", "reads_wealth"])
@pytest.mark.parametrize("consumes", [False, True], ids=["saves", "consumes"])
@pytest.mark.parametrize("factors", [2, 3])
def test_adjoints_match_finite_differences(tmp_path, factors, consumes, reads_wealth, estimator):
    simulation, expected = simulated(factors, consumes, reads_wealth)
    tilted = estimator == "coupled"
    expected = {**expected, "zeta" if tilted else "Z": simulation.loadings(replayed=tilted)}
    harvest = {"estimator": estimator, "steps": STEPS, "paths": 2**16 if tilted else 2**18}
    harvest |= {"outer_paths": 2**14 if tilted else 2**16, "inner_paths": 4}
    result = run(tmp_path, simulation.job(tmp_path), command="harvest", harvest=harvest)
    for name, wanted in expected.items():
        # Some loadings are near 0, so each is held to the length of its costate's row.
        length = np.linalg.norm(wanted, axis=-1, keepdims=True)
        allowed = 1e-3 * abs(wanted) if name in ("lambda", "P") else 1e-2 * length
        assert np.max(abs(result["adjoints"][name][0] - wanted) / allowed) < 1, name
