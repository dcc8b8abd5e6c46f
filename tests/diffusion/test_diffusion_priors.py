"""Learned and imported priors, and rewards as formulas, against closed forms and quadrature."""

import subprocess
import time

import h5py
import numpy as np
import pandas as pd
import pytest
from costate_analysis import Result, ResultError, export_csv, import_prior, write_report
from diffusion_support import assert_same_bits, read, run_job, sit_briefly, words
from scipy.special import logsumexp, softmax
from scipy.stats import kurtosis, norm
from support import COSTATE, ROOT

PANEL = ROOT.parent / "shared" / "data" / "panels" / "skfolio_sp500_20.csv.gz"
BRIEF = ["diffusion.prior.train={updates: 300, hidden: [16, 16]}", "harvest.steps=12"]
BRIEF += ["policy.train={epochs: 20, hidden: [16]}", "evaluate.paths=1500"]


def weights_of(out):
    return softmax(out["samples/log_weight"])


def write_table(folder, values, names):
    pd.DataFrame(values, columns=list(names)).to_csv(folder / "table.csv", index=False)
    return "table.csv"


def heavy_rows(count):
    """Student's t with 5 degrees of freedom, in units far from 1."""
    random = np.random.default_rng(1)
    mixed = random.normal(size=(count, 3)) @ [[1, 0.5, 0], [0, 1, 0.5], [0, 0, 1]]
    return mixed / np.sqrt(random.chisquare(5, (count, 1)) / 5) * [1, 100, 0.01] + [5, 1000, 0]


@pytest.fixture(scope="module")
def learned(tmp_path_factory):
    folder = tmp_path_factory.mktemp("learned")
    prior = {"data": write_table(folder, heavy_rows(3000), ["a", "weight", "=c d"])}
    prior["train"] = {"updates": 2000, "hidden": [32, 32]}
    job = {"diffusion": {"prior": prior}, "harvest": {"steps": 40}, "evaluate": {"paths": 100000}}
    return folder, run_job(folder, job)


def test_a_learned_prior_has_the_tables_units_and_tails(learned):
    folder, out = learned
    rows, x = heavy_rows(3000), out["samples/x"]
    assert (np.abs(x.mean(0) - rows.mean(0)) < 0.06 * rows.std(0)).all()
    assert x.std(0) == pytest.approx(rows.std(0), rel=0.08)
    assert np.corrcoef(x.T) == pytest.approx(np.corrcoef(rows.T), abs=0.06)
    assert (kurtosis(x) > 1.5).all()
    assert out["prior@loss"] < out["prior@gaussian_loss"] - 2 * out["prior@gain_se"]
    assert out["samples@kind"] == "approximate"
    with Result(folder / "out.h5") as result:
        tails = result["prior/tails"].sel(series="(average)")
        average = rows.mean(1)
        due = [average.mean(), average.std(), kurtosis(average) + 3]
        due += list(np.quantile(average, [0.001, 0.01, 0.99, 0.999]))
        assert tails.sel(source="all_rows").values == pytest.approx(due)
        drawn = tails.sel(source="learned", statistic="1%")
        assert drawn == pytest.approx(np.quantile(x.mean(1), 0.01), abs=0.15 * average.std())


