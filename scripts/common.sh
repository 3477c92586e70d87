# Set-up that the scripts share. Everything but Debian packages goes under build/, and all chatter to standard error.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=${GRIDFOLD_BUILD:-$root/build}
tools=$root/build/tools
cccl=$root/build/cccl/nvidia/cu13/include/cccl

# Installs those of the named Debian or Ubuntu packages that are missing.
need_packages() {
  if ! command -v dpkg-query >/dev/null; then
    echo "Not Debian or Ubuntu, so assuming the equivalents of: $*" >&2
    return
  fi
  local missing=() package sudo=
  for package in "$@"; do
    [[ $(dpkg-query -W -f='${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  echo "Installing with apt: ${missing[*]}" >&2
  ((EUID == 0)) || sudo=sudo
  $sudo apt-get update -qq >&2
  $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${missing[@]}" >&2
}

# Installs Python packages into build/tools, unless an earlier run did.
need_tools() {
  export PATH=$tools/bin:$PATH
  grep -qsxF -- "$*" "$tools/installed" && return
  need_packages python3-venv
  echo "Installing with pip into $tools: $*" >&2
  [[ -x $tools/bin/pip ]] || python3 -m venv "$tools"
  "$tools/bin/pip" install --quiet --disable-pip-version-check "$@" >&2
  echo "$*" >>"$tools/installed"
}

# Configures build/ with any further CMake options. It builds for this machine's GPUs, if it has some.
configure() {
  need_packages g++ git cmake ninja-build libhwy-dev libcli11-dev libfmt-dev nlohmann-json3-dev
  dpkg --compare-versions "$(cmake --version | awk '{print $3; exit}')" ge 3.25 2>/dev/null || need_tools cmake
  command -v nvcc >/dev/null || PATH=$PATH:/usr/local/cuda/bin
  if [[ ! -f $build/build.ninja ]]; then
    command -v nvcc >/dev/null || echo "No CUDA toolkit found, so building for the CPU only." >&2
    if command -v nvcc >/dev/null && nvidia-smi -L &>/dev/null; then export CUDAARCHS=${CUDAARCHS:-native}; fi
  fi
  if [[ ! -f $build/build.ninja ]] || (($#)); then cmake -S "$root" -B "$build" -G Ninja --log-level=WARNING "$@" >&2; fi
}

# configure_sanitized NAME FLAGS [OPTION...]: configures build/NAME for clang, with the CPU back end and its tests.
configure_sanitized() {
  need_packages cmake ninja-build libhwy-dev libcli11-dev libfmt-dev nlohmann-json3-dev libgtest-dev libgmock-dev \
    libgmp-dev libmpfr-dev clang-19 libclang-rt-19-dev libomp-19-dev llvm-19
  cmake -S "$root" -B "$build/$1" -G Ninja --log-level=WARNING -DCMAKE_CXX_COMPILER=clang++-19 -DGRIDFOLD_CUDA=OFF \
    -DGRIDFOLD_TESTS=ON -DCMAKE_CXX_FLAGS="$2" -DCMAKE_CXX_FLAGS_RELEASE='-O1 -gline-tables-only' "${@:3}" >&2
}

# Configures build/address with ASan and UBSan, and with the coverage that the fuzzers steer by.
configure_address() {
  configure_sanitized address '-fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all' -DGRIDFOLD_FUZZ=ON
}

# Configures build/ with the Python package, the tests and the benchmark, and installs the libraries that they meet.
configure_everything() {
  need_packages libgtest-dev libgmock-dev libgmp-dev libmpfr-dev python3-dev libopenmpi-dev openmpi-bin
  need_tools 'nanobind>=2.9' 'numpy>=1.26' 'torch>=2.6' 'jax>=0.8' ml_dtypes safetensors 'dask[distributed]'
  # The benchmark's CUB is newer than the toolkit's, and kept apart from the one that PyTorch pins.
  [[ -d $cccl ]] || "$tools/bin/pip" install --quiet --disable-pip-version-check --target "$root/build/cccl" nvidia-cuda-cccl==13.3.5.0.6 >&2
  local ranks=mpi
  if command -v nvcc >/dev/null && nvcc -E -x cu - <<<'#include <nccl.h>' &>/dev/null; then ranks+=';nccl'; fi
  configure -DGRIDFOLD_RANKS="$ranks" -DGRIDFOLD_TESTS=ON -DGRIDFOLD_BENCH=ON -DGRIDFOLD_PYTHON=ON -DPython_EXECUTABLE="$tools/bin/python" \
    -DGRIDFOLD_CCCL_INCLUDE="$cccl" "$@"
  export PYTHONPATH=$build/python
}
