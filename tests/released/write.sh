#!/usr/bin/env bash
# write.sh CHECKOUT ARCHIVE: packs a file of every kind, written by the release built in CHECKOUT.
set -euo pipefail

# A result records the full paths of its inputs, so the jobs run in an empty /mnt of their own.
[[ ${3:-} == inside ]] || exec unshare --map-root-user --mount "$0" "$1" "$2" inside
release=$(realpath "$1") archive=$(realpath "$2")
mount -t tmpfs jobs /mnt
cp "$(dirname "$0")"/jobs/* /mnt
cd /mnt
export PATH=$release/build:$PATH

PYTHONPATH=$release/analysis/src /usr/bin/python3 -B - <<'PYTHON'
import numpy as np
from costate_analysis import import_actor

shapes = {"0.weight": (6, 3), "0.bias": (6,), "2.weight": (4, 6), "2.bias": (4,)}
random = np.random.default_rng(0)
layers = {name: random.normal(size=shape) / 3 for name, shape in shapes.items()}
names = {"assets": ["asset_1", "asset_2", "asset_3"], "factors": ["factor_1"]}
import_actor(layers, "imported.h5", activation="tanh", chart="softmax", horizon=1, **names)
PYTHON

costate train train_alone.yaml -q -o train_alone.h5
costate train diffusion_trained.yaml -q -o diffusion_train_alone.h5
costate harvest harvest_alone.yaml -q -o harvest_alone.h5
costate harvest diffusion_exact.yaml -q -o diffusion_harvest_alone.h5 || (($? == 3))
costate decode harvest_alone.h5 -q -o decoded_again.h5 --set costs.proportional=0.002
for job in *.yaml; do
  case $job in
    *_alone.yaml) ;;
    backtest*) costate backtest "$job" -q -o "${job%.yaml}.h5" ;;
    *) costate run "$job" -q -o "${job%.yaml}.h5" || (($? == 3)) ;;
  esac
done
tar --create --xz --owner=0 --group=0 --numeric-owner --file "$archive" -- *.h5
