"""The QP against published frontiers, and weights on which two other solvers agree."""

import sys

import h5py
import numpy as np
import pandas as pd
import pytest
from sklearn.covariance import ledoit_wolf
from support import BUILD, ROOT, launch

sys.path.append(str(ROOT / "bench"))
from qp_series import Mandate, Problem, sector_mandate, solve_series

DATA = ROOT.parent / "shared" / "data"
DRIVER = BUILD / "tests" / "qp_series"
needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="../shared/data is absent")


def read_moments(path):
    numbers = np.array(path.read_text().split(), dtype=float)
    assets = int(numbers[0])
    means, deviations = numbers[1 : 1 + 2 * assets].reshape(-1, 2).T
    correlation = np.zeros((assets, assets))
    for i, j, value in numbers[1 + 2 * assets :].reshape(-1, 3):
        correlation[int(i) - 1, int(j) - 1] = correlation[int(j) - 1, int(i) - 1] = value
    return means, correlation * np.outer(deviations, deviations)


@needs_data
@pytest.mark.parametrize("number", [1, 2, 4])
def test_published_frontier(number):
    means, covariance = read_moments(DATA / "orlib" / f"port{number}.txt")
    frontier = np.loadtxt(DATA / "orlib" / f"portef{number}.txt")
    zero, one = np.zeros_like(means), np.ones_like(means)
    for mean, variance in frontier[np.linspace(0, len(frontier) - 1, 101).astype(int)]:
        targets = np.array([1, mean])
        mandate = Mandate(zero, np.inf * one, np.array([one, means]), targets, targets)
        answers = solve_series(DRIVER, mandate, [Problem(covariance, zero, 0, zero, zero)])
        weights = answers.weights[0]
        assert weights @ covariance @ weights == pytest.approx(variance, rel=1e-6, abs=0)
        assert answers.residuals[0] < 1e-12


@needs_data
@pytest.mark.parametrize("gamma", [2, 40])
def test_large_panel(gamma):
    folder = DATA / "us_large"
    prices = pd.read_csv(folder / "sp500_2015_2020_adjclose.csv.gz", index_col=0)
    sectors = pd.read_csv(folder / "sp500_2015_2020_sectors.csv", index_col=0).sector
    returns = prices.pct_change().to_numpy()[-756:]
    covariance = 252 * ledoit_wolf(returns)[0]
    drift = (252 * returns.mean(axis=0) - 0.02) / gamma
    equal = np.full(len(drift), 1 / len(drift))
    costs = {"weights": 0, "weights_with_cost": 0.0005 / 0.25 / gamma}
    problems = [Problem(covariance, drift, cost, equal, equal) for cost in costs.values()]
    answers = solve_series(DRIVER, sector_mandate(list(sectors[prices.columns])), problems)
    with h5py.File(folder / "expected_last_756_days.h5") as file:
        expected = np.array([file[f"gamma_{gamma}/{name}"] for name in costs])
    assert np.abs(answers.weights - expected).max() < 1e-8
    assert answers.residuals.max() < 1e-12
    assert np.array_equal(answers.weights[1] == equal, np.abs(expected[1] - equal) < 1e-9)


@pytest.mark.parametrize("kind", ["open", "long", "simplex"])
@pytest.mark.parametrize("assets", [1, 7, 100])
def test_every_state_of_a_harvest_is_exact_and_beats_its_actor(assets, kind):
    launch(BUILD / "tests" / "qp_harvest", assets, kind, 50)
