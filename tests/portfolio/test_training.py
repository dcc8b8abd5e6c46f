"""Training and improvement, against closed forms."""

import h5py
import numpy as np
from oracles import (
    HEDGING,
    THREE_ASSETS,
    dataset_bytes,
    kim_omberg,
    random_layers,
    rms,
    run,
    write_actor,
)
from support import costate

QUICK = {"steps": 4, "paths": 64}
TINY_TRAINING = {"epochs": 30, "hidden": [9, 5], "steps": 4, "start": "myopic"}


def optimum_of(result):
    return kim_omberg(HEDGING, result["states/horizon"][:], result["states/factors"][:, 0])[0]


def distance(result, group):
    return rms(result[group]["weights"][:, 0] - optimum_of(result))


def test_a_random_actor_learns_the_hedging_policy(tmp_path):
    train = {"start": "random", "hidden": [16, 16], "epochs": 1500}
    result = run(tmp_path, HEDGING, policy={"train": train}, harvest=QUICK, states={"count": 64})
    assert distance(result, "reference") < 2e-2
    assert "wealth_scaling" not in result["actor"]


def test_the_papers_recipe_learns_too(tmp_path):
    train = {"recipe": "paper", "hidden": [16], "learning_rate": 3e-3, "batch": 512, "epochs": 600}
    result = run(tmp_path, THREE_ASSETS, policy={"train": train}, harvest=QUICK)
    assert result["reference"].attrs["closed_form_rmse"] < 5e-2


def test_a_random_actor_learns_to_consume(tmp_path):
    train = {"start": "random", "hidden": [16], "batch": 64, "learning_rate": 1e-2}
    result = run(tmp_path, THREE_ASSETS, policy={"train": train}, harvest=QUICK)
    rates = result["reference/consumption_rate"][:]
    assert rms(rates - result["closed_form/consumption_rate"]) < 2e-2


def test_training_under_a_mandate_reaches_its_optimum(tmp_path):
    limits = {"min_weight": 0.05, "max_weight": 0.36, "min_total": 1, "max_total": 1}
    train = {"start": "random", "hidden": [8], "epochs": 400, "learning_rate": 0.02, "batch": 32}
    first = run(tmp_path, THREE_ASSETS, constraints=limits, policy={"train": train}, harvest=QUICK)
    assert first["actor"].attrs["chart"] == "radial"
    assert first["reference"].attrs["closed_form_rmse"] < 5e-3
    again = run(
        tmp_path,
        THREE_ASSETS,
        name="again",
        constraints=limits,
        policy={"file": "out.h5"},
        harvest=QUICK,
    )
    assert np.array_equal(again["reference/weights"], first["reference/weights"])


def test_every_stage_gives_the_same_bits_on_any_ranks(tmp_path):
    job = {
        **HEDGING,
        "constraints": {"long_only": True, "max_total": 1},
        "policy": {"train": {**TINY_TRAINING, "checkpoints": [10]}},
        "harvest": {"steps": 4, "tolerance": 1e-3},
        "improve": {"rounds": 2, "states": 40, "epochs": 20},
        "evaluate": {"paths": 500, "steps": 4},
    }
    results = [dataset_bytes(run(tmp_path, job, ranks=ranks)) for ranks in (0, 2, 3)]
    assert results[1] == results[0]
    assert results[2] == results[0]


def test_a_checkpoint_is_the_actor_of_a_shorter_run(tmp_path):
    train = {**TINY_TRAINING, "plain": True}
    longer = run(
        tmp_path, HEDGING, command="train", policy={"train": {**train, "checkpoints": [10]}}
    )
    shorter = run(tmp_path, HEDGING, command="train", policy={"train": {**train, "epochs": 10}})
    assert dataset_bytes(longer["training/epoch_10/actor"]) == dataset_bytes(shorter["actor"])
    assert dataset_bytes(longer["actor"]) != dataset_bytes(shorter["actor"])


def test_divergence_stops_with_a_message_and_a_usable_actor(tmp_path):
    run(
        tmp_path, HEDGING, policy={"train": {**TINY_TRAINING, "learning_rate": 1e3}}, status=1
    ).close()
    done = costate("run", tmp_path / "out.yaml", "-o", tmp_path / "out.h5", status=1, ranks=2)
    assert done.stderr.count("training diverged") == 1
    assert not h5py.File(tmp_path / "out.h5").attrs["complete"]
    kept = run(tmp_path, HEDGING, name="kept", policy={"file": "out.h5"}, harvest=QUICK)
    assert distance(kept, "reference") < 2


def test_an_actor_stands_still_far_outside_its_training_range(tmp_path):
    run(tmp_path, HEDGING, name="actor", command="train", policy={"train": TINY_TRAINING})
    (tmp_path / "far.csv").write_text("wealth,horizon,factor_1\n1,1,3\n1e9,1,6\n")
    far = run(
        tmp_path, HEDGING, policy={"file": "actor.h5"}, states={"file": "far.csv"}, harvest=QUICK
    )
    assert far["reference/weights"][0] == far["reference/weights"][1]


def test_improvement_turns_a_bad_actor_into_the_optimum(tmp_path):
    bad = write_actor(tmp_path / "bad.h5", random_layers([3, 6, 1]), "identity", horizon=1.5)
    result = run(tmp_path, HEDGING, policy=bad)
    assert distance(result, "decoded") > 1e-2
    assert distance(result, "improved/decoded") < 2e-4
    assert distance(result, "improved/reference") < 1e-2
    stated = result["decoded/weights_error"][:]
    assert np.all(np.abs(result["decoded/weights"][:, 0] - optimum_of(result)) <= stated)
    assert np.all(result["states/status"][stated > 0.01] == 5)


def test_the_improved_policy_is_the_one_that_a_result_deploys(tmp_path):
    job = {**HEDGING, "constraints": {"long_only": True}}
    result = run(tmp_path, job, policy={"train": TINY_TRAINING})
    deployed = run(tmp_path, job, name="deployed", policy={"file": "out.h5"}, harvest=QUICK)
    assert np.array_equal(deployed["reference/weights"], result["improved/reference/weights"])
