"""The C API against `costate run` and closed forms, through the shared library."""

import re

import h5py
import numpy as np
import pytest
import yaml
from support import BUILD, ROOT, costate, launch

ASK = BUILD / "tests" / "api_ask"
EXAMPLE = BUILD / "examples" / "holdings"

MERTON = {
    "market": {
        "rate": 0.03,
        "excess_return": {"stocks": 0.05, "bonds": 0.01},
        "covariance": [[0.04, 0.001], [0.001, 0.0025]],
    },
    "investor": {"risk_aversion": 3, "horizon": 2, "discount": 0.1},
    "states": {"count": 3},
}
PREDICTABLE = {
    "market": {"generate": {"kind": "lko", "assets": 4}},
    "investor": {"risk_aversion": 4, "horizon": 1.5},
    "states": {"count": 3},
    "harvest": {"tolerance": 1e-3, "steps": 4, "paths": 128},
}
TRAINED = {
    **PREDICTABLE,
    "investor": {**PREDICTABLE["investor"], "consumption": {"max_rate": 0.7}},
    "constraints": {"long_only": True, "max_total": 1},
    "policy": {"train": {"epochs": 10, "batch": 64, "hidden": [8], "wealth_input": True}},
}
JOBS = {
    "exact": PREDICTABLE,
    "trained": TRAINED,
    "critic": {**TRAINED, "policy": {"train": {"epochs": 100}}},
    "formulas": {
        **MERTON,
        "investor": {
            **MERTON["investor"],
            "income": "0.2 * exp(-t)",
            "consumption": {"max_rate": 2},
        },
        "constraints": {"long_only": True, "max_total": 1},
        "policy": {"train": {"epochs": 100}},
        "improve": {"epochs": 100},
        "tolerance": 0.01,
    },
    "improved": {**TRAINED, "improve": {"rounds": 1, "states": 32, "epochs": 30}},
    "barrier": {**TRAINED, "decode": {"method": "barrier"}},
    "costs": {**TRAINED, "costs": {"proportional": 1e-3, "holdings": {"asset_2": 0.5}}},
}
FIELDS = [
    f"{group}/{name}{suffix}"
    for group, suffix in [("decoded", ""), ("decoded", "_se"), ("reference", "")]
    for name in ("weights", "consumption_rate")
]


def save(folder, job):
    path = folder / "job.yaml"
    path.write_text(yaml.safe_dump(job, sort_keys=False))
    return path


def solve(job, *options, status=0):
    costate("run", job, "-o", job.with_suffix(".h5"), "--force", *options, status=status)
    return job.with_suffix(".h5")


def ask(path, lines, *sets, status=0):
    text = "".join(" ".join(map(str, line)) + "\n" for line in lines)
    kind = "result" if path.suffix == ".h5" else "job"
    done = launch(ASK, kind, path, *sets, input=text, status=status)
    if status:
        return done.stderr
    assert done.stderr == ""
    return np.loadtxt(done.stdout.splitlines(), ndmin=2)


def stored(result, group=""):
    """A result's states as questions, and the answers that it holds."""
    with h5py.File(result) as file:
        states = [file["states"][name][:] for name in ("wealth", "horizon", "factors")]
        status = file[group + "states/status"][:]
        answers = [3 * (status != 0), status, *(file[group + name][:] for name in FIELDS)]
    return np.column_stack([range(len(status)), *states]), np.column_stack(answers)


@pytest.mark.parametrize("name", JOBS)
def test_a_job_and_its_result_give_the_bits_of_a_run_in_any_order(tmp_path, name):
    job = save(tmp_path, JOBS[name])
    result = solve(job)
    states, answers = stored(result, "improved/" if name == "improved" else "")
    order = [2, 0, 1, 2]
    assert np.isfinite(answers).all()
    np.testing.assert_array_equal(ask(job, states[order]), answers[order])
    job.unlink()
    np.testing.assert_array_equal(ask(result, states[order]), answers[order])


