"""Whole default runs, with no solver key, on random problems of many shapes."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from engine import Engine, children_seconds, main, print_header, print_row
from markets import write_market


@dataclass(frozen=True)
class Problem:
    assets: int
    factors: int
    years: int
    groups: int = 0  # limits on sums of weights, beside the signs, a cap a name and the total
    terms: int = 0  # of a formula for the rate, which needs a factor
    salary: bool = False
    consumes: bool = False
    states: int = 128

    def __str__(self) -> str:
        extras = {
            f"{self.groups} groups": self.groups,
            f"a rate of {self.terms} terms": self.terms,
            "a salary": self.salary,
            "consumption": self.consumes,
            f"{self.states} states": self.states != 128,
        }
        sizes = f"n={self.assets}, k={self.factors}, T={self.years}"
        return ", ".join([sizes, *(name for name, present in extras.items() if present)])


SHAPES = (
    Problem(1, 0, 1),
    Problem(1, 1, 80, consumes=True),
    Problem(6, 16, 10),
    Problem(13, 3, 45, groups=3, consumes=True),
    Problem(60, 2, 12, groups=30),
    Problem(500, 1, 5),
    Problem(2000, 0, 30, consumes=True),
    Problem(2000, 1, 1, states=8),
    Problem(3, 1, 20, terms=2),
    Problem(3, 2, 20, terms=200),
    Problem(2, 0, 35, salary=True),
    Problem(1, 1, 80, salary=True, consumes=True),
    Problem(7, 2, 50, terms=2, salary=True, consumes=True),
)
GROWTH = (
    ("assets", Problem(20, 1, 8)),
    ("years", Problem(5, 2, 8, consumes=True)),
    ("factors", Problem(5, 1, 8)),
    ("groups", Problem(80, 1, 8, groups=4)),
    ("terms", Problem(3, 1, 8, terms=20)),
    ("states", Problem(5, 2, 8)),
    ("assets", Problem(2, 1, 20, salary=True)),
)


def write_problem(folder: Path, problem: Problem) -> Path:
    rng, n = np.random.default_rng(problem.assets + problem.factors), problem.assets
    market = write_market(folder, n, problem.factors, rng)
    investor: dict[str, Any] = {"risk_aversion": 4, "horizon": problem.years}
    limits: dict[str, Any] = {"long_only": True, "max_total": 1, "max_weight": min(1, 10 / n)}
    if problem.terms:
        scales = rng.uniform(0.2, 2, problem.terms)
        sizes = (f"exp(-{a:.3f} * (factor_1 + {a - 1:.3f})^2)" for a in scales)
        market["rate"] = f"{0.03 / problem.terms} * ({' + '.join(sizes)})"
    if problem.salary:
        investor |= {"wealth": 3, "income": f"if(t < {0.6 * problem.years}, 1, 0.5)"}
    if problem.consumes:
        investor |= {"discount": 0.03, "consumption": {"max_rate": 1}}
    if problem.groups:
        limits["linear"] = {
            f"group_{g}": {
                "weights": {f"a{i}": 1 for i in range(g, n, problem.groups)},
                "max": 1.5 / problem.groups,
            }
            for g in range(problem.groups)
        }
    job = {"market": market, "investor": investor, "constraints": limits}
    if problem.states != 128:
        job["states"] = {"count": problem.states, "today": True}
    (folder / "job.yaml").write_text(yaml.safe_dump(job))
    return folder / "job.yaml"


def solve(engine: Engine, problem: Problem) -> tuple[float, float, int, float]:
    """CPU seconds, megabytes, flagged states, and the certified gap in basis points a year."""
    job, start = write_problem(engine.folder, problem), children_seconds()
    result = engine.run(job, ranks=1)
    flagged = int(np.count_nonzero(result["states/status"]))
    gap = 1e4 * float(result["certificate/gap"][0])
    return children_seconds() - start, result.megabytes, flagged, gap


def shapes(engine: Engine) -> None:
    print_header("Default runs", "Problem", "CPU-s", "MB", "Flagged", "Gap, bp")
    for problem in SHAPES:
        print_row(problem, *solve(engine, problem))


def growth(engine: Engine) -> None:
    print_header("Ten times the size", "Problem", "Ten times the", "CPU-s", "Then", "Ratio")
    for size, problem in GROWTH:
        larger = replace(problem, **{size: 10 * getattr(problem, size)})
        small, large = solve(engine, problem)[0], solve(engine, larger)[0]
        print_row(problem, size, small, large, large / small)


if __name__ == "__main__":
    main(__doc__, {"shapes": shapes, "growth": growth})
