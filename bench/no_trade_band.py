"""One asset under proportional costs: Costate's no-trade band beside the small-cost optimum.

    python bench/no_trade_band.py

The band is read from `costate run`, as the weights chosen from all cash and from all stock. Each
band is then simulated on the same daily returns. A loss is the yearly certainty-equivalent return
given up against rebalancing daily for free.
"""

import json
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

import h5py
import numpy as np
from arguments import build_parser
from numpy.typing import NDArray

DAYS = 252


class Case(NamedTuple):
    target: float
    volatility: float
    gamma: float
    cost: float

    @property
    def premium(self) -> float:
        return self.target * self.gamma * self.volatility**2

    @property
    def half_width(self) -> float:
        spread = (self.target * (1 - self.target)) ** 2
        return float(np.cbrt(3 * spread * self.cost / (2 * self.gamma)))

    @property
    def least_loss(self) -> float:
        return self.gamma * (self.volatility * self.half_width) ** 2 / 2


class Band(NamedTuple):
    low: float
    high: float


CASES = [
    Case(0.5, 0.2, 2, 0.0005),
    Case(0.5, 0.2, 2, 0.01),
    Case(0.3, 0.4, 10, 0.0005),
    Case(0.9, 0.16, 3, 0.002),
    Case(0.02, 0.35, 2, 0.0005),
]


def costate_band(program: Path, case: Case, period: float | None = None) -> tuple[Band, float]:
    """The band, and the holding period that gave it."""
    edges, stated = [], {} if period is None else {"holding_period": period}
    for holding in (0, 2):
        job = {
            "market": {"excess_return": [case.premium], "covariance": [[case.volatility**2]]},
            "investor": {"risk_aversion": case.gamma, "horizon": 10},
            "costs": {"proportional": case.cost, "holdings": [holding], **stated},
            "states": {"count": 1},
        }
        with tempfile.TemporaryDirectory() as folder:
            given, result = Path(folder, "job.yaml"), Path(folder, "out.h5")
            given.write_text(json.dumps(job))
            subprocess.run([program, "run", given, "-o", result, "--quiet"], check=True)
            with h5py.File(result) as file:
                edges.append(float(file["decoded/weights"][0, 0]))
                used = float(file["costs/holding_period"][0])
    return Band(*edges), used


def simulate_losses(
    case: Case, bands: list[Band], years: int, paths: int
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Each band's loss of power utility (gamma is not 1), and its standard error.

    Paths are drawn under the utility's own measure, and a martingale in the gap between weight and
    target is the control variate. They start spread evenly over the band, as they stay.
    """
    random = np.random.default_rng(0)
    low, high = np.array(bands).T[:, :, None]
    weights = low + (high - low) * random.random(paths)
    lead, control, log_mass = np.zeros_like(weights), np.zeros_like(weights), np.zeros(paths)
    power, step = 1 - case.gamma, case.volatility / DAYS**0.5
    drift, tilt = case.premium / DAYS - step**2 / 2, power * case.target * step
    for _ in range(years * DAYS):
        shock = random.standard_normal(paths)
        gain = np.expm1(drift + step * (shock + tilt))
        free = np.log1p(case.target * gain)
        log_mass += power * free - tilt * shock
        control += (weights - case.target) * (gain - np.expm1(case.premium / DAYS + step * tilt))
        growth = 1 + weights * gain
        drifted = weights * (1 + gain) / growth
        weights = np.clip(drifted, low, high)
        lead += np.log(growth * (1 - case.cost * np.abs(weights - drifted))) - free
    mass = np.exp(log_mass - log_mass.max())
    utility = mass / mass.mean() * np.expm1(power * lead) - power * control
    errors = utility.std(axis=1) / paths**0.5 / (1 + utility.mean(axis=1))
    return -np.log1p(utility.mean(axis=1)) / (power * years), errors / (abs(power) * years)


def around(case: Case, half_width: float) -> Band:
    return Band(case.target - half_width, case.target + half_width)


def report(program: Path, case: Case, years: int, paths: int) -> None:
    derived, period = costate_band(program, case)
    quarter, _ = costate_band(program, case, 0.25)
    searched = [around(case, scale * case.half_width) for scale in np.arange(0.7, 1.25, 0.1)]
    bands = [derived, quarter, around(case, 0), *searched]
    means, errors = 1e4 * np.array(simulate_losses(case, bands, years, paths))
    cells = [
        *(f"{value:g}" for value in case),
        f"{period:.3g}",
        f"{(derived.high - derived.low) / 2:.4f}",
        f"{case.half_width:.4f}",
        f"{means[0]:.3f} ± {errors[0]:.3f}",
        f"{1e4 * case.least_loss:.3f}",
        *(f"{value:.3f}" for value in (means[3:].min(), means[1], means[2])),
    ]
    print("|", " | ".join(cells), "|")


def main() -> None:
    parser = build_parser(__doc__)
    parser.add_argument("--years", type=int, default=5)
    parser.add_argument("--paths", type=int, default=20000)
    options = parser.parse_args()
    print(
        "| Target | Volatility | Risk aversion | Cost | Holding period | Half-width | Optimum's "
        "| Loss, bp | Optimum's | Best band's | At 0.25 years | Cost-blind |\n|" + " --- |" * 12
    )
    for case in CASES:
        report(options.build / "costate", case, options.years, options.paths)


if __name__ == "__main__":
    main()
