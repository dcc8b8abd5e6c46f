"""A run never harms the files that it reads, and knows them by their contents."""

import h5py
import pytest
from support import ROOT, costate

DIFFUSION = ROOT / "jobs/diffusion/four_modes.yaml"


@pytest.mark.parametrize("group", ["/", "actor"])
def test_a_diffusion_actor_in_a_later_format_is_refused(tmp_path, group):
    actor = tmp_path / "actor.h5"
    training = "--set=policy={train: {epochs: 1}}"
    costate("train", DIFFUSION, "-o", actor, training, status=(0, 3))
    check = ["check", DIFFUSION, f"--set=policy={{file: {actor}}}"]
    costate(*check)
    with h5py.File(actor, "r+") as file:
        file[group].attrs["format_version"] = 99
    assert "format_version 99" in costate(*check, status=2).stderr
