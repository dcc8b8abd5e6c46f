"""Jobs past the stated limits, under a memory cap, and results that have been tampered with."""

import gzip
import os
import resource
import shutil

import h5py
import numpy as np
import pytest
import yaml
from oracles import HEDGING, run
from support import COSTATE, costate

BOMB = "a0: &a0 1\n" + "".join(f"a{i + 1}: &a{i + 1} [{f'*a{i},' * 20}]\n" for i in range(12))
SANITIZED = b"__asan_init" in COSTATE.read_bytes()


def cap_memory():
    if not SANITIZED:  # The sanitizer reserves terabytes.
        resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))


def refusal(folder, text, *sets):
    (folder / "job.yaml").write_text(text)
    words = ["run", folder / "job.yaml", "-o", folder / "out.h5", *(f"--set={s}" for s in sets)]
    done = costate(*words, status=2, preexec_fn=cap_memory, timeout=30)
    assert not (folder / "out.h5").exists()
    return done.stderr


@pytest.mark.parametrize(
    "setting",
    [
        "market={generate: {kind: merton, assets: 4001}}",
        "market={generate: {kind: lko, assets: 3, factors: 17}}",
        "harvest.steps=10001",
        "harvest.paths=18446744073709551616",
        "states.count=1e9",
        "policy={train: {hidden: [4097]}}",
        "policy={train: {epochs: 1e12}}",
    ],
)
def test_a_size_past_its_limit_is_refused(tmp_path, setting):
    assert setting.split("=")[0] in refusal(tmp_path, yaml.safe_dump(HEDGING), setting)


@pytest.mark.parametrize(
    ("text", "cause"),
    [(BOMB, "alias"), ("a: " + "[" * 100000, "deep"), ("# " + "x" * 70_000_000, "large")],
    ids=["aliases", "depth", "size"],
)
def test_a_monstrous_job_file_is_refused(tmp_path, text, cause):
    assert cause in refusal(tmp_path, text)


def test_a_compressed_bomb_of_a_table_is_refused(tmp_path):
    (tmp_path / "bomb.csv.gz").write_bytes(gzip.compress(b"1," * (1 << 22)) * 200)
    assert "bomb.csv.gz" in refusal(
        tmp_path, yaml.safe_dump(HEDGING), "market.covariance=bomb.csv.gz"
    )


def tamper(result, rng):
    """Deletes, reshapes, retypes or garbles one dataset or attribute."""
    names = ["/"]
    result.visit(names.append)
    item = result[rng.choice(names)]
    junk = [np.nan, -1, 1e30, "text", np.zeros((3, 2, 5)), np.zeros(0), np.full(40, np.inf)]
    value = junk[rng.integers(len(junk))]
    if isinstance(item, h5py.Group):
        if item.attrs:
            item.attrs[rng.choice(sorted(item.attrs))] = value
    elif item.dtype.kind == "f" and item.size and rng.random() < 0.4:
        item[...] = junk[rng.integers(3)]
    else:
        name = item.name
        del result[name]
        if rng.random() < 0.7:
            result[name] = value


def test_a_tampered_result_never_crashes_its_readers(tmp_path):
    job = {
        **HEDGING,
        "constraints": {"min_weight": -1, "max_total": 2},
        "policy": {"train": {"epochs": 3, "hidden": [3], "steps": 2}},
        "harvest": {"steps": 2, "paths": 32, "holdout": True, "extrapolate": True},
        "improve": {"rounds": 1, "states": 4, "epochs": 1},
        "evaluate": {"paths": 4, "steps": 2},
    }
    run(tmp_path, job, status=(0, 3)).close()
    bad, out = tmp_path / "bad.h5", tmp_path / "again.h5"
    reuse = ["run", tmp_path / "out.yaml", "--set=policy={file: bad.h5}", "--set=improve=false"]
    statuses = set()
    for seed in range(int(os.environ.get("COSTATE_FUZZ", 25))):
        shutil.copy(tmp_path / "out.h5", bad)
        with h5py.File(bad, "r+") as result:
            for turn in range(4):
                tamper(result, np.random.default_rng([seed, turn]))
        for words in (["show", bad], ["decode", bad, "-o", out], [*reuse, "-o", out]):
            done = costate(*words, "--force", status=(0, 1, 2, 3), timeout=30)
            assert "Sanitizer" not in done.stderr and "runtime error" not in done.stderr
            statuses.add(done.returncode)
    assert {0, 2} <= statuses
