"""The summary: its figures are the file's, it fits a screen, and each remedy helps."""

import re

import h5py
import numpy as np
import pytest
import yaml
from oracles import HEDGING, THREE_ASSETS, kim_omberg, run, write_actor
from support import ROOT, costate
from values import DIVIDEND

SAVER = yaml.safe_load((ROOT / "jobs/quickstart.yaml").read_text())
SAVER["states"] = {"count": 4, "today": True}
MANY = {
    "market": {"generate": {"kind": "merton", "assets": 500}},
    "investor": {"risk_aversion": 5, "horizon": 1, "wealth": 2.5e6},
    "constraints": {"long_only": True, "max_total": 1, "max_weight": 0.02},
    "states": {"count": 1, "today": True},
}
ROUGH_ACTOR = {"train": {"start": "random", "epochs": 20}}


def shown(folder, *words):
    summary = costate("show", folder / "out.h5", *words).stdout
    if not words:
        lines = summary.splitlines()[1:]
        assert len(lines) < 24 and max(map(len, lines)) <= 80, summary
    return summary


def rows(summary):
    found = re.findall(r"^  (\S.*?)((?: +[-+]?[\d.]+%)+)$", summary, re.M)
    return {name: np.array(cells.replace("%", "").split(), float) / 100 for name, cells in found}


def figure(summary, before):
    return float(re.search(before + r" ([\d.,]*\d)", summary)[1].replace(",", ""))


def test_the_summary_gives_the_stored_answer(tmp_path):
    result = run(tmp_path, SAVER)
    summary, decoded = shown(tmp_path), result["decoded"]
    weights, myopic = decoded["weights"][0], decoded["myopic_weights"][0]
    table = np.array([rows(summary)[name] for name in ("stocks", "bonds", "cash")])
    assert table[:2] == pytest.approx(np.c_[weights, myopic, weights - myopic], abs=5e-5)
    assert table.sum(axis=0) == pytest.approx([1, 1, 0], abs=2e-4)
    assert 1 <= figure(summary, "at most") / 100 / decoded["weights_error"][0] < 1.1
    assert figure(summary, "Consume") == pytest.approx(100 * decoded["consumption_rate"][0], 1e-3)
    best, plain = result["certificate/return"]
    assert figure(summary, "over myopic:") == pytest.approx(1e4 * (best - plain), 0.01)
    assert figure(summary, "more than") == pytest.approx(1e4 * result["certificate/gap"][0], 0.05)
    assert "KKT" not in summary and "--set" not in summary
    assert all(w in shown(tmp_path, "-v") for w in ("KKT", "sampling", "time step", "the policy"))
    assert costate("run", tmp_path / "out.yaml", "-o", tmp_path / "out.h5").stdout == summary


def test_a_job_with_states_of_its_own_still_gets_todays_answer_and_lines(tmp_path):
    result = run(tmp_path, HEDGING)
    assert result["states/horizon"][0] != 1.5
    exact = kim_omberg(HEDGING, np.array([1.5]), np.array([0.2]))[0][0]
    assert rows(shown(tmp_path))["asset_1"][0] == pytest.approx(exact, abs=2e-3)
    _, horizons, factors = result["lines/value"]
    _, by_horizon, by_factor = result["lines/weights"][:, :, 0]
    assert by_horizon == pytest.approx(kim_omberg(HEDGING, horizons, np.full(41, 0.2))[0], abs=1e-5)
    assert by_factor == pytest.approx(kim_omberg(HEDGING, np.full(41, 1.5), factors)[0], abs=1e-5)
    assert result["lines/myopic_weights"][2, :, 0] == pytest.approx((0.02 + 0.2 * factors) / 0.12)


def test_lines_under_formulas_keep_to_the_states_that_were_checked(tmp_path):
    job = yaml.safe_load((ROOT / "jobs/formulas/stochastic_volatility.yaml").read_text())
    states = {"count": 2, "today": True, "factors": {"variance": [0.02, 0.05]}}
    result = run(tmp_path, job, states=states, certificate=False, outcomes=False)
    assert result["lines/value"][2] == pytest.approx(np.linspace(0.02, 0.05, 41))
    assert "variance = 0.03" in shown(tmp_path)


def test_five_hundred_assets_fit_a_screen(tmp_path):
    weights = run(tmp_path, MANY)["decoded/weights"][0]
    summary = shown(tmp_path)
    assert "wealth 2,500,000," in summary
    assert f"494 more ({np.count_nonzero(weights) - 6} held)" in summary
    assert sum(rows(summary).values()) == pytest.approx([1], abs=4e-4)


