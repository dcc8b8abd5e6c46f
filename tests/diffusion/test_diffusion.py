"""The diffusion family through the command line, against closed forms and quadrature."""

from functools import partial

import h5py
import numpy as np
import pytest
import xarray
from diffusion_support import JOBS, assert_same_bits, read, run_job, sit_briefly, words
from scipy.special import logsumexp
from support import costate

EXACT = "policy={exact: true}"
UNAIDED = "policy.train.skip=false"
LOG_EVIDENCE = {"four_modes": -1.298662, "sixteen_dimensions": -8.034928}


@pytest.fixture
def run(tmp_path):
    return partial(run_job, tmp_path)


@pytest.mark.parametrize("noise", ["zero", 1, "memoryless"])
def test_ou_is_stationary(run, noise):
    prior = {"means": [[0]], "std": 0.5**0.5}
    model = {"prior": prior, "process": "ou", "gamma": 1, "theta": 0.5, "horizon": 3}
    out = run({"diffusion": model | {"noise": noise}, "evaluate": {"paths": 100000}})
    print("variance", out["samples/x"].var())
    assert out["samples/x"].var() == pytest.approx(0.5, abs=0.01)
    assert out["samples@kind"] == "exact"


def test_probability_flow_keeps_a_mismatched_start(run):
    matched, mismatched = run("probability_flow", "diffusion.initial=null"), run("probability_flow")
    print("variances", matched["samples/x"].var(), mismatched["samples/x"].var())
    assert matched["samples/x"].var() == pytest.approx(0.240428, rel=0.02)
    assert mismatched["samples/x"].var() == pytest.approx(0.380351, rel=0.02)
    assert (matched["samples@kind"], mismatched["samples@kind"]) == ("exact", "approximate")


def test_harvest_decodes_the_exact_control(run, tmp_path):
    (tmp_path / "states.csv").write_text("x_1,time\n0.5,0.5\n-1,0.99\n")
    out = run("gaussian", EXACT, f"states={{file: {tmp_path}/states.csv}}", command="harvest")
    control, error = out["decoded/control"][0, 0], out["decoded/control_se"][0, 0]
    print("control", control, error)
    assert error == pytest.approx(0.0165, rel=0.1)
    assert abs(control - 2.827862) < 4 * error
    assert out["reference/exact_control"][0, 0] == pytest.approx(2.827862, abs=1e-6)
    assert out["decoded/control"][1] == pytest.approx(out["reference/control"][1], rel=0.01)


def test_harvest_flags_heavy_tails(run):
    state = "states={time: 0.3, x: [[0, 0]]}"
    near = run("four_modes", EXACT, state, command="harvest")
    far = run("separated_modes", EXACT, state, command="harvest", status=3)
    assert near["adjoints/largest_share"].max() < 0.05 < far["adjoints/largest_share"].max()
    assert list(far["states/status"]) == [4]
    assert "heavy tails" in far["stderr"]


@pytest.mark.parametrize("job", LOG_EVIDENCE)
def test_exact_control_gives_the_evidence(run, job):
    out = run(job, EXACT)
    print("evidence", out["samples@log_evidence"], "effective", out["samples@effective_size"])
    assert out["posterior@log_evidence"] == pytest.approx(LOG_EVIDENCE[job], abs=1e-6)
    assert out["samples@log_evidence"] == pytest.approx(LOG_EVIDENCE[job], abs=0.02)
    assert out["samples@effective_size"] > 0.8 * 20000
    assert out["samples@kind"] == "exact"


def test_summary_is_that_of_the_stored_samples(run, tmp_path):
    out = run("four_modes", "policy={none: true}", "evaluate.paths=5001")
    x, log_weight = out["samples/x"], out["samples/log_weight"]
    weight = np.exp(log_weight - logsumexp(log_weight))
    gaps = x[:, None] - out["diffusion/prior_means"]
    logits = np.log([0.1, 0.2, 0.3, 0.4]) - (gaps**2).sum(-1) / 0.5
    shares = np.exp(logits - logsumexp(logits, axis=1, keepdims=True))
    due = {
        "@log_evidence": logsumexp(log_weight) - np.log(5001),
        "@elbo": log_weight.mean(),
        "@effective_size": 1 / (weight**2).sum(),
        "@total_variation": np.abs(shares.mean(0) - out["posterior/weights"]).sum() / 2,
        "/weighted_mode_weights": weight @ shares,
        "/weighted_mean": weight @ x,
        "/weighted_variance": weight @ (x - weight @ x) ** 2,
        "/variance": x.var(0, ddof=1),
    }
    for name, value in due.items():
        assert out["samples" + name] == pytest.approx(value, rel=1e-9), name
    assert out["samples@kind"] == "weighted"
    with xarray.open_dataset(tmp_path / "out.h5", group="samples") as samples:
        assert samples.x.dims == ("path", "coordinate")


