"""Times the training of priors and controls in Costate and in JAX, on one core.

    micromamba create -p ENV -c conda-forge jax 'jaxlib=*=cpu*' h5py
    ENV/bin/python bench/diffusion.py [CASE...] [--share 0.1]

Costate's CPU time is that of the whole `train` command. JAX's leaves out import, compilation and
the preparation of the data. The learned prior is of a simulated table with heavy tails.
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
MIXTURES = {"four_modes": 1000, "sixteen_dimensions": 2000}
ROWS, COLUMNS, UPDATES, EPOCHS, FALL, NOISE = 8000, 20, 20000, 400, -0.04, 0.0025
BLOCK = 512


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
        name = f"{name}, {'with' if skip else 'without'} the skip"
        show(name, (ours, theirs), "mean reward", [reward / (BLOCK * 8) for reward in rewards])

    def prior(self) -> Path:
        """Returns a job that steers the prior."""
        random = np.random.default_rng(self.arguments.seed)
        table = random.normal(size=(ROWS, COLUMNS)) + 0.7 * random.normal(size=(ROWS, 1))
        table *= 0.01 / np.sqrt(random.chisquare(4, (ROWS, 1)) / 4)
        header = ",".join(f"x_{i + 1}" for i in range(COLUMNS))
        np.savetxt(self.folder / "table.csv", table, delimiter=",", header=header, comments="")
        job, updates = self.folder / "job.yaml", self.scaled(UPDATES)
        prior = {"data": "table.csv", "train": {"updates": updates}}
        job.write_text(json.dumps({"diffusion": {"prior": prior}}))
        ours, result = self.costate("train", job, "prior.h5")
        points = latent_points(result["prior"], table, random)
        cut = len(points) * 85 // 100
        model = read_network(result)

        def learn(key: jax.Array) -> tuple[jax.Array, jax.Array]:
            layers, loss = rival.train_prior(points[:cut], points[cut:], updates, key)
            own = model._replace(denoise=rival.network_denoiser(layers))
            keys = jax.random.split(key, rival.CHECKED_PATHS // BLOCK)
            return loss, jax.lax.map(lambda k: rival.simulate(own, None, False, k, BLOCK)[0], keys)

        theirs, (loss, _) = self.time_jax(learn)
        gaussian = rival.denoising_loss(
            rival.start_adam(self.key, COLUMNS + 1)[0],
            points[cut:],
            jax.random.fold_in(self.key, updates),
            rival.JUDGING_ROWS,
        )
        fit = result["prior"].attrs
        gains = [fit["gaussian_loss"] - fit["loss"], float(gaussian - loss)]
        show("learning a prior", (ours, theirs), "gain on a Gaussian", gains)
        seen = {"matrix": [[1 / COLUMNS] * COLUMNS], "value": [FALL], "std": NOISE}
        steered = {"prior": {"file": "prior.h5"}, "observation": seen}
        job.write_text(json.dumps({"diffusion": steered}))
        return job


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
    length = np.linalg.norm(row)
    return rival.Model(
        rival.schedule(result["diffusion/time"][()], True, 1),
        rival.network_denoiser(read_layers(prior)),
        1,
        row[None] / length,
        np.array([(length / NOISE) ** 2]),
        np.array([target * length / NOISE**2]),
        prior["matrix"][-1],
        prior["offset"][()],
    )


def latent_points(prior: h5py.Group, table: rival.Table, random: np.random.Generator) -> jax.Array:
    """Five copies of each row, through Costate's chart."""
    gaps = np.repeat(table - prior["centre"][()], 5, axis=0)
    squares = (np.linalg.solve(np.linalg.cholesky(np.cov(table.T)), gaps.T) ** 2).sum(0)
    size = np.log((1 + squares) / (1 + COLUMNS)) / 2
    size += random.normal(size=len(size)) / np.sqrt(2 * COLUMNS)
    split = np.c_[gaps * np.exp(-size)[:, None], size]
    return jax.numpy.array(np.linalg.solve(prior["matrix"][()], split.T).T - prior["offset"][()])


def show(name: str, seconds: tuple[float, float], figure: str, reached: list[float]) -> None:
    print(
        f"{name}: Costate {seconds[0]:.2f} CPU-s, JAX {seconds[1]:.2f}: "
        f"{seconds[1] / seconds[0]:.2f} times as fast; "
        f"{figure} {reached[0]:.4g} and {reached[1]:.4g}",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("cases", nargs="*", default=[*MIXTURES, "learned"])
    parser.add_argument("--costate", type=Path, default=ROOT / "build" / "costate")
    parser.add_argument("--regressed-steps", type=int, default=16, help="a multiple of 4")
    parser.add_argument("--share", type=float, default=1, help="of the usual epochs and updates")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})  # before XLA starts its threads
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(arguments, Path(folder))
        for case in arguments.cases:
            if case == "learned":
                bench.control(bench.prior(), "steering it", EPOCHS, skip=True)
                continue
            for skip in (True, False):
                bench.control(ROOT / f"jobs/diffusion/{case}.yaml", case, MIXTURES[case], skip)


if __name__ == "__main__":
    main()