def test_trades_are_shown_under_costs(tmp_path):
    held = {"stocks": 0.2, "bonds": 0.32}
    run(tmp_path, SAVER, costs={"proportional": 0.005, "holdings": held})
    summary = shown(tmp_path)
    for name, holding in held.items():
        assert rows(summary)[name][0] - rows(summary)[name][-1] == pytest.approx(holding, abs=1e-4)
    assert "without trading costs" in summary


def test_names_cannot_steer_a_terminal(tmp_path):
    names = ["\x1b[2Jwiped", "東京" * 20, "100%s"]
    run(tmp_path, THREE_ASSETS, market={**THREE_ASSETS["market"], "assets": names})
    assert {"?[2Jwiped", "東京" * 5 + "東", "100%s", "cash"} == set(rows(shown(tmp_path)))


def follow_remedy(folder, status, command="run"):
    """Runs the job again with the summary's own words, and gives them and the new summary."""
    words = re.search(r"^  --set .*", shown(folder), re.M)[0].split()
    with h5py.File(folder / "out.h5") as result:
        assert result.attrs["remedy"].decode().split() == words[1::2]
    job, out = folder / "out.yaml", folder / "out.h5"
    return " ".join(words), costate(
        command, job, "-o", out, "--force", *words, status=status
    ).stdout


@pytest.mark.parametrize(
    ("sections", "status", "key"),
    [
        ({"harvest": {"max_paths": 128}, "tolerance": 5e-4}, 3, "harvest.max_paths"),
        ({"policy": {"train": {"epochs": 10}}, "improve": False}, 3, "policy=null"),
        ({"policy": {"train": {"learning_rate": 0.3}}, "improve": False}, 3, "policy=null"),
        ({"policy": ROUGH_ACTOR, "improve": False, "harvest": {"max_paths": 256}}, 3, "improve"),
        ({"harvest": {"estimator": "anchored", "max_paths": 512}}, 3, "harvest=null"),
    ],
)
def test_a_remedy_clears_the_flag(tmp_path, sections, status, key):
    run(tmp_path, SAVER, status=status, **sections)
    assert "is flagged: it missed" in shown(tmp_path) or "FLAGGED" in shown(tmp_path)
    words, again = follow_remedy(tmp_path, status=0)
    assert key in words
    assert not re.search("FLAGGED|is flagged:|--set", again)


def test_a_critic_that_settled_too_soon_trains_on(tmp_path):
    """It was judged at one state of many that lie far apart."""
    job = {**DIVIDEND, "investor": {"risk_aversion": 5, "horizon": 50}}
    states = {"count": 32, "today": True, "factors": [[-0.4, 0.4]]}
    limits, improve = {"long_only": True, "max_total": 1}, {"states": 1, "tolerance": 2e-3}
    run(tmp_path, job, constraints=limits, states=states, improve=improve, status=3)
    assert "improve.rounds" in follow_remedy(tmp_path, status=0)[0]


def test_a_withheld_certificate_is_restored(tmp_path):
    job = {**DIVIDEND, "investor": {"risk_aversion": 20, "horizon": 50}, "improve": False}
    policy = {"train": {"epochs": 1, "learning_rate": 1e-6}}
    run(
        tmp_path,
        job,
        command="train",
        policy=policy,
        constraints={"long_only": True, "max_total": 1},
    )
    assert "withheld" in shown(tmp_path)
    assert "no policy beats" in follow_remedy(tmp_path, status=0, command="train")[1]


def test_todays_state_is_trained_for_though_the_jobs_states_lie_far_from_it(tmp_path):
    market = {**SAVER["market"], "factors": {**SAVER["market"]["factors"], "initial": [0.2]}}
    states = {"count": 4, "horizon": [0.5, 1], "factors": {"yield": 0.035}}
    result = run(tmp_path, SAVER, market=market, states=states)
    assert result["today/states/status"][0] == 0


def test_an_actor_that_runs_away_is_replaced(tmp_path):
    layers = [(np.array([[0, -60.0, 0]]), np.zeros(1))]
    policy = write_actor(tmp_path / "actor.h5", layers, "identity", horizon=1.5)
    budget = {"harvest": {"steps": 4, "paths": 64}, "evaluate": {"paths": 1024}}
    run(tmp_path, HEDGING, policy=policy, **budget, status=3)
    assert "FLAGGED" not in follow_remedy(tmp_path, status=0)[1]


def test_a_tolerance_measures_what_an_experiment_leaves_out(tmp_path):
    run(tmp_path, HEDGING, policy={"exact": True}, harvest={"paths": 64, "steps": 4})
    summary = shown(tmp_path)
    assert "leaving out" in summary and "not today's" in summary
    words = re.search(r"--set \S+", summary)[0].split()
    again = costate("run", tmp_path / "out.yaml", "-o", tmp_path / "again.h5", *words).stdout
    assert "leaving out" not in again and "Today:" in again