@pytest.mark.parametrize(
    ("reward", "log_likelihood"),
    [
        (
            {"observation": {"value": {"total": 12.5}, "std": 0.1}},
            lambda x: norm.logpdf(12.5, x[:, 0] + x[:, 1] / 100 + 1, 0.1),
        ),
        (
            {"observation": {"matrix": [{"a": 2}], "value": [6], "std": 0.3}},
            lambda x: norm.logpdf(6, 2 * x[:, 0], 0.3),
        ),
        (
            {"reward": {"formula": "-log(1 + exp(600 * (`=c d` + 0.03)))"}},
            lambda x: -np.logaddexp(0, 600 * (x[:, 2] + 0.03)),
        ),
    ],
    ids=["definition", "matrix", "formula"],
)
def test_steered_samples_match_weighted_prior_samples(learned, tmp_path, reward, log_likelihood):
    folder, plain = learned
    job = {"diffusion": {"prior": {"file": str(folder / "out.h5")}} | reward}
    job |= {"define": {"total": "a + weight / 100 + 1"}, "harvest": {"steps": 40}}
    out = run_job(tmp_path, job, "policy.train={epochs: 100, hidden: [32]}", "evaluate.paths=8000")
    x, logs = plain["samples/x"], log_likelihood(plain["samples/x"])
    mean = softmax(logs) @ x
    spread = np.sqrt(softmax(logs) @ (x - mean) ** 2)
    assert (np.abs(out["samples/weighted_mean"] - mean) < 0.12 * spread).all()
    assert np.sqrt(out["samples/weighted_variance"]) == pytest.approx(spread, rel=0.15)
    assert out["samples@log_evidence"] == pytest.approx(logsumexp(logs) - np.log(len(x)), abs=0.1)
    assert out["samples@effective_size"] > 0.3 * 8000
    assert out["samples@kind"] == "weighted"
    assert "exact" not in out["samples@description"]
    np.testing.assert_array_equal(out["prior/tails"], plain["prior/tails"])


def test_samples_reach_the_report_and_a_csv(learned, tmp_path):
    prior = {"file": str(learned[0] / "out.h5")}
    job = {"diffusion": {"prior": prior, "observation": {"value": {"a": 4}, "std": 0.5}}}
    out = run_job(tmp_path, job, "policy.none=true", "evaluate.paths=2000", "harvest.steps=10")
    with Result(tmp_path / "out.h5") as result:
        export_csv(result, tmp_path / "out.csv")
        write_report(result, tmp_path / "out.html")
    table = pd.read_csv(tmp_path / "out.csv", float_precision="round_trip")
    assert list(table) == ["path", "weight", "a", "weight_column", "'=c d"]
    np.testing.assert_array_equal(table.iloc[:, 2:], out["samples/x"])
    assert table.weight.to_numpy() == pytest.approx(weights_of(out))
    page = (tmp_path / "out.html").read_text()
    assert all(text in page for text in ("no exact answer", "Scenarios", "Held-out rows", "=c d"))


def test_weights_that_collapse_are_flagged(learned, tmp_path):
    prior = {"file": str(learned[0] / "out.h5")}
    job = {"diffusion": {"prior": prior, "observation": {"value": {"a": -1}, "std": 0.01}}}
    out = run_job(tmp_path, job, "policy.none=true", "evaluate.paths=2000", status=3)
    assert "a few samples hold all the weight" in out["stderr"]


def test_a_formula_on_a_mixture_matches_quadrature(tmp_path):
    prior = {"weights": [0.3, 0.7], "means": [[-1], [1]], "std": 0.6}
    job = {"diffusion": {"prior": prior, "reward": {"formula": "-4 * abs(x_1 + 0.5)^1.5"}}}
    out = run_job(tmp_path, job, "policy.train={epochs: 100, hidden: [16]}")
    x = np.linspace(-6, 6, 4001)
    mass = (0.3 * norm.pdf(x, -1, 0.6) + 0.7 * norm.pdf(x, 1, 0.6)) * np.exp(
        -4 * abs(x + 0.5) ** 1.5
    )
    assert out["samples@log_evidence"] == pytest.approx(np.log(mass.sum() * 0.003), abs=0.03)
    assert out["samples/weighted_mean"][0] == pytest.approx(mass @ x / mass.sum(), abs=0.02)
    assert "posterior/mean" not in out


