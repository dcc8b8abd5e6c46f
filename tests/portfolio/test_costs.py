"""Trading costs against the small-cost optimum for one asset."""

import json
import sys

import numpy as np
import pytest
import yaml
from support import COSTATE, ROOT, costate

sys.path.append(str(ROOT / "bench"))
from no_trade_band import CASES, around, costate_band, simulate_losses


@pytest.mark.parametrize("case", CASES)
def test_the_default_band_is_the_small_cost_optimum(case):
    band, _ = costate_band(COSTATE, case)
    assert band == pytest.approx(around(case, case.half_width), abs=0.005 * case.half_width)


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


def resolved_period(tmp_path, market):
    job = {
        "market": market,
        "investor": {"risk_aversion": 2, "horizon": 3},
        "constraints": {"long_only": True},
        "costs": {"proportional": 0.001},
    }
    (tmp_path / "job.yaml").write_text(json.dumps(job))
    return yaml.safe_load(costate("check", tmp_path / "job.yaml").stdout)["costs"]["holding_period"]


def test_a_weight_that_never_drifts_is_held_to_the_horizon(tmp_path):
    assert resolved_period(tmp_path, {"excess_return": [-0.01], "covariance": [[0.04]]}) == 3


def test_a_moving_target_shortens_the_holding_period(tmp_path):
    factors = {
        "mean_reversion": [1],
        "long_run_mean": [0],
        "covariance": [[0.01]],
        "loading": [[0.5]],
        "asset_covariance": [[0]],
    }
    market = {"excess_return": [0.04], "covariance": [[0.04]], "factors": factors}
    variance = 0.25**2 * 0.04 + 0.5**2 * 0.01 / 0.08**2
    expected = 0.001 / (0.08 * np.cbrt(1.5 * 0.001 * variance / 0.08))
    assert resolved_period(tmp_path, market) == pytest.approx(expected, rel=0.005)
