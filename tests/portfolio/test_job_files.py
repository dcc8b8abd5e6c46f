"""Jobs, their tables and their actors, through the load_job driver."""

import shutil

import h5py
import numpy as np
import pytest
import yaml
from support import BUILD, ROOT, launch

CASES = sorted((ROOT.parent / "shared/cases").glob("*/job.yaml"))
NAMES = ["0700", "ON", "BRK.B"]
COVARIANCE = np.array([[0.04, 0.01, 0.002], [0.01, 0.09, 0.003], [0.002, 0.003, 0.16]])
JOB = """\
market:
  rate: 0.03
  assets: [0700, ON, BRK.B]
  excess_return: mean.csv
  covariance: covariance.csv
  factors:
    names: [value, carry]
    mean_reversion: {value: 0.7, carry: 2}
    long_run_mean: {value: 0.1, carry: 0.2}
    covariance: {value: [0.01, 0], carry: [0, 0.02]}
    loading: loading.csv
    asset_covariance: [[0, 0], [0, 0], [0, 0]]
investor: {risk_aversion: 3, horizon: 2}
constraints: {long_only: true, max_total: 1}
"""
FILES = {
    "job.yaml": JOB,
    "mean.csv": "asset,mean\nON,0.05\n0700,0.04\nBRK.B,0.06\n",
    "covariance.csv": "asset,ON,0700,BRK.B\nBRK.B,.003,.002,.16\n"
    "0700,.01,.04,.002\nON,.09,.01,.003\n",
    "loading.csv": "asset,carry,value\n0700,2,1\nON,4,3\nBRK.B,6,5\n",
    "sectors.csv": "name,sector,ticker\nx,Tech,ON\ny,Tech,0700\nz,Banks,BRK.B\nw,Oil,XOM\n",
    "limits.csv": "name,min,max,ON,BRK.B\nspread,,0.1,1,-1\n",
    "states.csv": "carry,Horizon,id,wealth,value\n0.3,1.5,a,2,0.4\n0.1,2,b,1,0.2\n",
}


def load(job, *sets, output="-", **options):
    return launch(BUILD / "tests/load_job", job, output, *sets, **options)


def saved(job, name, *sets):
    load(job, *sets, output=job.parent / name)
    return h5py.File(job.parent / name)


def refusal(job, *sets):
    return load(job, *sets, status=2).stderr


def datasets(file):
    names = []
    file.visit(names.append)
    return {name: file[name][()].tolist() for name in names if isinstance(file[name], h5py.Dataset)}


@pytest.fixture
def job(tmp_path):
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)
    rng = np.random.default_rng(1)
    with h5py.File(tmp_path / "actor.h5", "w") as file:
        for i, shape in enumerate([(5, 4), (4, 5)]):
            file[f"actor/layer_{i}/weight"] = rng.normal(size=shape)
            file[f"actor/layer_{i}/bias"] = rng.normal(size=shape[0])
        file["actor"].attrs.update(activation=np.bytes_("tanh"), chart="softmax", horizon=2)
    return tmp_path / "job.yaml"


@pytest.mark.skipif(not CASES, reason="the shared cases are not here")
def test_the_shared_cases_load_with_their_states(tmp_path):
    for case in CASES:
        output = tmp_path / f"{case.parent.name}.h5"
        load(case, output=output)
        states = np.loadtxt(case.parent / "states.csv", delimiter=",", skiprows=1, ndmin=2)
        with h5py.File(output) as file:
            parts = [file["states"][name][()] for name in ("wealth", "horizon", "factors")]
        assert np.array_equal(np.column_stack(parts), states)


def test_labels_match_by_name(job):
    file = saved(job, "out.h5", "states.file=states.csv")
    assert list(file["market/asset"].asstr()) == NAMES
    assert list(file["market/excess_return"]) == [0.04, 0.05, 0.06]
    assert np.array_equal(file["market/covariance"], COVARIANCE)
    assert np.array_equal(file["market/loading"], [[1, 2], [3, 4], [5, 6]])
    assert np.array_equal(file["states/factors"], [[0.4, 0.3], [0.2, 0.1]])


MANDATE = [
    "constraints.max_weight={ON: 0.4}",
    "constraints.groups={file: sectors.csv, max: 0.7, min: {Banks: 0.1}}",
    "constraints.linear={file: limits.csv, 'no': {weights: {0700: 2}, min: 0.05}}",
    "costs={proportional: 1e-3, holdings: {ON: 0.5}}",
]


def test_the_mandate_has_every_limit(job):
    file = saved(job, "out.h5", *MANDATE)
    limits = file["constraints"]
    assert list(limits["limit"].asstr()) == ["total", "Banks", "Tech", "no", "spread"]
    assert np.array_equal(
        limits["matrix"], [[1, 1, 1], [0, 0, 1], [1, 1, 0], [2, 0, 0], [0, 1, -1]]
    )
    assert list(limits["row_lower"]) == [-np.inf, 0.1, -np.inf, 0.05, -np.inf]
    assert list(limits["row_upper"]) == [1, 0.7, 0.7, np.inf, 0.1]
    assert list(limits["upper"]) == [np.inf, 0.4, np.inf]
    assert list(file["costs/holdings"]) == [0, 0.5, 0]