@pytest.mark.parametrize("steepness", [3, 30])
def test_the_skip_leaves_the_tail_beyond_a_wall(tmp_path, steepness):
    reward = {"formula": f"-log(1 + exp({steepness} * (2.5 - x_1)))"}
    job = {"diffusion": {"prior": {"means": [[0, 0]], "std": 1}, "reward": reward}}
    out = run_job(tmp_path, job, "policy.train={epochs: 100, hidden: [16]}")
    x = np.linspace(-6, 8, 7001)
    mass = softmax(norm.logpdf(x) - np.logaddexp(0, steepness * (2.5 - x)))
    assert out["actor@skip"] == 1
    assert out["samples@effective_size"] > 0.3 * 20000
    assert (out["samples/x"][:, 0] > 3.6).mean() > mass[x > 3.6].sum() / 2
    far = weights_of(out) @ (out["samples/x"][:, 0] > 3.6)
    assert far == pytest.approx(mass[x > 3.6].sum(), rel=0.3)


def ideal_state_dict(process, predicts):
    """The best denoiser of N(0.7, 0.5^2), as random tanh units and least squares. Its time runs
    from 999 at the noise to 0 at the data."""
    random = np.random.default_rng(2)
    t = random.uniform(0, 1, 6000)
    decay = (0.1 + 9.9 * (1 - t) / 2) * (1 - t)
    alpha = {"flow": t, "cosine": np.sin(np.pi * t / 2), "vp": np.exp(-decay / 2)}[process]
    beta = 1 - t if process == "flow" else np.sqrt(1 - alpha**2)
    variance = (0.5 * alpha) ** 2 + beta**2
    gap = 1.5 * random.normal(size=len(t)) * np.sqrt(variance)
    data, noise = 0.7 + 0.25 * alpha * gap / variance, beta * gap / variance
    target = {"data": data, "noise": noise, "velocity": data - noise}
    target["v"] = alpha * noise - beta * data
    weight = random.normal(size=(200, 2)) * [0.5, 4 / 999]
    bias = random.normal(size=200) - weight[:, 1] * random.uniform(0, 999, 200)
    units = np.tanh(np.stack([0.7 * alpha + gap, 999 * (1 - t)], 1) @ weight.T + bias)
    last = np.linalg.solve(units.T @ units + 1e-6 * np.eye(200), units.T @ target[predicts])
    return {"0.weight": weight, "0.bias": bias, "2.weight": last[None]}


IMPORT = {"columns": ["price"], "activation": "tanh", "time": (999, 0), "mean": 100, "std": 10}


@pytest.mark.parametrize(
    ("process", "predicts"),
    [("vp", "noise"), ("cosine", "v"), ("cosine", "data"), ("flow", "velocity"), ("flow", "noise")],
)
def test_an_imported_gaussian_gives_its_posterior(tmp_path, process, predicts):
    state = ideal_state_dict(process, predicts)
    path = tmp_path / "prior.h5"
    import_prior(state, path, process=process, predicts=predicts, rates=(0.1, 10), **IMPORT)
    model = {"prior": {"file": "prior.h5"}, "observation": {"value": {"price": 113}, "std": 5}}
    sets = ["policy.train={epochs: 40, hidden: [8], batch: 64}", "evaluate.paths=6000"]
    out = run_job(tmp_path, {"diffusion": model}, *sets)
    assert out["samples/weighted_mean"][0] == pytest.approx(110, abs=0.4)
    assert out["samples/weighted_variance"][0] == pytest.approx(12.5, rel=0.12)
    assert out["samples@log_evidence"] == pytest.approx(norm.logpdf(113, 107, 50**0.5), abs=0.08)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"columns": ["a", "b"]}, "1 different names"),
        ({"predicts": "velocity"}, "'v' under the others"),
        ({"std": 0}, "above 0"),
        ({"rates": (-1, 2)}, "two positive numbers"),
        ({"time": (1, 1)}, "two different numbers"),
    ],
)
def test_bad_imports_are_refused(tmp_path, change, message):
    state = {"0.weight": np.ones((1, 2))}
    options = IMPORT | {"process": "vp", "predicts": "noise"} | change
    with pytest.raises(ResultError, match=message):
        import_prior(state, tmp_path / "prior.h5", **options)