@pytest.mark.parametrize(
    ("process", "alpha", "noise"),
    [
        ({"process": "flow"}, 0.9, 0.01),
        ({"process": "vp", "b0": 0.1, "b1": 20}, np.exp(-0.1095 / 2), 1 - np.exp(-0.1095)),
        ({"process": "ou", "horizon": 5}, np.exp(-0.5), 1 - np.exp(-1)),
        ({"process": "brownian", "horizon": 9}, 1, 0.9),
    ],
)
def test_early_stop_against_quadrature(run, process, alpha, noise):
    means, linear, quadratic = np.array([[1, 0.5], [-1, 0]]), [0.5, -0.3], [[1, 0.4], [0.4, -0.1]]
    prior = {"weights": [0.3, 0.7], "means": means.tolist(), "std": 0}
    reward = {"linear": linear, "quadratic": quadratic, "constant": 2}
    model = {"prior": prior, "reward": reward, "stop": 0.9} | process
    out = run({"diffusion": model, "harvest": {"steps": 200}}, status=(0, 3))
    axis = np.linspace(-8, 8, 401)
    x = np.stack(np.meshgrid(axis, axis), -1).reshape(-1, 2)
    bumps = np.exp(-((x[:, None] - alpha * means) ** 2).sum(-1) / (2 * noise))
    tilt = np.exp(2 + x @ linear - ((x @ quadratic) * x).sum(1) / 2)
    mass = bumps @ [0.3, 0.7] * tilt * 0.04**2 / (2 * np.pi * noise)
    assert out["posterior@log_evidence"] == pytest.approx(np.log(mass.sum()), abs=1e-6)
    assert out["posterior/mean"] == pytest.approx(mass @ x / mass.sum(), abs=1e-6)
    assert out["samples@log_evidence"] == pytest.approx(np.log(mass.sum()), abs=0.02)
    assert out["samples/weighted_mean"] == pytest.approx(out["posterior/mean"], abs=0.04)
    remembers = process["process"] == "brownian"
    assert ("not memoryless" in out["samples@description"]) == remembers
    assert out["samples/mean"] == pytest.approx(out["posterior/mean"], abs=0.04)
    assert out["samples@effective_size"] > 0.95 * 20000


def sharp_job(process, std):
    seen = {"matrix": [[1]], "value": [0.5], "std": std}
    prior = {"means": [[0]], "std": 1}
    return {"diffusion": {"prior": prior, "process": process, "observation": seen}}


@pytest.mark.parametrize("process", ["flow", "ou", "brownian", "vp"])
@pytest.mark.parametrize("std", [1, 0.1, 0.01, 0.001])
def test_the_exact_control_has_a_narrow_posteriors_variance(run, process, std):
    out = run(sharp_job(process, std), "evaluate.paths=50000")
    variance = std**2 / (1 + std**2)
    print("variance over the true one", out["samples/x"].var() / variance)
    assert out["samples/x"].var() == pytest.approx(variance, rel=0.03)
    assert out["samples/x"].mean() == pytest.approx(0.5 / (1 + std**2), abs=0.02 * variance**0.5)
    assert out["samples@log_evidence"] == pytest.approx(out["posterior@log_evidence"], abs=1e-3)
    assert set(np.arange(101) / 100) <= set(out["diffusion/time"])


@pytest.mark.parametrize("method", ["lean", "basic"])
def test_a_trained_control_has_it_too(run, method):
    train = f"policy.train={{epochs: 100, hidden: [16], method: {method}}}"
    out = run(sharp_job("vp", 0.001), train)
    assert out["samples/x"].var() == pytest.approx(1e-6, rel=0.05)


