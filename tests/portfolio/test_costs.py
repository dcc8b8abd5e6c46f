"""Trading costs and the caps, in `costate run`."""

import json
import sys

import numpy as np
import pytest
import xarray as xr
from backtest_support import holding_rule
from support import COSTATE, ROOT, costate

sys.path.append(str(ROOT / "bench"))
from no_trade_band import CASES, around, costate_band, simulate_losses


@pytest.mark.parametrize("case", CASES)
def test_the_default_band_is_near_the_small_cost_optimum(case):
    band, _ = costate_band(COSTATE, case)
    width = np.cbrt(np.pi / 6) * case.half_width  # the rule's limit as trading grows continuous
    assert tuple(band) == pytest.approx(tuple(around(case, width)), abs=0.08 * width)


def test_a_stated_holding_period_sets_the_band():
    case = CASES[0]
    band, period = costate_band(COSTATE, case, 0.05)
    half_width = case.cost / (0.05 * case.gamma * case.volatility**2)
    assert period == 0.05
    assert band == pytest.approx(around(case, half_width), abs=1e-9)


def test_net_utility_is_near_the_optimum_and_beats_other_bands():
    case = CASES[0]
    band, _ = costate_band(COSTATE, case)
    others = [around(case, scale * case.half_width) for scale in (0, 0.5, 2)]
    losses, errors = simulate_losses(case, [band, *others], years=2, paths=8000)
    assert errors[0] < 0.02 * case.least_loss
    assert losses[0] == pytest.approx(case.least_loss, rel=0.06)
    assert np.all(losses[1:] > 1.2 * losses[0])


def run(folder, job, *words, **options):
    (folder / "job.yaml").write_text(json.dumps(job))
    costate("run", folder / "job.yaml", "-o", folder / "out.h5", "--force", *words, **options)
    return xr.load_dataset(folder / "out.h5", group="decoded")


def test_a_short_horizon_stays_in_cash(tmp_path):
    job = {
        "market": {"excess_return": [0.04], "covariance": [[0.04]]},
        "investor": {"risk_aversion": 2, "horizon": 10},
        "costs": {"proportional": 0.01},
        "states": {"count": 1, "horizon": 0.1, "wealth": 1},
    }
    assert run(tmp_path, job).weights == 0
    assert run(tmp_path, job, "--set", "states.horizon=10").weights > 0.4


SIGMA = np.array([[0.04, 0.012, 0.01], [0.012, 0.09, 0.02], [0.01, 0.02, 0.0625]])
ALPHA, LOADING = np.array([0.05, -0.02, 0.06]), np.array([[0.1, 0.02], [-0.15, 0], [0, 0.04]])
KAPPA, TODAY = np.array([20, 0.5]), np.array([1.2, -0.7])


def fading_job(**sections):
    """Two factors of unit variance, which no asset hedges."""
    factors = {
        "mean_reversion": KAPPA.tolist(),
        "long_run_mean": [0, 0],
        "initial": TODAY.tolist(),
        "covariance": np.diag(2 * KAPPA).tolist(),
        "loading": LOADING.tolist(),
        "asset_covariance": np.zeros((3, 2)).tolist(),
    }
    market = {"excess_return": ALPHA.tolist(), "covariance": SIGMA.tolist(), "factors": factors}
    return {"market": market, "investor": {"risk_aversion": 4, "horizon": 0.25}, **sections}