def two_modes(count, gap):
    random = np.random.default_rng(4)
    return random.normal(size=(count, 3)) + (random.random((count, 1)) < 0.3) * [gap, 12, 0]


@pytest.mark.parametrize("std", [0.5, 1e-4])
def test_an_observation_reweighs_modes_that_lie_far_apart(tmp_path, std):
    prior = {"data": write_table(tmp_path, two_modes(4000, 2), "abc"), "train": {"updates": 300}}
    job = {"diffusion": {"prior": prior, "observation": {"value": {"a": 1.8}, "std": std}}}
    out = run_job(tmp_path, job, "policy.train={epochs: 30, hidden: [16]}", "evaluate.paths=4000")
    chances = [0.7, 0.3] * norm.pdf(1.8, [0, 2], np.hypot(1, std))
    far = weights_of(out) @ (out["samples/x"][:, 1] > 6)
    assert far == pytest.approx(chances[1] / chances.sum(), abs=0.05)
    assert out["samples@log_evidence"] == pytest.approx(np.log(chances.sum()), abs=0.1)
    assert out["samples@effective_size"] > 0.6 * 4000


@pytest.mark.parametrize(
    "rows",
    [
        np.random.default_rng(5).lognormal(0, 0.5, (3000, 1)),
        np.random.default_rng(6).normal(size=(3000, 3)) * [1e-12, 1, 1e15] + [0, 1e9, 0],
    ],
    ids=["one skewed column", "wild scales"],
)
def test_odd_tables_keep_their_quantiles(tmp_path, rows):
    prior = {"data": write_table(tmp_path, rows, "abc"[: rows.shape[1]]), "train": {"updates": 300}}
    x = run_job(tmp_path, {"diffusion": {"prior": prior}}, "evaluate.paths=8000")["samples/x"]
    for level in (0.05, 0.5, 0.95):
        assert (x < np.quantile(rows, level, axis=0)).mean(0) == pytest.approx(level, abs=0.025)


@pytest.mark.parametrize(("place", "form"), [(0, "%d.%m.%Y"), (0, "%Y%m%d"), (2, "%Y-%m-%d")])
def test_dates_are_not_learned(tmp_path, place, form):
    table = pd.DataFrame(two_modes(60, 0)[:, :2], columns=["a", "b"])
    table.insert(place, "Date", pd.date_range("2020-01-13", periods=60).strftime(form))
    table.to_csv(tmp_path / "table.csv", index=False)
    job = {"diffusion": {"prior": {"data": "table.csv"}}, "harvest": {"steps": 1}}
    out = run_job(tmp_path, job, "diffusion.prior.train={updates: 1, hidden: [1]}", command="train")
    assert out["prior/tails"][:-1, 1, 0] == pytest.approx(table[["a", "b"]].mean().to_numpy())


def brief_job(folder, tails):
    """Light tails take the guided skip, and heavy ones the bent one and the adjoint."""
    rows = heavy_rows(600) ** 3 if tails == "heavy" else two_modes(600, 2)
    prior = {"data": write_table(folder, rows, "abc")}
    seen = {"value": {"a": float(rows[0, 0])}, "std": float(rows[:, 0].std())}
    return {"diffusion": {"prior": prior, "observation": seen}}


@pytest.mark.parametrize("ranks", [2, 3])
@pytest.mark.parametrize("tails", ["light", "heavy"])
def test_a_learned_prior_and_its_control_have_the_same_bits_on_any_ranks(tmp_path, tails, ranks):
    job = brief_job(tmp_path, tails)
    whole = run_job(tmp_path, job, *BRIEF)
    assert whole["prior/offset"].any() == (tails == "heavy")
    assert whole["prior@components"] > 1
    assert whole["prior/layer_0/weight"].any()
    assert whole["actor/layer_1/weight"].any()
    assert_same_bits(whole, run_job(tmp_path, job, *BRIEF, name="ranks.h5", ranks=ranks))