def test_holdings_replace_the_jobs_for_one_call(tmp_path):
    job = save(tmp_path, JOBS["costs"])
    holdings = [0.3, 0.0, 0.05, 0.2]
    states, moved = stored(solve(job, "--set", f"costs.holdings={holdings}"))
    _, usual = stored(result := solve(job))
    assert np.abs(moved[0] - usual[0]).max() > 1e-3
    answers = ask(result, [[*states[0], *holdings], states[0]])
    np.testing.assert_allclose(answers, [moved[0], usual[0]], rtol=0, atol=1e-12)
    np.testing.assert_array_equal(ask(result, states, f"costs.holdings={holdings}"), moved)


def test_a_flagged_state_has_its_own_code(tmp_path):
    harvest = {"tolerance": 1e-12, "steps": 4, "paths": 128, "max_paths": 256}
    result = solve(save(tmp_path, {**TRAINED, "harvest": harvest}), status=3)
    states, answers = stored(result)
    assert (answers[:, :2] == [3, 5]).all()
    np.testing.assert_array_equal(ask(result, states), answers)
    assert "max_paths" in launch(EXAMPLE, result, *states[0, 1:], status=3).stderr


def test_the_example_finds_mertons_weights_and_consumption(tmp_path):
    investor = {**MERTON["investor"], "consumption": {"max_rate": 10}}
    harvest = {"steps": 64, "extrapolate": True}
    job = save(tmp_path, {**MERTON, "investor": investor, "harvest": harvest})
    excess, years = np.array([0.05, 0.01]), 1.5
    weights = np.linalg.solve(MERTON["market"]["covariance"], excess) / 3
    nu = (0.1 + 2 * (0.03 + excess @ weights / 2)) / 3
    rate = nu / (1 + (nu - 1) * np.exp(-nu * years))
    for source in (job, solve(job)):
        rows = [line.split() for line in launch(EXAMPLE, source, 2.5, years).stdout.splitlines()]
        assert [row[0] for row in rows] == ["stocks", "bonds", "consumption"]
        values = [float(row[1]) for row in rows]
        assert values[:2] == pytest.approx(weights, abs=1e-7)
        assert values[2] == pytest.approx(rate, abs=2e-5)


@pytest.mark.parametrize(
    ("state", "words"),
    [
        ("0 1 0", "wealth must be above 0, not 0"),
        ("lots 1 0", "wealth must be above 0, not nan"),
        ("1e99 1 0", "change the unit of wealth"),
        ("1 0 0", "horizon must be above 0 and at most 1.5 years, not 0"),
        ("1 1.6 0", "at most 1.5 years, not 1.6"),
        ("1 1 inf", "the factor factor_1 must be finite"),
        ("1 1 0 0", "the state has 2 factors, but the market has 1"),
    ],
)
def test_a_bad_state_is_refused(tmp_path, state, words):
    done = launch(EXAMPLE, save(tmp_path, PREDICTABLE), *state.split(), status=2)
    assert words in done.stderr
    assert done.stdout == ""


def test_a_horizon_beyond_the_actor_or_the_steps_is_refused(tmp_path):
    job = save(tmp_path, TRAINED)
    longer = ["investor.horizon=400", "states.horizon=1"]
    actor = f"policy={{file: {solve(job)}}}"
    assert "at most 1.5 years" in ask(job, [[0, 1, 2, 0]], *longer, actor, status=2)
    job = save(tmp_path, PREDICTABLE)
    nested = "harvest.estimator=coupled"
    assert "too fast for 4 steps" in ask(job, [[0, 1, 400, 0]], *longer, nested, status=2)


def test_only_a_finished_result_is_opened(tmp_path):
    result = solve(save(tmp_path, MERTON))
    assert "decode or costs" in ask(result, [], "seed=1", status=2)
    with h5py.File(result, "r+") as file:
        file.attrs["complete"] = 0
    assert "unfinished" in ask(result, [], status=2)
    h5py.File(result, "w").close()
    assert "not a Costate result" in ask(result, [], status=2)
    assert "absent.h5" in ask(tmp_path / "absent.h5", [], status=2)


def test_the_library_exports_its_header_and_nothing_else():
    header = (ROOT / "include/costate/costate.h").read_text()
    symbols = launch("nm", "--dynamic", "--defined-only", BUILD / "libcostate.so").stdout
    exported = {line.split()[-1] for line in symbols.splitlines()}
    assert exported == set(re.findall(r"\b(costate_\w+)\(", header))