def test_the_decision_follows_the_rule_and_decodes_again_without_its_files(tmp_path):
    cost, impact, held = np.array([1e-3, 2e-4, 0]), np.array([0, 0.02, 0.01]), [0.1, 0, 0.5]
    np.savetxt(tmp_path / "cost.csv", cost)
    costs = {"proportional": "cost.csv", "impact": list(impact), "holdings": held, "period": 1 / 52}
    u = run(tmp_path, fading_job(costs=costs), ranks=2).weights.values[0]
    m, rho = np.linalg.solve(4 * SIGMA, ALPHA), np.exp(-KAPPA / 52)[:, None]
    free = -np.inf, np.inf
    years, shares = holding_rule(4, SIGMA, m, free, cost, impact, LOADING.T, rho, 1 / 52, 13)
    force = ALPHA + (shares.T * LOADING) @ TODAY - 4 * SIGMA @ u
    assert force * years == pytest.approx(cost * np.sign(u - held) + impact * (u - held), abs=1e-9)
    assert xr.load_dataset(tmp_path / "out.h5", group="costs").holding_period.values == (
        pytest.approx(years)
    )
    (tmp_path / "cost.csv").unlink()
    costate("decode", tmp_path / "out.h5", "-o", tmp_path / "again.h5")
    assert np.array_equal(xr.load_dataset(tmp_path / "again.h5", group="decoded").weights[0], u)


FUND = {
    "min_total": 1,
    "max_total": 1,
    "max_gross": 1.3,
    "benchmark": {"weights": [0.4, 0.2, 0.4], "max_tracking_error": 0.12},
}


def test_the_caps_bind_with_their_shadow_prices(tmp_path):
    held = np.array([0.4, 0.2, 0.4])
    job = fading_job(constraints={**FUND, "max_turnover": 0.5}, costs={"holdings": list(held)})
    decoded = run(tmp_path, job).isel(state=0)
    u, price = decoded.weights.values, decoded.cap_prices.sel(cap="max_turnover").item()
    force = ALPHA + LOADING @ TODAY - 4 * SIGMA @ u - decoded.limit_prices.item()
    assert np.abs(u - held).sum() == pytest.approx(0.5, abs=1e-12) and price > 0.01
    assert force[u != held] == pytest.approx(price * np.sign(u - held)[u != held], abs=1e-9)


def test_the_policy_keeps_the_caps_at_every_state(tmp_path):
    run(tmp_path, fading_job(constraints=FUND, states={"count": 24}))
    for group in ("reference", "decoded"):
        u = xr.load_dataset(tmp_path / "out.h5", group=group).weights.values
        gaps = u - FUND["benchmark"]["weights"]
        assert np.abs(u).sum(1).max() == pytest.approx(1.3, abs=1e-8)
        assert ((gaps @ SIGMA) * gaps).sum(1).max() ** 0.5 == pytest.approx(0.12, abs=1e-8)


def test_the_certificate_bounds_the_capped_problem(tmp_path):
    def certify(**limits):
        run(tmp_path, fading_job(constraints={"min_total": 1, "max_total": 1, **limits}))
        found = xr.load_dataset(tmp_path / "out.h5", group="certificate")
        assert found.gap.sel(policy="best") < 1e-4
        return found.upper.item(), found.upper_se.item()

    gross, long_only = certify(max_gross=1), certify(long_only=True)
    tracked = certify(max_gross=1, benchmark={"weights": 1 / 3, "max_tracking_error": 0.02})
    assert gross[0] == pytest.approx(long_only[0], abs=0.5 * long_only[1])
    assert tracked[0] < gross[0] - 10 * (gross[1] + tracked[1])


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ("constraints.max_gross=0.9", "max_gross at 0.9; the lower limit of total at 1"),
        ("constraints.max_turnover=0.2", "max_turnover at 0.2;"),
        ("policy.train.recipe=paper", "an actor cannot keep this limit"),
        ("decode.method=barrier", "cannot keep max_gross"),
        ("constraints.benchmark.weights=[40, 20, 40]", "write fractions"),
        ("costs.impact=[1, 2]", "the number of assets is 3"),
    ],
)
def test_what_cannot_be_kept_is_refused_by_name(tmp_path, change, cause):
    (tmp_path / "job.yaml").write_text(json.dumps(fading_job(constraints=FUND)))
    assert cause in costate("check", tmp_path / "job.yaml", "--set", change, status=2).stderr