@pytest.mark.parametrize(
    "sets",
    [
        [],
        MANDATE,
        ["policy.file=actor.h5", "states.file=states.csv", "evaluate=true", "improve=false"],
        ["market.assets=null", "market.excess_return={ON: 0.05, BRK.B: 0.06, 0700: 0.04}"],
        ["market={generate: {kind: affine, assets: 7}}", "policy.train.recipe=paper"],
        ["market={generate: {kind: merton, assets: 1}}", "seed=18446744073709551615"],
    ],
)
def test_the_resolved_job_means_the_same_anywhere(job, sets):
    first = saved(job, "first.h5", *sets)
    moved = job.parent / "elsewhere/job.yaml"
    moved.parent.mkdir()
    moved.write_text(load(job, *sets).stdout)
    assert datasets(saved(moved, "second.h5")) == datasets(first)
    assert load(moved).stdout == moved.read_text() == load("job.yaml", *sets, cwd=job.parent).stdout


def test_labels_in_another_letter_case_give_the_same_market(job):
    clean = datasets(saved(job, "clean.h5"))
    header, rest = FILES["covariance.csv"].split("\n", 1)
    (job.parent / "covariance.csv").write_text(header.swapcase() + "\n" + rest)
    assert datasets(saved(job, "lower.h5")) == clean


def test_a_result_restores_without_its_inputs(job):
    first = saved(job, "first.h5", *MANDATE[1:], ACTOR)
    for table in job.parent.glob("*.csv"):
        table.unlink()
    result = job.parent / "first.h5"
    again = saved(result, "again.h5", "decode.shift=false", "costs.proportional=0.002")
    changed = {k: datasets(again)[k] for k in ("costs/proportional", "costs/holding_period")}
    assert datasets(again) == {
        k: v for k, v in (datasets(first) | changed).items() if not k.startswith("states")
    }
    assert changed["costs/proportional"] == [0.002] * 3
    assert yaml.safe_load(again.attrs["job"])["decode"]["shift"] is False
    assert again["costs"].attrs["proportional"] == 0.002
    assert "run the job again" in refusal(result, "harvest.steps=9")


ACTOR = "policy.train.start=myopic"


@pytest.mark.parametrize(
    ("sets", "section", "expected"),
    [
        ([], "harvest", {"estimator": "tilted", "tolerance": 0, "paths": 128, "extrapolate": True}),
        (["harvest.paths=1e3", "harvest.steps=8"], "harvest", {"extrapolate": True}),
        (
            [ACTOR],
            "harvest",
            {"estimator": "coupled", "tolerance": 1e-4, "outer_paths": 32, "inner_paths": 4},
        ),
        (
            [ACTOR, "harvest.paths=1e3", "harvest.steps=8"],
            "harvest",
            {"tolerance": 0, "outer_paths": 124, "inner_paths": 8, "extrapolate": False},
        ),
        (["harvest.graph=feedback"], "harvest", {"estimator": "anchored", "sampling": "random"}),
        ([ACTOR, "investor.horizon=10"], "harvest", {"steps": 80}),
        ([], "improve", {"rounds": 5}),
        ([ACTOR, "harvest.steps=8"], "improve", {"rounds": 5}),
        ([ACTOR, "harvest.steps=8", "harvest.paths=64"], "improve", {"rounds": 0}),
        (["improve=false"], "improve", {"rounds": 0}),
        (["evaluate={}"], "evaluate", {"paths": 65536, "factors": [0.1, 0.2]}),
        (["constraints=null"], "policy", {"exact": True}),
    ],
)
def test_defaults(job, sets, section, expected):
    assert expected.items() <= yaml.safe_load(load(job, *sets).stdout)[section].items()


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ("market.covariance=[[1,0,0],[0.1,1,0],[0,0,1]]", "not symmetric: row ON, column 0700"),
        ("market.covariance=[[1,2,0],[2,1,0],[0,0,1]]", "not positive definite: asset ON"),
        ("market.covariance=[[1,1,0],[1,1.0000000000001,0],[0,0,1]]", "numerically singular"),
        ("market.factors.asset_covariance=[[0,0.1],[0,0],[0,0]]", "factor carry"),
        ("market.excess_return=[1, 2]", "number of assets is 3"),
        ("market.assets=[700, ON, BRK.B]", '"0700"'),
        ("market.covariance=none.csv", "cannot open"),
        ("constraints.min_weight=0.5", "constraints"),
        ("harvest={steps: 3, estimator: coupled}", "at least 4 steps"),
        ("harvest={estimator: anchored, outer_paths: 12}", "at least 14"),
        ("harvest={graph: feedback, estimator: coupled}", "use anchored"),
        ("policy.exact=true", "closed form"),
        ("states.horizon=[1, 3]", "beyond the investor's"),
        ("states.wealth=1e100", "unit of wealth"),
        ("states.factors={value: [1, 0], carry: 0}", "backwards"),
    ],
)
def test_bad_jobs_are_refused(job, change, words):
    assert words in refusal(job, change)