def test_a_wrong_spread_that_no_coordinate_shows_is_flagged(run):
    """Guidance at this scale leaves the means right, and the sum of the two too narrow."""
    seen = {"matrix": [[1, 1]], "value": [0], "std": 0.3}
    job = {"diffusion": {"prior": {"means": [[0, 0]], "std": 1}, "observation": seen}}
    out = run(job, "policy.guidance.scale=1", status=3)
    ratio = out["samples/x"].sum(1).var(ddof=1) / (2 * 0.09 / 2.09)
    assert out["samples/variance"] == pytest.approx(out["posterior/variance"], rel=0.06)
    assert out["samples@variance_ratio"] == pytest.approx(ratio)
    assert "wrong spread" in out["stderr"]


def test_guidance_is_flagged_where_it_misses(run):
    out = run("sixteen_dimensions", "policy={guidance: true}", "evaluate.paths=10000", status=3)
    assert out["samples@total_variation"] == pytest.approx(0.193, abs=0.02)
    assert out["samples@misfit"] == pytest.approx(0.33, abs=0.02)
    assert out["samples@effective_size"] < 100


def seeds(first_is_quick):
    quick = [1] if first_is_quick else []
    return [s if s in quick else pytest.param(s, marks=pytest.mark.slow) for s in (1, 2, 3)]


@pytest.mark.parametrize("seed", seeds(first_is_quick=True))
@pytest.mark.parametrize(
    ("noise", "mean", "variance"), [("memoryless", 1.6, 0.2), (0.5, 1.13008, 0.26901)]
)
def test_training_reaches_the_gaussian_law(run, seed, noise, mean, variance):
    out = run("gaussian", f"seed={seed}", f"diffusion.noise={noise}", "states=null", UNAIDED)
    print("errors", out["samples/x"].mean() - mean, out["samples/x"].var() - variance)
    assert out["samples/x"].mean() == pytest.approx(mean, abs=0.02)
    assert out["samples/x"].var() == pytest.approx(variance, abs=0.015)
    assert out["posterior/biased_mean"][0] == pytest.approx(mean, abs=1e-5)
    assert out["posterior/biased_variance"][0] == pytest.approx(variance, abs=1e-5)
    assert ("not memoryless" in out["samples@description"]) == (noise == 0.5)


@pytest.mark.parametrize("method", ["basic", "log_variance"])
def test_other_methods_reach_it_too(run, method):
    train = f"policy.train={{method: {method}, epochs: 300, hidden: [32, 32]}}"
    out = run("gaussian", train, UNAIDED, "states=null", "evaluate.paths=20000", "harvest.steps=50")
    assert out["samples/x"].mean() == pytest.approx(1.6, abs=0.04)
    assert out["samples@effective_size"] > 0.85 * 20000


@pytest.mark.slow
@pytest.mark.parametrize("seed", [1, 2, 3])
@pytest.mark.parametrize(
    ("job", "variation", "effective"),
    [("four_modes", 0.05, 0.8), ("sixteen_dimensions", 0.06, 0.65)],
)
def test_training_finds_the_mode_weights(run, seed, job, variation, effective):
    out = run(job, f"seed={seed}")
    miss = out["samples@log_evidence"] - LOG_EVIDENCE[job]
    print("TV", out["samples@total_variation"], "logZ", miss, out["samples@effective_size"] / 20000)
    assert out["samples@total_variation"] < variation
    assert abs(miss) < 0.025
    assert out["samples@effective_size"] > effective * 20000


@pytest.mark.parametrize("seed", seeds(first_is_quick=True))
def test_separated_modes_get_their_weights(run, seed):
    out = run("separated_modes", f"seed={seed}")
    print("TV", out["samples@total_variation"], out["samples@effective_size"] / 20000)
    assert out["samples@total_variation"] < 0.05


def test_missed_modes_are_no_success(tmp_path):
    sets = [
        "policy.train={method: lean, temper: 0, skip: false, epochs: 150}",
        "evaluate.paths=4000",
    ]
    command = words("separated_modes", tmp_path / "out.h5", sets)
    first, again = costate(*command, status=3), costate(*command, status=3)
    assert read(tmp_path / "out.h5")["samples@total_variation"] > 0.1
    assert "mode" in first.stderr
    assert first.stderr.splitlines()[-1] == again.stderr.splitlines()[-1]


