"""A package of this build, unpacked elsewhere, serves the quick start and outside programs."""

import os
import re
import shlex
import shutil

import h5py
import numpy as np
import pytest
import yaml
from support import BUILD, ROOT, costate, launch


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("package")
    launch("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", folder, cwd=folder)
    (archive,) = folder.glob("costate-*.tar.gz")
    moved = folder / "my tools"
    moved.mkdir()
    launch("tar", "-xf", archive, "-C", moved, "--strip-components=1")
    return moved


@pytest.fixture(scope="module")
def result(prefix):
    path = prefix.parent / "quickstart.h5"
    job = prefix / "share/costate/jobs/quickstart.yaml"
    launch(prefix / "bin/costate", "run", job, "-o", path, ranks=2, cwd=prefix.parent)
    return path


def check_example(program, result):
    with h5py.File(result) as file:
        state = file["states/wealth"][0], file["states/horizon"][0], *file["states/factors"][0]
        weights = file["decoded/weights"][0]
    lines = launch(program, result, *state).stdout.splitlines()
    assert [float(line.split()[1]) for line in lines[:-1]] == pytest.approx(weights, abs=1e-8)


def test_the_hang_seng_job_meets_the_optimality_conditions(tmp_path):
    """With cash left over, a stock's marginal return is 0 if it is held, and below 0 if not."""
    costate("run", ROOT / "jobs/hang_seng.yaml", "-o", tmp_path / "out.h5", ranks=2)
    with h5py.File(tmp_path / "out.h5") as file:
        weights = file["improved/decoded/weights"][:]
    excess, covariance = (
        np.genfromtxt(ROOT / f"jobs/data/hang_seng/{name}.csv", delimiter=",")[1:, 1:]
        for name in ("excess_return", "covariance")
    )
    marginal = excess.T - 6 * weights @ covariance
    assert weights.min() == 0 and 0.5 < weights.sum(axis=1).max() < 1
    assert marginal.max() < 1e-9 and np.abs(marginal[weights > 0]).max() < 1e-9


def test_the_package_has_the_jobs_scripts_and_notices(prefix):
    for source in [*ROOT.glob("jobs/**/*.yaml"), *ROOT.glob("slurm/[!_]*")]:
        copy = prefix / "share/costate" / source.relative_to(ROOT)
        assert copy.exists() and os.access(copy, os.X_OK) == os.access(source, os.X_OK)
    assert "Kuo" in (prefix / "share/doc/costate/NOTICE.md").read_text()
    assert "Beasley" in (prefix / "share/costate/jobs/data/hang_seng/NOTICE.md").read_text()


def test_an_outside_program_links_by_cmake(prefix, result, tmp_path):
    examples = prefix / "share/costate/examples"
    launch("cmake", "-GNinja", "-S", examples, "-B", tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}")
    launch("cmake", "--build", tmp_path)
    check_example(tmp_path / "holdings", result)


def test_an_outside_program_links_by_pkg_config(prefix, result, tmp_path):
    (description,) = prefix.rglob("costate.pc")
    found = {**os.environ, "PKG_CONFIG_PATH": str(description.parent)}
    flags = shlex.split(launch("pkg-config", "--cflags", "--libs", "costate", env=found).stdout)
    flags += [f"-Wl,-rpath,{description.parent.parent}", "-std=c99", "-pedantic", "-Werror"]
    launch("cc", prefix / "share/costate/examples/holdings.c", *flags, "-o", tmp_path / "holdings")
    check_example(tmp_path / "holdings", result)


def test_the_quick_starts_two_solvers_agree(tmp_path):
    """The script itself, with its installing and building left out."""
    (tmp_path / "scripts").mkdir()
    shutil.copy(ROOT / "scripts/quickstart", tmp_path / "scripts")
    common = (ROOT / "scripts/common.sh").read_text()
    (tmp_path / "scripts/common.sh").write_text(
        common + "install_packages() { :; }\nbuild() { :; }\n"
    )
    (tmp_path / "jobs").symlink_to(ROOT / "jobs")
    build = tmp_path / "it's, a build"
    build.mkdir()
    (build / "costate").symlink_to(BUILD / "costate")
    done = launch(tmp_path / "scripts/quickstart", env={**os.environ, "COSTATE_BUILD": str(build)})
    with (
        h5py.File(build / "quickstart.h5") as best,
        h5py.File(build / "quickstart-decoded.h5") as paper,
    ):
        assert "closed_form" not in best and best["certificate/gain"][()] > 1e-3
        assert paper["decoded/weights"][0] == pytest.approx(best["decoded/weights"][0], abs=0.01)
        stocks = best["decoded/weights"][0, 0]
    readme = (ROOT / "README.md").read_text()
    assert float(re.search(r"  stocks +([\d.]+)%", readme)[1]) == pytest.approx(
        100 * stocks, abs=0.1
    )
    assert yaml.safe_load(re.search("```yaml(.*?)```", readme, re.S)[1]) == yaml.safe_load(
        (ROOT / "jobs/quickstart.yaml").read_text()
    )
    assert "Certificate: no policy beats" in done.stdout
