"""A sweep on the command line: its table, its resumption, and what it will not overwrite."""

import csv
import os
import time

import h5py
import numpy as np
import pytest
import yaml
from oracles import HEDGING, dataset_bytes
from support import ROOT, costate

MERTON = {
    "market": {
        "excess_return": {"=1+1": 0.04, 'a,"b"': 0.03},
        "covariance": [[0.04, 0], [0, 0.09]],
    },
    "investor": {"risk_aversion": 3, "horizon": 1},
    "states": {"count": 1, "today": True},
    "outcomes": False,
}
AVERSIONS = ["--vary", "investor.risk_aversion", "2", "5"]


@pytest.fixture
def sweep(tmp_path):
    def start(*words, job=MERTON, **options):
        (tmp_path / "job.yaml").write_text(yaml.safe_dump(job, sort_keys=False))
        return costate("run", "job.yaml", "-o", "out", *words, cwd=tmp_path, **options)

    return start


def table(folder):
    with (folder / "out/table.csv").open(newline="") as file:
        return list(csv.DictReader(file))


def contents(folder):
    return {path.name: path.read_bytes() for path in (folder / "out").iterdir()}


def test_every_combination_gets_mertons_weights(sweep, tmp_path):
    done = sweep(*AVERSIONS, "--vary", "market.rate", "-0.01", "0.02", ranks=2)
    found = table(tmp_path)
    pairs = [(row["investor.risk_aversion"], row["market.rate"]) for row in found]
    assert pairs == [("2", "-0.01"), ("2", "0.02"), ("5", "-0.01"), ("5", "0.02")]
    for row in found:
        weights = [float(row[f"weight {name}"]) for name in ("=1+1", 'a,"b"')]
        assert weights == pytest.approx(np.array([1, 1 / 3]) / float(row["investor.risk_aversion"]))
        assert (row["ending"], row["file"]) == ("done", f"{row['member']}.h5")
    assert done.stdout.count("20.00%") == 2


def test_a_member_is_the_run_that_set_would_give(sweep, tmp_path):
    limits = [{"max_total": 0.1}, None]
    sweep(job={**HEDGING, "sweep": {"constraints": limits}})
    assert float(table(tmp_path)[0]["weight asset_1"]) == pytest.approx(0.1)
    (tmp_path / "one.yaml").write_text(yaml.safe_dump(HEDGING))
    costate("run", "one.yaml", "-o", "one.h5", "--set=constraints.max_total=0.1", cwd=tmp_path)
    with h5py.File(tmp_path / "one.h5") as alone, h5py.File(tmp_path / "out/0.h5") as member:
        assert dataset_bytes(alone) == dataset_bytes(member)


def test_values_stay_text_in_a_spreadsheet(sweep, tmp_path):
    sweep("--vary", "market.rate", "+0.01 + 0 * t", "-0.01", "--set", "certificate=false")
    assert [row["market.rate"] for row in table(tmp_path)] == ["'+0.01 + 0 * t", "-0.01"]


def test_a_stopped_sweep_resumes_and_a_finished_one_is_left_alone(sweep, tmp_path):
    words = ["--seeds", "1", "2", "3"]
    sweep(
        *words,
        job=HEDGING,
        status=75,
        env={**os.environ, "SLURM_JOB_END_TIME": str(int(time.time()) + 2)},
    )
    assert table(tmp_path)[-1]["ending"] == "unfinished"
    sweep(*words, job=HEDGING, ranks=2)
    assert [row["ending"] for row in table(tmp_path)] == ["done"] * 3
    before = contents(tmp_path)
    sweep(*words, job=HEDGING)
    assert contents(tmp_path) == before
    sweep(*words, "4", job=HEDGING)
    assert len(table(tmp_path)) == 4 and contents(tmp_path)["0.h5"] == before["0.h5"]


@pytest.mark.parametrize("values", [["2", "7"], ["2"]])
def test_another_sweep_replaces_nothing(sweep, tmp_path, values):
    sweep(*AVERSIONS)
    before = contents(tmp_path)
    assert "--force" in sweep(*AVERSIONS[:2], *values, status=2).stderr
    assert contents(tmp_path) == before


def test_a_users_own_table_is_kept(sweep, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/table.csv").write_text("mine\n")
    sweep(*AVERSIONS, status=2)
    assert contents(tmp_path) == {"table.csv": b"mine\n"}


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--vary investor.risk_aversion 2 -1", "risk_aversion"),
        ("--vary investor.risk 2 3", "no key 'investor.risk'"),
        ("--vary seed", "give the values"),
        ("--seeds 1 --vary seed 2", "twice"),
        ("--vary constraints.min_total 0 2 --set constraints.max_total=1", "member 1"),
    ],
)
def test_a_bad_member_is_refused_before_any_runs(sweep, tmp_path, words, message):
    assert message in sweep(*words.split(), status=2).stderr
    assert not (tmp_path / "out").exists()


def test_a_flagged_member_is_marked_and_the_rest_run(sweep, tmp_path):
    job = {**HEDGING, "harvest": {"max_paths": 128}, "constraints": {"max_total": 0.6}}
    assert "1 of 2" in sweep("--vary", "tolerance", "1e-5", "0.01", job=job, status=3).stderr
    assert [row["ending"] for row in table(tmp_path)] == ["flagged", "done"]


def test_a_diffusion_job_is_swept_too(tmp_path):
    job = ROOT / "jobs/diffusion/gaussian.yaml"
    small = ["--set=policy=null", "--set=evaluate.paths=4096"]
    costate("run", job, "-o", tmp_path / "out", "--seeds", "1", "2", *small)
    first, second = (float(row["log_evidence"]) for row in table(tmp_path))
    assert first != second and first == pytest.approx(second, abs=0.1)
