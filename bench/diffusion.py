"""Times the training of priors and controls in Costate and in JAX, on one core.

    micromamba create -p ENV -c conda-forge jax 'jaxlib=*=cpu*' h5py
    ENV/bin/python bench/diffusion.py [CASE...] [--share 0.1]

Costate's CPU time is that of the whole `train` command. JAX's leaves out import, compilation and
the preparation of the data. The learned priors are of simulated tables.
"""

import argparse
import json
import os
import resource
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import diffusion_jax as rival
import h5py
import jax
import numpy as np

ROOT = Path(__file__).resolve().parent.parent
MIXTURES = {"four_modes": 1000, "sixteen_dimensions": 2000, "random_mixture": 1000}  # epochs
TABLES = {"heavy_20": (8000, 20, True), "light_7": (3000, 7, False), "heavy_45": (2500, 45, True)}
EPOCHS, FALL, NOISE, BLOCK, PATIENCE = 400, -0.04, 0.0025, 512, 3


class Bench:
    def __init__(self, arguments: argparse.Namespace, folder: Path) -> None:
        self.arguments, self.folder = arguments, folder
        self.key = jax.random.key(arguments.seed)

    def scaled(self, count: int) -> int:
        return max(1, round(count * float(self.arguments.share)))

    def costate(self, command: str, job: Path, name: str, *sets: str) -> tuple[float, h5py.File]:
        output = self.folder / name
        words = [self.arguments.costate, command, job, "-o", output, "--quiet", "--force"]
        words += [f"--set={text}" for text in (f"seed={self.arguments.seed}", *sets)]
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        done = subprocess.run(list(map(str, words)), check=False)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        if done.returncode not in (0, 3):
            raise SystemExit(f"costate {command} exited with {done.returncode}")
        seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
        return seconds, h5py.File(output)

    def time_jax(self, work: Callable[[jax.Array], Any]) -> tuple[float, Any]:
        compiled = jax.jit(work).lower(self.key).compile()
        start = time.process_time()
        outcome = jax.block_until_ready(compiled(self.key))
        return time.process_time() - start, outcome

    def control(self, job: Path, name: str, epochs: int, skip: bool) -> None:
        """Each side also gives the mean reward of its samples, up to a constant."""
        epochs, regressed = self.scaled(epochs), self.arguments.regressed_steps
        recipe = {"epochs": epochs, "regressed_steps": regressed, "skip": skip}
        actor = f"{name}_{skip}.h5"
        ours, result = self.costate("train", job, actor, f"policy.train={json.dumps(recipe)}")
        model = (read_network if "prior" in result else read_mixture)(result)
        theirs, layers = self.time_jax(partial(rival.train_control, model, skip, epochs, regressed))
        rewards = [
            float(model.reward(rival.simulate(model, net, skip, self.key, BLOCK * 8)[0]))
            for net in (read_layers(result["actor"]), layers)
        ]
        name = f"{name}, control {'with' if skip else 'without'} the skip"
        show(name, (ours, theirs), "mean reward", [reward / (BLOCK * 8) for reward in rewards])

    def prior(self, name: str) -> Path:
        """Returns a job that steers the prior."""
        random = np.random.default_rng(self.arguments.seed)
        table = simulate_table(*TABLES[name], random)
        rows, columns = table.shape
        header = ",".join(f"x_{i + 1}" for i in range(columns))
        np.savetxt(self.folder / "table.csv", table, delimiter=",", header=header, comments="")
        job, updates = self.folder / "job.yaml", self.scaled(min(4 * rows, 20000))
        prior = {"data": "table.csv", "train": {"updates": updates}}
        job.write_text(json.dumps({"diffusion": {"prior": prior}}))
        ours, result = self.costate("train", job, f"{name}.h5")
        fit, points = result["prior"], latent_points(result["prior"], table, random)
        learned, held = points[: rows - rows * 15 // 100], points[rows - rows * 15 // 100 :]
        chosen, model = int(fit.attrs["components"]), read_network(result)
        tried, tilt = min(chosen + PATIENCE, len(fit["weights"])), 2 * fit["matrix"][-1]
        copies = [part.reshape(-1, points.shape[2]) for part in (learned, held)]

        def learn(key: jax.Array) -> tuple[jax.Array, Any]:
            """It keeps as many Gaussians as Costate did, since its shapes cannot wait for that."""
            fits = rival.fit_bases(learned[:, 0], held[:, 0], jax.numpy.array(tilt), tried)
            base = rival.Base(fits[chosen - 1][0])
            layers, loss = rival.train_prior(base, copies[0], copies[1], updates, key)
            own = model._replace(denoise=rival.network_denoiser(layers, base))
            keys = jax.random.split(key, min(rival.CHECKED_PATHS, 2**21 // columns) // BLOCK)
            draws = jax.lax.map(lambda k: rival.simulate(own, None, False, k, BLOCK)[0], keys)
            return loss, (fits, draws)

        theirs, (loss, _) = self.time_jax(learn)
        silent, key = rival.start_adam(self.key, points.shape[2])[0], self.key
        gaussian = rival.denoising_loss(
            silent, None, copies[1], jax.random.fold_in(key, updates), rival.JUDGING_ROWS
        )
        gains = [fit.attrs["gaussian_loss"] - fit.attrs["loss"], float(gaussian - loss)]
        show(f"{name}, prior of {chosen} Gaussians", (ours, theirs), "gain on a Gaussian", gains)
        seen = {"matrix": [[1 / columns] * columns], "value": [FALL], "std": NOISE}
        steered = {"prior": {"file": f"{name}.h5"}, "observation": seen}
        job.write_text(json.dumps({"diffusion": steered}))
        return job

    def random_mixture(self) -> Path:
        """Eleven components in 37 dimensions, of which three combinations are observed."""
        random, job = np.random.default_rng(self.arguments.seed), self.folder / "job.yaml"
        prior = {"means": random.normal(0, 0.2, (11, 37)).tolist(), "std": 0.5}
        seen = {"matrix": random.normal(0, 0.2, (3, 37)).tolist(), "value": [1, 0, -1], "std": 0.3}
        job.write_text(json.dumps({"diffusion": {"prior": prior, "observation": seen}}))
        return job


def simulate_table(
    rows: int, columns: int, heavy: bool, random: np.random.Generator
) -> rival.Table:
    """Returns with a common factor, and a second regime in a quarter of the rows."""
    table = random.normal(size=(rows, columns)) + 0.7 * random.normal(size=(rows, 1))
    table[::4] = table[::4] * random.uniform(0.4, 1.2, columns) - random.uniform(0, 3, columns)
    table *= 0.01 / np.sqrt(random.chisquare(4, (rows, 1)) / 4) if heavy else 0.01
    return np.asarray(table)


def read_layers(group: h5py.Group) -> rival.Layers:
    layers = [group[f"layer_{i}"] for i in range(3)]
    return [(jax.numpy.array(one["weight"][()].T), one["bias"][()]) for one in layers]


def read_mixture(result: h5py.File) -> rival.Model:
    given = result["diffusion"]
    std = float(given.attrs["prior_std"])
    curvature, basis = np.linalg.eigh(given["quadratic"][()])
    kept = curvature > 1e-6
    directions = basis.T[kept]
    return rival.Model(
        rival.schedule(given["time"][()], False, std),
        rival.mixture_denoiser(given["prior_weights"][()], given["prior_means"][()]),
        std,
        directions,
        curvature[kept],
        directions @ given["linear"][()],
    )


def read_network(result: h5py.File) -> rival.Model:
    prior = result["prior"]
    row, target = prior["matrix"][:-1].mean(0), FALL - prior["centre"][()].mean()
    length, used = float(np.linalg.norm(row)), prior["weights"][()] > 0
    slope, curvature = target * length / NOISE**2, (length / NOISE) ** 2
    parts = (jax.numpy.array(prior[name][used]) for name in ("weights", "means", "covariances"))
    gaussians = rival.Gaussians(*parts)
    base = rival.Base(gaussians)
    model = rival.Model(
        rival.schedule(result["diffusion/time"][()], True, 1),
        rival.network_denoiser(read_layers(prior), base),
        1,
        row[None] / length,
        np.array([curvature]),
        np.array([slope]),
    )
    if prior["matrix"][-1].any():
        return model._replace(size=prior["matrix"][-1], offset=prior["offset"][()])
    return model._replace(
        guide=(base, rival.Base(gaussians.tilted(row / length, slope, curvature)))
    )


def latent_points(prior: h5py.Group, table: rival.Table, random: np.random.Generator) -> jax.Array:
    """Rows x copies x coordinates, through Costate's chart."""
    gaps, matrix, columns = table - prior["centre"][()], prior["matrix"][()], table.shape[1]
    if not matrix[-1].any():
        return jax.numpy.array(np.linalg.solve(matrix[:-1], gaps.T).T[:, None])
    squares = (np.linalg.solve(np.linalg.cholesky(np.cov(table.T)), gaps.T) ** 2).sum(0)
    squares = 0.75 * squares + 0.25 * (gaps**2 / table.var(0)).sum(1)
    size = np.log((1 + squares) / (1 + columns))[:, None, None] / 2
    size = size + random.normal(size=(len(table), 5, 1)) / np.sqrt(2 * columns)
    split = np.concatenate([gaps[:, None] * np.exp(-size), size], axis=2)
    return jax.numpy.array(split @ np.linalg.inv(matrix).T - prior["offset"][()])


def show(name: str, seconds: tuple[float, float], figure: str, reached: list[float]) -> None:
    print(
        f"{name}: Costate {seconds[0]:.2f} CPU-s, JAX {seconds[1]:.2f}: "
        f"{seconds[1] / seconds[0]:.2f} times as fast; "
        f"{figure} {reached[0]:.4g} and {reached[1]:.4g}",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("cases", nargs="*", default=[*MIXTURES, *TABLES])
    parser.add_argument("--costate", type=Path, default=ROOT / "build" / "costate")
    parser.add_argument("--regressed-steps", type=int, default=16, help="a multiple of 4")
    parser.add_argument("--share", type=float, default=1, help="of the usual epochs and updates")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})  # before XLA starts its threads
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(arguments, Path(folder))
        for case in arguments.cases:
            if case in TABLES:
                bench.control(bench.prior(case), case, EPOCHS, skip=True)
                continue
            shipped = ROOT / f"jobs/diffusion/{case}.yaml"
            job = bench.random_mixture() if case == "random_mixture" else shipped
            for skip in (True, False):
                bench.control(job, case, MIXTURES[case], skip)


if __name__ == "__main__":
    main()