def test_a_limit_is_never_weakened_in_silence(job):
    (job.parent / "sectors.csv").write_text("ON,Tech\n0700,TECH\nBRK.B,Banks\n")
    (job.parent / "limits.csv").write_text("name,min,max,ON\n")
    assert "look like one" in refusal(job, MANDATE[1])
    assert "no limits" in refusal(job, MANDATE[2])
    assert "missing" in refusal(job, "market.excess_return={ON: 1}")


def test_a_bad_state_is_named_by_line(job):
    (job.parent / "states.csv").write_text(FILES["states.csv"] + "0,1,c,-1,0\n")
    assert "states.csv:4: wealth must be above 0" in refusal(job, "states.file=states.csv")


def test_drawn_states_fill_their_ranges(job):
    states = saved(
        job, "out.h5", "states={count: 1e4, horizon: 1, factors: {carry: 5, value: [1, 2]}}"
    )["states"]
    assert set(states["horizon"]) == {1} and set(states["factors"][:, 1]) == {5}
    wealth, value = states["wealth"][()], states["factors"][:, 0]
    assert np.allclose(np.quantile(wealth, [0, 0.5, 1]), [0.3, 1.65, 3], atol=0.05)
    assert abs(np.corrcoef(wealth, value)[0, 1]) < 0.04


@pytest.mark.parametrize(
    ("kind", "assets", "factors"), [("merton", 300, 0), ("lko", 1, 1), ("affine", 2, 16)]
)
def test_generated_markets_are_definite(job, kind, assets, factors):
    file = saved(
        job,
        "out.h5",
        f"market={{generate: {{kind: {kind}, assets: {assets}, factors: {factors}}}}}",
    )
    joint = file["market/joint_covariance"][()]
    assert len(joint) == assets + factors and np.linalg.eigvalsh(joint)[0] > 1e-4


def test_a_history_gives_the_mean_return(job):
    returns = np.random.default_rng(2).normal(0.01, 0.04, (24, 2)).round(4)
    rows = [f"{2020 + t // 12}-{t % 12 + 1:02}-28,{a},{b}" for t, (a, b) in enumerate(returns)]
    (job.parent / "returns.csv").write_text("\n".join(["date,A,B", *rows]))
    file = saved(
        job, "out.h5", "market={rate: 0.02, history: {returns: returns.csv, unit: fraction}}"
    )
    assert np.allclose(file["market/excess_return"], 12 * returns.mean(0) - 0.02, rtol=1e-12)


def test_a_reordered_market_moves_the_actor_with_it(job):
    first = saved(job, "first.h5", "policy.file=actor.h5")["actor"]
    order = ["market.assets=[BRK.B, 0700, ON]", "market.factors.names=[carry, value]"]
    second = saved(job, "second.h5", "policy.file=first.h5", *order)["actor"]
    assert np.array_equal(second["layer_0/weight"], first["layer_0/weight"][()][:, [0, 2, 1, 3]])
    for name in ("layer_1/weight", "layer_1/bias"):
        assert np.array_equal(second[name], first[name][()][[2, 0, 1, 3]])


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ("constraints.long_only=false", "needs the constraints long_only"),
        ("constraints.max_weight=0.5", "bounds on a weight"),
        ("constraints.min_total=0.5", "limit 'total'"),
        ("investor.consumption.max_rate=1", "needs 5"),
        ("investor.horizon=3", "horizon is 2 years"),
        ("policy.group=other", "no group /other"),
    ],
)
def test_an_actor_must_fit(job, change, words):
    assert words in refusal(job, "policy.file=actor.h5", change)


def test_our_actors_remember_what_they_were_made_for(job):
    saved(job, "ours.h5", "policy.file=actor.h5").close()

    def edited(edit):
        shutil.copy(job.parent / "ours.h5", job.parent / "edited.h5")
        with h5py.File(job.parent / "edited.h5", "a") as file:
            edit(file)
        return refusal(job, "policy.file=edited.h5")

    assert "made for max_total 1" in refusal(job, "policy.file=ours.h5", "constraints.max_total=2")
    assert "unfinished" in edited(lambda file: file.attrs.create("complete", 0))
    assert "newer" in edited(lambda file: file["actor"].attrs.create("format_version", 2))
    assert "NaN" in edited(lambda file: file["actor/layer_0/bias"].write_direct(np.full(5, np.nan)))
    assert "no layer_0" in edited(lambda file: file.pop("actor/layer_0"))


def test_misshapen_actors_are_refused(job):
    saved(job, "ours.h5", "policy.file=actor.h5").close()
    rng = np.random.default_rng(3)
    stored = datasets(h5py.File(job.parent / "ours.h5")["actor"])
    axes = ("scaling", "input", "output")
    for name in [name for name in stored if name.split("/")[-1] not in axes]:
        shutil.copy(job.parent / "ours.h5", job.parent / "edited.h5")
        with h5py.File(job.parent / "edited.h5", "a") as file:
            del file["actor"][name]
            file["actor"][name] = rng.normal(size=rng.integers(9, 12, rng.integers(1, 4)))
        assert "edited.h5" in refusal(job, "policy.file=edited.h5")