@pytest.mark.parametrize("tails", ["light", "heavy"])
def test_resuming_and_a_saved_prior_do_not_change_a_bit(tmp_path, tails):
    job = brief_job(tmp_path, tails)
    whole = run_job(tmp_path, job, *BRIEF)
    attempts, command = 1, words(tmp_path / "job.yaml", tmp_path / "cut.h5", BRIEF)
    while sit_briefly(command, 0.005 * attempts) == 75:
        attempts += 1
        assert attempts < 100
    assert attempts > 2
    assert_same_bits(whole, read(tmp_path / "cut.h5"))
    saved = f"diffusion.prior={{file: {tmp_path}/out.h5}}"
    again = run_job(tmp_path, job, *BRIEF, saved, name="again.h5")
    np.testing.assert_array_equal(whole["samples/x"], again["samples/x"])


def test_kills_while_learning_and_steering_do_not_change_a_bit(tmp_path):
    sets = [*BRIEF, "diffusion.prior.train.updates=3000", "policy.train.epochs=400"]
    started = time.monotonic()
    whole = run_job(tmp_path, brief_job(tmp_path, "heavy"), *sets)
    seconds, kills = (time.monotonic() - started) / 5, 0
    command = [COSTATE, *words(tmp_path / "job.yaml", tmp_path / "cut.h5", sets)]
    command += ["--quiet", "--checkpoint-interval", "0.01"]
    while True:
        try:
            subprocess.run(command, check=True, timeout=seconds * 1.2**kills)
            break
        except subprocess.TimeoutExpired:
            kills += 1
    assert kills
    assert_same_bits(whole, read(tmp_path / "cut.h5"))


def test_the_stress_example_gives_its_fall(tmp_path):
    out = run_job(tmp_path, "stress", *BRIEF)
    assert out["samples/weighted_mean"].mean() == pytest.approx(-0.08, abs=0.002)
    assert out["samples@effective_size"] > 0.5 * 1500


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("diffusion.prior.columns=[a, twice]", "'twice' is a combination"),
        ("diffusion.prior.columns=[a, flat]", "'flat' does not vary"),
        ("diffusion.prior.data=[[1, 2], [3, 4]]", "column"),
        ("diffusion.prior={data: [[1, 2], [3, 4]]}", "2 rows are too few"),
        ("diffusion.prior.means=[[0]]", "give one of means"),
        ("diffusion.prior.std=1", "this is for a mixture"),
        ("diffusion.process=vp", "trained under the cosine process"),
        ("diffusion.reward.formula=a + pricee", "column 5: unknown name 'pricee'; did you mean"),
        ("diffusion.reward.formula=log(a)", "not finite at some values"),
        ("diffusion.observation={value: {both: 1}, std: 1}", "'both' is not linear"),
        ("diffusion.observation={value: {prize: 1}, std: 1}", "did you mean 'price'"),
        ("define.a=1", "'a' already has a meaning"),
        ("policy.exact=true", "needs a mixture"),
        ("states.count=2", "no harvest"),
    ],
)
def test_bad_jobs_are_refused(tmp_path, setting, message):
    values = np.random.default_rng(3).normal(size=(60, 2))
    values = np.c_[values, 2 * values[:, 0], np.full(60, 0.1)]
    prior = {"data": write_table(tmp_path, values, ["a", "price", "twice", "flat"])}
    job = {"diffusion": {"prior": prior | {"columns": ["a", "price"]}}, "define": {"both": "a^2"}}
    assert message in run_job(tmp_path, job, setting, status=2)["stderr"]
    assert not (tmp_path / "out.h5").exists()


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [("matrix", np.nan, "/prior/matrix is not finite"), ("covariances", -1, "positive definite")],
)
def test_a_damaged_prior_file_is_refused(learned, tmp_path, name, value, message):
    (tmp_path / "prior.h5").write_bytes((learned[0] / "out.h5").read_bytes())
    with h5py.File(tmp_path / "prior.h5", "r+") as file:
        file["prior"][name][0, 0] = value
    job = {"diffusion": {"prior": {"file": "prior.h5"}}}
    assert message in run_job(tmp_path, job, status=2)["stderr"]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
