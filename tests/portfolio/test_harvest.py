"""Adjoints and decisions against closed forms and quadrature, and the honesty of their errors."""

import os

import h5py
import numpy as np
import pytest
from oracles import (
    HEDGING,
    THREE_ASSETS,
    adjoints_on_a_grid,
    consumption_by_ode,
    dataset_bytes,
    kim_omberg,
    random_layers,
    rms,
    run,
    write_actor,
)
from scipy.stats import t as student
from support import costate

LAYERS = random_layers([2, 7, 5])
SMALL = {"steps": 6, "paths": 128, "outer_paths": 32, "inner_paths": 4}
EXPERIMENT = {**HEDGING, "policy": {"exact": True}}


@pytest.fixture
def job(tmp_path):
    return {**THREE_ASSETS, "policy": write_actor(tmp_path / "actor.h5", LAYERS, "softmax")}


def on_the_grid(job, result, name):
    states = zip(result["states/wealth"], result["states/horizon"], strict=True)
    return np.array([adjoints_on_a_grid(job, LAYERS, x, tau, 6)[name] for x, tau in states])


def optimum(result, job=HEDGING):
    return kim_omberg(job, result["states/horizon"][:], result["states/factors"][:, 0])[0]


@pytest.mark.parametrize(
    ("options", "kind", "precision"),
    [
        ({"estimator": "coupled"}, "coupled", 1e-3),
        ({"estimator": "coupled", "sampling": "random"}, "coupled", 1e-2),
        ({"estimator": "anchored", "outer_paths": 40000, "inner_paths": 2}, "published", 0.2),
        ({"estimator": "raw_moment", "outer_paths": 40000, "inner_paths": 2}, "published", 0.5),
    ],
)
def test_estimators_match_quadrature(tmp_path, job, options, kind, precision):
    budget = {"steps": 6, "paths": 4100, "outer_paths": 1002, "inner_paths": 6, **options}
    result = run(tmp_path, job, harvest=budget)
    adjoints, wealth = result["adjoints"], result["states/wealth"][:]
    wanted = on_the_grid(job, result, "lambda")
    allowance = 5 * adjoints["lambda_se"][:, 0] + 1e-6 * wanted
    assert np.all(np.abs(adjoints["lambda"][:, 0] - wanted) < allowance)
    np.testing.assert_allclose(adjoints["P"][:, 0, 0], -3 * adjoints["lambda"][:, 0] / wealth)
    zeta, error = on_the_grid(job, result, kind), adjoints["zeta_se"][:, 0]
    assert np.all(np.abs(adjoints["zeta"][:, 0] - zeta) < 5 * error + 2e-4 * np.abs(zeta))
    assert rms(error) < precision * rms(zeta)


@pytest.mark.parametrize(
    "options", [{}, {"estimator": "anchored"}, {"estimator": "anchored", "graph": "feedback"}]
)
def test_every_route_decodes_the_hedging_demand(tmp_path, options):
    budget = {"steps": 32, "paths": 8192, "extrapolate": True, **options}
    result = run(tmp_path, EXPERIMENT, harvest=budget)
    miss = result["decoded/weights"][:, 0] - optimum(result)
    assert rms(miss) < 0.05
    assert np.all(np.abs(miss) < 5 * result["decoded/weights_se"][:, 0] + 1e-4)
    np.testing.assert_allclose(result["reference/weights"][:, 0], optimum(result), atol=1e-8)
    assert result["decoded/kkt_residual"][:].max() < 1e-12


def test_extrapolation_removes_the_time_step_error_that_it_reports(tmp_path):
    fine = run(tmp_path, EXPERIMENT, harvest={"steps": 32, "paths": 16384})
    both = run(tmp_path, EXPERIMENT, harvest={"steps": 16, "paths": 16384, "extrapolate": True})
    error = np.abs(fine["decoded/weights"][:, 0] - optimum(fine))
    assert rms(both["decoded/weights"][:, 0] - optimum(both)) < rms(error) / 10
    assert rms(both["decoded/time_step_error"][:] - error) < rms(error) / 10
    assert np.isnan(fine["decoded/time_step_error"]).all()


@pytest.mark.parametrize(
    "investor",
    [
        {"risk_aversion": 3, "consumption": {"max_rate": 0.5}},
        {"risk_aversion": 1, "consumption": {"min_rate": 0.2, "max_rate": 2}},
        {"risk_aversion": 0.2, "bequest": 3, "consumption": {"min_rate": 0.01, "max_rate": 0.3}},
        {"risk_aversion": 8, "consumption": {"max_rate": 0.6}},
    ],
)
def test_consumption_follows_its_ode(tmp_path, investor):
    investor = {"horizon": 8, "discount": 0.1, **investor}
    harvest = {"steps": 1024, "paths": 32, "extrapolate": True}
    job = {**THREE_ASSETS, "policy": EXPERIMENT["policy"]}
    result = run(tmp_path, job, investor=investor, constraints={}, harvest=harvest)
    market, gamma = THREE_ASSETS["market"], investor["risk_aversion"]
    weights = np.linalg.solve(market["covariance"], market["excess_return"]) / gamma
    growth = market["rate"] + weights @ market["excess_return"] / 2
    rates = consumption_by_ode(investor, growth, result["states/horizon"][:])
    np.testing.assert_allclose(result["reference/consumption_rate"], rates, rtol=1e-7)
    np.testing.assert_allclose(result["decoded/consumption_rate"], rates, rtol=1e-3)
    np.testing.assert_allclose(result["decoded/weights"], [weights] * 8, rtol=1e-12)


