# Sourced by the other scripts: moves to the top of the tree, and installs and builds on request.
# shellcheck shell=bash disable=SC2034
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

export COSTATE_BUILD=${COSTATE_BUILD:-$PWD/build}
MPIRUN=(mpirun --allow-run-as-root --oversubscribe -n 2)

BUILD_PACKAGES=(gcc libc6-dev make cmake ninja-build pkg-config openmpi-bin libopenmpi-dev
  libhdf5-dev libopenblas-dev liblapacke-dev libsleef-dev libyaml-dev libcsv-dev librandom123-dev
  libutf8proc-dev zlib1g-dev)
TEST_PACKAGES=(libcmocka-dev python3-pytest python3-numpy python3-scipy python3-h5py python3-yaml
  python3-xarray python3-h5netcdf python3-netcdf4 python3-pandas python3-matplotlib python3-sklearn
  python3-hypothesis python3-venv python3-build python3-wheel python3-setuptools python3-pip
  python3-nbclient python3-ipykernel hdf5-tools git xz-utils)
LINT_PACKAGES=(libsimgrid-dev clang-format clang-tidy shellcheck)

die() {
  echo "$0: $*" >&2
  exit 1
}

# Installs those of the Debian packages that are missing.
install_packages() {
  local package missing=() as_root=()
  command -v apt-get >/dev/null ||
    die "this script is for Debian and Ubuntu; docs/install.md covers other systems"
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  if ((EUID != 0)); then
    command -v sudo >/dev/null ||
      die "installing ${missing[*]} needs root or sudo; docs/install.md has a route without either"
    as_root=(sudo)
  fi
  echo "Installing ${missing[*]}"
  # One stale third-party source fails the update, yet need not stop the installation.
  "${as_root[@]}" apt-get update -qq || echo "$0: some package lists were not updated" >&2
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq \
    --no-install-recommends -o DPkg::Lock::Timeout=300 "${missing[@]}"
}

# build TARGET [CMAKE OPTION...]. A build folder that exists keeps its generator.
build() {
  CMAKE_GENERATOR=Ninja cmake -S . -B "$COSTATE_BUILD" "${@:2}"
  cmake --build "$COSTATE_BUILD" --parallel "$(nproc)" --target "$1"
}

unit_tests() {
  (cd "$COSTATE_BUILD" && ctest --output-on-failure --no-tests=error --parallel "$(nproc)")
}

# Debian's Python is the one that sees the python3-* packages.
python_tests() {
  /usr/bin/python3 -m pytest "$@"
}
