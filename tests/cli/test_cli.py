"""The command line's usage, messages and exit statuses."""

import h5py
import pytest
import yaml
from oracles import HEDGING, THREE_ASSETS, dataset_bytes, run
from support import costate


@pytest.fixture
def job(tmp_path):
    (tmp_path / "job.yaml").write_text(yaml.safe_dump(THREE_ASSETS))
    return tmp_path / "job.yaml"


def test_help_version_and_keys():
    assert all(word in costate("--help").stdout for word in ("decode", "--time-limit", "75"))
    assert costate("--version", ranks=2).stdout.count("costate ") == 1
    assert "harvest.tolerance" in costate("keys").stdout


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("", "name a command"),
        ("walk JOB", "unknown command"),
        ("run JOB", "usage: costate run"),
        ("run JOB OUT", "one argument too many"),
        ("run JOB -o OUT --frce", "unknown option --frce"),
        ("run JOB -o", "needs a value"),
        ("run JOB -o OUT --time-limit soon", "not a time"),
        ("run JOB -o OUT --set harvest.pahts=64", "paths"),
        ("run JOB -o /no/such/folder/out.h5", "/no/such/folder"),
        ("check JOB --as show", "--as goes with"),
        ("run JOB -o OUT --as train", "--as goes with"),
        ("show JOB", "job.yaml"),
    ],
)
def test_bad_usage_gets_one_message_and_no_output(job, words, message):
    names = {"JOB": job, "OUT": job.parent / "out.h5"}
    done = costate(*(names.get(word, word) for word in words.split()), status=2)
    assert message in done.stderr
    assert done.stderr.count("\n") == 1
    assert list(job.parent.iterdir()) == [job]


def test_many_ranks_give_one_message(job):
    done = costate("check", job, "--set", "investor.horizon=-1", status=2, ranks=3)
    assert done.stderr.count("costate: ") == 1


def test_check_prints_a_job_that_gives_the_same_result(job):
    resolved = costate("check", job).stdout
    assert "core-seconds" in resolved
    again = run(job.parent, yaml.safe_load(resolved), name="again")
    assert dataset_bytes(again) == dataset_bytes(run(job.parent, THREE_ASSETS))


def test_decode_refuses_its_own_input_and_unfinished_results(job):
    out = job.parent / "out.h5"
    costate("run", job, "-o", out)
    assert "both the input" in costate("decode", out, "-o", out, "--force", status=2).stderr
    with h5py.File(out, "r+") as result:
        result.attrs["complete"] = 0
    assert "unfinished" in costate("decode", out, "-o", job.parent / "b.h5", status=2).stderr
    assert "unfinished" in costate("show", out).stdout


def test_infinite_utility_is_refused(tmp_path):
    factors = {**HEDGING["market"]["factors"], "asset_covariance": [[0.03]]}
    bold = {"market": {**HEDGING["market"], "factors": factors}}
    bold["investor"] = {"risk_aversion": 0.2, "horizon": 10}
    (tmp_path / "job.yaml").write_text(yaml.safe_dump(bold))
    assert "infinite" in costate("check", tmp_path / "job.yaml", status=2).stderr