@pytest.mark.parametrize("factors", [1, 4])
@pytest.mark.parametrize("estimator", ["coupled", "anchored"])
def test_error_bars_match_the_spread_between_seeds(tmp_path, factors, estimator):
    layers = random_layers([factors + 2, 9, 4], seed=factors)
    states = tmp_path / "states.csv"
    rows = np.random.default_rng(1).uniform(0.3, 1, (200, 2 + factors))
    header = ",".join(["wealth", "horizon", *(f"factor_{j + 1}" for j in range(factors))])
    np.savetxt(states, rows, delimiter=",", header=header, comments="")
    job = {
        "market": {"generate": {"kind": "lko", "assets": 3, "factors": factors, "seed": 1}},
        "investor": {"risk_aversion": 2, "horizon": 1},
        "constraints": {"long_only": True, "max_total": 1},
        "policy": write_actor(tmp_path / "actor.h5", layers, "softmax"),
        "states": {"file": str(states)},
        "harvest": {
            **SMALL,
            "estimator": estimator,
            "outer_paths": 32 if estimator == "coupled" else 512,
        },
    }
    a, b = (
        run(tmp_path, job, seed=seed, name=f"s{seed}", status=(0, 3))["adjoints"] for seed in (5, 6)
    )
    for name in ("lambda", "P", "Z", "zeta"):
        scores = (a[name][:] - b[name]) / np.hypot(a[f"{name}_se"], b[f"{name}_se"])
        assert 0.8 < rms(scores) < 1.25, name


def test_intervals_cover_the_truth_when_sampling_stops_early(tmp_path, job):
    job["states"] = {"count": 600, "wealth": 1.5, "horizon": 0.8}
    result = run(tmp_path, job, harvest={"steps": 6, "paths": 128, "tolerance": 2e-5})
    truth = adjoints_on_a_grid(job, LAYERS, 1.5, 0.8, 6)
    covariance = np.array(job["market"]["covariance"])
    shift = np.linalg.cholesky(covariance) @ truth["coupled"] / truth["lambda"]
    weights = np.linalg.solve(covariance, job["market"]["excess_return"] + shift) / 3
    error = result["decoded/weights_se"][:]
    covered = np.abs(result["decoded/weights"] - weights) < student.ppf(0.975, 15) * error
    assert error.max() <= 2e-5
    assert len(set(result["states/paths"])) > 1
    assert 0.91 < covered.mean() < 0.98


def test_a_missed_tolerance_and_too_few_samples_are_flagged(tmp_path, job):
    capped = run(
        tmp_path, job, harvest={"tolerance": 1e-12, "max_paths": 512}, improve=False, status=3
    )
    assert set(capped["states/status"]) == {5}
    assert set(capped["states/paths"]) == {512}
    budget = {"tolerance": 1, "steps": 6, "paths": 16, "max_paths": 32}
    few = run(tmp_path, job, harvest=budget, status=3)
    assert set(few["states/status"]) == {5}


def test_runaway_paths_fail_or_flag_only_their_own_states(tmp_path):
    # Leverage is about 0.1 until wealth passes 1, and then soars.
    layers = [(np.array([[1.0, 0]]), np.array([-1.0])), (np.full((3, 1), 40.0), np.full(3, -2.0))]
    (tmp_path / "states.csv").write_text("wealth,horizon\n0.01,1\n0.87,1\n1e30,1\n")
    result = run(
        tmp_path,
        THREE_ASSETS,
        investor={"risk_aversion": 0.8, "horizon": 1},
        constraints={"long_only": True},
        policy=write_actor(tmp_path / "wild.h5", layers, "softplus", "leaky_relu"),
        states={"file": "states.csv"},
        harvest={"steps": 8, "paths": 4096},
        status=3,
    )
    assert list(result["states/status"]) == [0, 4, 1]
    assert list(result["states/failed_paths"][:] > 0) == [False, False, True]
    assert list(np.isnan(result["decoded/weights"][:, 0])) == [False, False, True]
    summary = costate("show", tmp_path / "out.h5").stdout
    assert "heavy tails" in summary
    assert "non-finite" in summary


