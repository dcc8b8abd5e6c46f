"""The default solver against Riccati's equation and finite differences, and its stated errors."""

import copy

import h5py
import numpy as np
import optimum
import pytest
import values
import yaml
from oracles import HEDGING, consumption_by_ode, dataset_bytes, kim_omberg, run
from support import costate
from values import LONG_ONLY

DIVIDEND = {**values.DIVIDEND, "states": {"count": 8}}


def true_errors(problem, result):
    """Of each state's weights, and of its consumption if there is any, beside the stated ones."""
    weights, rates = optimum.optimum(problem)
    decoded = result["decoded"]
    true, stated = [np.abs(decoded["weights"] - weights).max(1)], [decoded["weights_error"][:]]
    if problem["max_rate"]:
        true.append(np.abs(decoded["consumption_rate"] / rates - 1))
        stated.append(decoded["consumption_error"][:])
    return np.concatenate(true), np.concatenate(stated)


@pytest.mark.parametrize("seed", [1, 2, 9, 14, 20])
def test_random_problems_are_solved_within_their_stated_errors(tmp_path, seed):
    problem = optimum.draw_problem(seed)
    true, stated = true_errors(problem, run(tmp_path, optimum.write_job(problem, tmp_path)))
    assert np.mean(true <= stated + 1e-5) >= 0.85
    assert true.max() < 2e-3
    assert stated.max() <= 2e-3


@pytest.mark.parametrize("seed", [1, 9])
def test_paths_walked_ahead_train_the_critic_as_well(tmp_path, seed):
    problem = optimum.draw_problem(seed)
    job = optimum.write_job(problem, tmp_path)
    usual, ahead = (
        run(tmp_path, job, policy={"train": {"ahead": count}}, name=f"ahead{count}")
        for count in (1, 20)
    )
    true, stated = true_errors(problem, ahead)
    assert true.max() < 2e-3 and np.mean(true <= stated + 1e-5) >= 0.85
    last = [result["training/loss"][-100:].mean() for result in (usual, ahead)]
    assert last[0] != last[1] == pytest.approx(last[0], rel=0.2)


def test_every_adjoint_is_a_derivative_of_the_value(tmp_path):
    result = run(tmp_path, DIVIDEND, policy={"train": {}})
    x, tau, y = (result["states"][name][:].ravel() for name in ("wealth", "horizon", "factors"))
    below, at, above = (np.exp(kim_omberg(DIVIDEND, tau, y + h)[1]) for h in (-1e-5, 0, 1e-5))
    slope, curvature = (above - below) / 2e-5, (above - 2 * at + below) / 1e-10
    first = np.array([at * x**-10, slope * x**-9 / -9])
    second = [[-10 * at * x**-11, slope * x**-10], [slope * x**-10, curvature * x**-9 / -9]]
    for name, wanted in (("lambda", first.T), ("P", np.transpose(second, (2, 0, 1)))):
        found, error = result["adjoints"][name][:], result["adjoints"][f"{name}_se"][:]
        assert np.all(np.abs(found - wanted) < 5 * error + 0.01 * np.abs(wanted)), name
    assert not result["adjoints/zeta"][:].any()
    assert "improved" not in result


def test_noise_beyond_a_bound_is_not_hidden(tmp_path):
    """The optimum is 0.3280, by finite differences. An actor's estimates land on either bound."""
    states = {"count": 6, "horizon": 30, "wealth": 1, "factors": [[-0.05, -0.05]]}
    job = {**DIVIDEND, "constraints": LONG_ONLY, "states": states}
    best = run(tmp_path, job)["decoded"]
    assert np.all(np.abs(best["weights"][:, 0] - 0.328) < best["weights_error"][:] + 1e-4)
    actor = {"train": {"start": "myopic", "epochs": 20, "hidden": [8]}}
    rough = run(tmp_path, job, policy=actor, improve=False, harvest={"max_paths": 256}, status=3)
    miss = np.abs(rough["decoded/weights"][:, 0] - 0.328)
    assert np.all(miss <= rough["decoded/weights_error"][:] + 1e-4)
    assert np.all(rough["states/status"][miss > 0.01] != 0)


def test_a_tighter_tolerance_gives_a_tighter_answer(tmp_path):
    worst = []
    for tolerance in (0.01, 1e-4):
        result = run(tmp_path, DIVIDEND, tolerance=tolerance)
        best = kim_omberg(DIVIDEND, result["states/horizon"][:], result["states/factors"][:, 0])[0]
        worst.append(np.abs(result["decoded/weights"][:, 0] - best).max())
        assert worst[-1] < result["decoded/weights_error"][:].max() <= tolerance
    assert worst[1] < worst[0] / 3