def test_failed_paths_are_counted(run, tmp_path):
    with h5py.File(tmp_path / "actor.h5", "w") as file:
        actor = file.create_group("actor")
        actor.attrs["activation"] = "silu"
        actor["layer_0/weight"], actor["layer_0/bias"] = [[1e30, 0, 0, 0, 0, 0]], [0.0]
        actor["layer_1/weight"], actor["layer_1/bias"] = [[1e30]], [0.0]
    sets = [f"policy={{file: {tmp_path}/actor.h5}}", "harvest={steps: 1, paths: 50}"]
    sets += ["states={time: 0, x: [[1]]}", "evaluate.paths=4000"]
    out = run("gaussian", *sets, status=3)
    failed = np.isnan(out["samples/x"][:, 0])
    assert out["samples@failed"] == failed.sum() > 1800
    assert (np.isneginf(out["samples/log_weight"]) == failed).all()
    assert (out["states/failed"][0], out["states/status"][0]) == (50, 1)
    assert "conditional on survival" in out["stderr"]


def test_training_skips_and_counts_failures(run):
    sets = ["policy.train={epochs: 20, learning_rate: 1e9}", UNAIDED]
    out = run("gaussian", *sets, command="train", status=3)
    assert out["training@skipped"] == np.isnan(out["training/loss"]).sum() > 2
    assert np.isfinite(out["actor/layer_0/weight"]).all()


SMALL = ["policy.train={epochs: 30, hidden: [16], method: basic}", "states={count: 3}"]
SMALL += ["harvest={steps: 30, paths: 1100}", "evaluate.paths=1500"]


def test_ranks_do_not_change_a_bit(run):
    alone = run("four_modes", *SMALL, status=(0, 3))
    for ranks in (2, 3):
        assert_same_bits(alone, run("four_modes", *SMALL, ranks=ranks, status=(0, 3)))


def test_an_actor_file_gives_the_same_samples(run, tmp_path):
    whole = run("four_modes", *SMALL, status=(0, 3))
    run("four_modes", *SMALL, command="train", name="actor.h5")
    policy = f"policy={{file: {tmp_path}/actor.h5}}"
    reused = run("four_modes", *SMALL, policy, status=(0, 3))
    np.testing.assert_array_equal(whole["samples/x"], reused["samples/x"])
    assert "trained under" in run("four_modes", policy, "diffusion.noise=1", status=2)["stderr"]


def test_resuming_does_not_change_a_bit(run, tmp_path):
    sets = [*SMALL, "policy.train={epochs: 4, hidden: [128, 128]}"]
    whole = run("four_modes", *sets, status=(0, 3))
    attempts = 1
    while sit_briefly(words("four_modes", tmp_path / "cut.h5", sets)) == 75:
        attempts += 1
        assert attempts < 500
    print("attempts", attempts)
    assert attempts > 6
    assert_same_bits(whole, read(tmp_path / "cut.h5"))


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("diffusion.noise=loud", "not memoryless, zero"),
        ("diffusion.noise=zero", "acts through the noise"),
        ("diffusion.gamma=2", "flow process has no such parameter"),
        ("diffusion.prior.weights=[1, -1, 1, 1]", "negative"),
        ("diffusion.prior.weights=[1, 1]", "number of components is 4"),
        ("diffusion.observation.matrix=[[1, 2, 3]]", "number of coordinates is 2"),
        ("diffusion.reward.linear=1", "not both"),
        ("diffusion={prior: {means: [0], std: 1}, reward: {quadratic: -2}}", "improper"),
        ("diffusion={prior: {means: [0], std: 0}, stop: 1}", "no score"),
        ("diffusion={prior: {means: [0], std: 1}, process: ou, gamma: 1e4}", "double precision"),
        ("states={time: 0.505, x: [0, 0]}", "not the start of a step"),
        ("states={time: 1, x: [0, 0]}", "not the start of a step"),
        ("policy.exact=true", "give one of"),
        ("policy.train.batch=100", "multiple of 32"),
    ],
)
def test_bad_jobs_are_refused(run, tmp_path, setting, message):
    assert message in run("four_modes", setting, status=2)["stderr"]
    assert not (tmp_path / "out.h5").exists()


@pytest.mark.parametrize("job", sorted(JOBS.glob("*.yaml")), ids=lambda path: path.stem)
def test_shipped_jobs_check(job):
    assert "steps:" in costate("check", job).stdout