@pytest.mark.parametrize(
    ("harvest", "count"),
    [
        ({"steps": 6, "paths": 128, "tolerance": 2e-5, "extrapolate": True, "holdout": True}, 9),
        ({"steps": 6, "paths": 20000, "estimator": "anchored"}, 1),
    ],
)
def test_results_do_not_depend_on_the_ranks(tmp_path, job, harvest, count):
    job = {**job, "harvest": harvest, "states": {"count": count}}
    results = [dataset_bytes(run(tmp_path, job, ranks=ranks)) for ranks in (0, 2, 3, 7)]
    assert all(result == results[0] for result in results)


def test_the_portable_kernels_agree_with_the_widest(tmp_path, job):
    widest = run(tmp_path, job, harvest=SMALL)
    portable = run(tmp_path, job, harvest=SMALL, env={**os.environ, "COSTATE_SIMD": "portable"})
    assert portable.attrs["vector_width"] == "portable"
    np.testing.assert_allclose(portable["decoded/weights"], widest["decoded/weights"], atol=2e-5)


def test_decoding_again_needs_no_other_file_and_gives_the_same_bits(tmp_path, job):
    job["harvest"] = {**SMALL, "extrapolate": True, "holdout": True}
    whole = run(tmp_path, job)
    harvested = run(tmp_path, job, name="adjoints", command="harvest")
    assert np.isnan(harvested["decoded/weights"]).all()
    (tmp_path / "actor.h5").unlink()
    costate("decode", tmp_path / "adjoints.h5", "-o", tmp_path / "again.h5", ranks=2)
    assert dataset_bytes(h5py.File(tmp_path / "again.h5")) == dataset_bytes(whole)
    plain = tmp_path / "plain.h5"
    costate("decode", tmp_path / "adjoints.h5", "-o", plain, "--set", "decode.shift=false")
    for name, other in [("weights", "unshifted_weights"), ("shift_effect", "shift_effect")]:
        np.testing.assert_allclose(
            h5py.File(plain)["decoded"][name], whole["decoded"][other], atol=1e-14
        )
    np.testing.assert_allclose(whole["decoded/myopic_weights"], whole["closed_form/weights"])


def test_the_holdout_scores_actions_but_never_chooses_them(tmp_path, job):
    alone = run(tmp_path, job, harvest=SMALL)
    held = run(tmp_path, job, harvest={**SMALL, "holdout": True}, decode={"compare": True})
    assert np.array_equal(held["decoded/weights"], alone["decoded/weights"])
    assert not np.any(held["holdout/lambda"][:] == held["adjoints/lambda"])
    gain = held["decoded/hamiltonian_gain"][:]
    np.testing.assert_allclose(held["decoded/holdout_gain"], gain, rtol=0.05)
    assert np.all(held["barrier/hamiltonian_gap"][:] > 0)
    np.testing.assert_allclose(held["barrier/weights"], held["decoded/weights"], atol=1e-3)


def test_leaving_out_hedging_and_the_shift_leaves_the_myopic_weight(tmp_path):
    result = run(tmp_path, HEDGING, harvest=SMALL, decode={"hedging": False, "shift": False})
    myopic = (0.02 + 0.2 * result["states/factors"][:]) / (3 * 0.04)
    np.testing.assert_allclose(result["decoded/weights"], myopic, atol=1e-12)


def test_costs_and_shadow_prices_are_in_yearly_return(tmp_path):
    job = {
        "market": {"excess_return": [0.06, 0.2], "covariance": [[0.04, 0], [0, 0.04]]},
        "investor": {"risk_aversion": 3, "horizon": 1},
        "constraints": {"max_weight": 0.9},
        "states": {"count": 2},
    }
    for held, wanted in [(0.49, 0.49), (0.1, (0.06 - 0.004) / 0.12)]:
        costs = {"proportional": 0.001, "holding_period": 0.25, "holdings": [held, 0]}
        decoded = run(tmp_path, job, costs=costs)["decoded"]
        np.testing.assert_allclose(decoded["orders"], [[wanted - held, 0.9]] * 2, rtol=1e-12)
        np.testing.assert_allclose(decoded["bound_prices"], [[0, 0.2 - 0.004 - 0.108]] * 2)


@pytest.mark.parametrize(
    ("gamma", "wealth", "horizon", "steps"),
    [(50, 1, 1.5, 32), (1, 1e9, 1.5, 1), (3, 1e-6, 1.5, 32), (3, 1e9, 40, 512), (0.2, 1, 0.5, 32)],
)
def test_extreme_investors_get_the_closed_form(tmp_path, gamma, wealth, horizon, steps):
    job = {**HEDGING, "investor": {"risk_aversion": gamma, "horizon": horizon}}
    harvest = {"steps": steps, "paths": 4096, "extrapolate": True}
    job["policy"] = EXPERIMENT["policy"]
    result = run(tmp_path, job, states={"count": 4, "wealth": wealth}, harvest=harvest)
    miss = np.abs(result["decoded/weights"][:, 0] - optimum(result, job))
    assert np.all(miss < 5 * result["decoded/weights_se"][:, 0] + 2e-4)
    assert miss.max() < 0.02
