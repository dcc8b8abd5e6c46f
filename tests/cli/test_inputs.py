"""A run never harms the files that it reads, and knows them by their contents."""

import os
import shutil
import time

import h5py
import pytest
from costate_analysis import Result, ResultError, export_csv
from support import ROOT, costate

DIFFUSION = ROOT / "jobs/diffusion/four_modes.yaml"
JOB = """\
market: {excess_return: mu.csv, covariance: [[0.04, 0.01], [0.01, 0.09]]}
investor: {risk_aversion: 3, horizon: 1}
states: {file: states.csv}
harvest: {paths: 256, steps: 4}
"""
RUN = ["run", "job.yaml", "-o", "out.h5"]


@pytest.mark.parametrize("group", ["/", "actor"])
def test_a_diffusion_actor_in_a_later_format_is_refused(tmp_path, group):
    actor = tmp_path / "actor.h5"
    training = "--set=policy={train: {epochs: 1}}"
    costate("train", DIFFUSION, "-o", actor, training, status=(0, 3))
    check = ["check", DIFFUSION, f"--set=policy={{file: {actor}}}"]
    costate(*check)
    with h5py.File(actor, "r+") as file:
        file[group].attrs["format_version"] = 99
    assert "format_version 99" in costate(*check, status=2).stderr


def files_of(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def folder(tmp_path):
    path = tmp_path / "study"
    path.mkdir()
    (path / "job.yaml").write_text(JOB)
    (path / "mu.csv").write_text("0.04\n0.06\n")
    (path / "states.csv").write_text("wealth,horizon\n1,1\n2,1\n")
    return path


@pytest.mark.parametrize(
    ("command", "output", "role"),
    [
        ("run", "job.yaml", "the job"),
        ("run", "../study/mu.csv", "market.excess_return"),
        ("run", "symbolic", "states.file"),
        ("run", "hard", "market.excess_return"),
        ("train", "states.csv", "states.file"),
        ("run", "beside", "working file"),
    ],
)
def test_an_output_that_is_an_input_is_refused(folder, command, output, role):
    (folder / "symbolic").symlink_to("states.csv")
    (folder / "hard").hardlink_to(folder / "mu.csv")
    (folder / "mu.csv").rename(folder / "beside.partial")
    (folder / "mu.csv").symlink_to("beside.partial")
    before = files_of(folder)
    errors = costate(command, "job.yaml", "-o", output, "--force", cwd=folder, status=2).stderr
    assert role in errors and "choose another output" in errors
    assert files_of(folder) == before


def test_an_actor_is_not_replaced_by_the_run_that_reads_it(folder):
    for job, ranks in ((folder / "job.yaml", 2), (DIFFUSION, 0)):
        output = ["-o", folder / "actor.h5", "--force"]
        costate("train", job, *output, "--set=policy={train: {epochs: 1}}", status=(0, 3))
        before = files_of(folder)
        policy = f"--set=policy={{file: {folder / 'actor.h5'}}}"
        errors = costate("run", job, *output, policy, ranks=ranks, status=2).stderr
        assert "both the input" in errors
        assert files_of(folder) == before


def test_training_may_replace_the_actor_that_the_job_would_otherwise_read(folder):
    words = ["train", "job.yaml", "-o", "actor.h5", "--set=policy={file: actor.h5}"]
    late = os.environ | {"SLURM_JOB_END_TIME": str(int(time.time()) + 4)}
    for _ in range(2):
        costate(*words, cwd=folder, env=late, status=(0, 75))


def test_a_backtest_keeps_its_prices(tmp_path):
    shutil.copytree(ROOT / "jobs/backtest", tmp_path / "copy")
    words = ["backtest", "job.yaml", "-o", "prices.csv.gz", "--force"]
    assert "both the input" in costate(*words, cwd=tmp_path / "copy", status=2).stderr


def test_an_export_keeps_the_tables_of_its_job(folder):
    costate(*RUN, cwd=folder)
    with Result(folder / "out.h5") as result, pytest.raises(ResultError, match="is an input"):
        export_csv(result, folder / "mu.csv", force=True)


def test_a_moved_folder_is_the_same_job(folder):
    costate(*RUN, cwd=folder)
    moved = folder.rename(folder.with_name('moved "far"\\'))
    before = files_of(moved)
    costate(*RUN, cwd=moved)
    assert files_of(moved) == before
    costate(*RUN[:-1], "again.h5", "--set=market.excess_return=[0.04, 0.06]", cwd=moved)
    assert "another job" in costate(*RUN[:-1], "again.h5", cwd=moved, status=2).stderr
    errors = costate(*RUN, "--set=harvest.steps=5", cwd=moved, status=2).stderr
    assert '"steps: 4" where this run has "steps: 5"' in errors
    (moved / "mu.csv").write_text("0.04\n0.07\n")
    assert "other input files" in costate(*RUN, cwd=moved, status=2).stderr