def test_a_mixture_is_learned_from_its_draws(tmp_path, seed):
    random = np.random.default_rng(seed)
    prior_weights, means = np.array([0.1, 0.2, 0.3, 0.4]), random.normal(0, 0.8, (4, 8))
    roots = np.linalg.qr(random.normal(size=(4, 8, 8)))[0] * random.uniform(0.3, 0.9, (4, 1, 8))
    kinds = random.choice(4, 5000, p=prior_weights)
    rows = means[kinds] + np.einsum("nij,nj->ni", roots[kinds], random.normal(size=(5000, 8)))
    a, noise, covariances = random.normal(size=8) / 8**0.5, 0.2, roots @ roots.transpose(0, 2, 1)
    y = np.quantile(rows @ a, 0.9)
    seen = {"matrix": [a.tolist()], "value": [float(y)], "std": noise}
    prior = {"data": write_table(tmp_path, rows, "abcdefgh")}
    out = run_job(tmp_path, {"seed": seed, "diffusion": {"prior": prior, "observation": seen}})

    gains, variances = covariances @ a, covariances @ a @ a + noise**2
    due = softmax(np.log(prior_weights) + norm.logpdf(y, means @ a, np.sqrt(variances)))
    centres = means + gains * ((y - means @ a) / variances)[:, None]
    own = np.einsum("kii->ki", covariances) - gains**2 / variances[:, None]
    spread = np.sqrt(due @ (own + (centres - due @ centres) ** 2))
    gaps = np.einsum("kij,nkj->nki", np.linalg.inv(roots), out["samples/x"][:, None] - means)
    logits = np.log(prior_weights / abs(np.linalg.det(roots))) - (gaps**2).sum(-1) / 2
    variation = abs(weights_of(out) @ softmax(logits, axis=1) - due).sum() / 2
    miss = (abs(out["samples/weighted_mean"] - due @ centres) / spread).max()
    print("mean", miss, "TV", variation, "share", out["samples@effective_size"] / 20000)
    assert miss < 0.1
    assert variation < 0.04
    assert out["samples@effective_size"] > 0.6 * 20000


@pytest.mark.slow
@pytest.mark.skipif(not PANEL.exists(), reason="needs the 20-stock daily panel")
@pytest.mark.parametrize("seed", range(4))
def test_daily_returns_keep_their_tails(tmp_path, seed):
    seen = {"matrix": [[0.05] * 20], "value": [-0.04], "std": 0.0025}
    job = {"seed": seed, "market": {"history": {"prices": str(PANEL)}}}
    out = run_job(tmp_path, job | {"diffusion": {"observation": seen}})
    job = {"seed": seed + 10, "diffusion": {"prior": {"file": "out.h5"}}}
    x = run_job(tmp_path, job, "evaluate.paths=1000000", name="prior.h5")["samples/x"]
    portfolio, rows = x.mean(1), out["prior/tails"][-1, :2, 4]
    weights = softmax(norm.logpdf(-0.04, portfolio, 0.0025))
    spread = np.sqrt(weights @ (x - weights @ x) ** 2)
    miss = (abs(out["samples/weighted_mean"] - weights @ x) / spread).max()
    low, share = np.quantile(portfolio, 0.01), out["samples@effective_size"] / 20000
    print("losses", out["prior@loss"], out["prior@gaussian_loss"], "1% over rows'", low / rows)
    print("kurtosis", kurtosis(portfolio) + 3, "share", share, "mean", miss)
    assert out["prior@loss"] < out["prior@gaussian_loss"]
    assert kurtosis(portfolio) + 3 > 8
    assert low == pytest.approx(rows[1], rel=0.08)
    assert share > 0.2
    assert miss < 0.1