def test_consumption_without_factors_is_within_its_stated_error(tmp_path):
    investor = {"risk_aversion": 10, "horizon": 30, "discount": 0.03}
    investor["consumption"] = {"max_rate": 0.5}
    market = {"rate": 0.03, "excess_return": [0.04], "covariance": [[0.04]]}
    result = run(tmp_path, {"market": market, "investor": investor})
    rates = consumption_by_ode(investor, 0.03 + 0.04 / 20, result["states/horizon"][:])
    miss = np.abs(result["decoded/consumption_rate"] / rates - 1)
    assert np.all(miss <= result["decoded/consumption_error"][:] + 1e-7)
    assert miss.max() < 1e-3


def test_todays_state_comes_first_unless_the_job_has_states(tmp_path):
    job = copy.deepcopy({key: HEDGING[key] for key in ("market", "investor")})
    job["market"]["factors"]["initial"] = [0.7]
    job["investor"]["wealth"] = 250
    result = run(tmp_path, job)
    first = [result["states"][name][0] for name in ("wealth", "horizon", "factors")]
    assert np.hstack(first).tolist() == [250, 1.5, 0.7]
    again = run(tmp_path, yaml.safe_load(result.attrs["job"]), name="again")
    assert dataset_bytes(again) == dataset_bytes(result)
    assert run(tmp_path, job, states={"count": 2})["states/wealth"][0] < 3


def test_the_bits_do_not_depend_on_the_ranks_and_decoding_again_keeps_them(tmp_path):
    job = {**DIVIDEND, "constraints": LONG_ONLY, "states": {"count": 2, "horizon": 30}}
    job["tolerance"] = 3e-4
    job["investor"] = {**job["investor"], "consumption": {"max_rate": 1}}
    job |= {"policy": {"train": {"epochs": 100}}, "improve": {"rounds": 2, "epochs": 100}}
    results = [run(tmp_path, job, ranks=ranks, status=(0, 3)) for ranks in (0, 2, 3)]
    assert results[0]["states/steps"][:].max() > 12
    assert results[0]["critic/rounds/kept"][0] == 1
    first = dataset_bytes(results[0])
    assert all(dataset_bytes(result) == first for result in results[1:])
    costate("decode", tmp_path / "out.h5", "-o", tmp_path / "again.h5", status=(0, 3))
    again = dataset_bytes(h5py.File(tmp_path / "again.h5"))
    assert "decoded/weights_error" in again
    assert all(first[name] == value for name, value in again.items())


def test_a_critic_that_has_barely_learned_is_flagged(tmp_path):
    short = {"policy": {"train": {"epochs": 5}}, "improve": False, "harvest": {"max_paths": 512}}
    result = run(tmp_path, DIVIDEND, **short, status=3)
    miss = np.abs(result["decoded/weights"][:] - result["closed_form/weights"]).max(1)
    assert miss.max() > 0.01
    assert np.all(result["states/status"][miss > 0.01] != 0)


def test_a_critic_file_takes_its_factors_by_name(tmp_path):
    job = optimum.write_job(optimum.draw_problem(14), tmp_path)
    job["market"]["factors"]["names"] = ["factor_1", "factor_2"]
    job |= {"tolerance": 0.01, "harvest": {"max_paths": 256}, "improve": False}
    first = run(tmp_path, job, name="first", policy={"train": {"epochs": 200}}, status=(0, 3))
    factors = job["market"]["factors"]
    for key in ("names", "mean_reversion"):
        factors[key] = factors[key][::-1]
    for key in ("loading", "asset_covariance"):
        factors[key] = np.fliplr(factors[key]).tolist()
    factors["covariance"] = np.flip(factors["covariance"]).tolist()
    swapped = run(tmp_path, job, policy={"file": "first.h5"}, improve=False, status=(0, 3))
    np.testing.assert_allclose(swapped["reference/weights"], first["reference/weights"], atol=1e-5)


@pytest.mark.parametrize(
    ("limits", "consumes"), [({}, False), ({}, True), ({"long_only": True}, False)]
)
def test_an_infinite_value_is_named_from_the_horizon_at_which_it_starts(tmp_path, limits, consumes):
    """D' = omega D^2 - 2 kappa D + g (1 + C D)^2, with g = 1 / 0.0256, is a tangent."""
    job = copy.deepcopy({**DIVIDEND, "constraints": limits})
    job["market"]["factors"]["asset_covariance"] = [[0.001]]
    a, b, c = 0.000196 + 1e-6 / 0.0256, 0.002 / 0.0256 - 0.16, 1 / 0.0256
    root = np.sqrt(4 * a * c - b * b)
    critical = float(2 * (np.pi / 2 - np.arctan(b / root)) / root)
    spending = {"consumption": {"max_rate": 0.2}} if consumes else {}
    for share, status in ((0.95, 0), (1.05, 2)):
        job["investor"] = {"risk_aversion": 0.5, "horizon": share * critical, **spending}
        (tmp_path / "job.yaml").write_text(yaml.safe_dump(job))
        done = costate("check", tmp_path / "job.yaml", status=status)
    assert "infinite" in done.stderr
