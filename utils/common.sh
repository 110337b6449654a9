# Set-up that the scripts in this folder share. Source it from bash.

set -euo pipefail

root=$(cd "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/.." && pwd)
build=$root/build
venv=$build/venv
lavapipe=$build/lavapipe

# These scripts leave the user's cache of compiled models alone.
export RLX_CACHE_MB=0

# Ends the phase that is running and starts the named one. The script prints the
# time of each as it exits.
phases=() starts=()
phase() {
  echo "== $1"
  phases+=("$1") starts+=("$SECONDS")
  trap print_phases EXIT
}

print_phases() {
  local i
  for i in "${!phases[@]}"; do
    printf '== %4d s  %s\n' $((${starts[i + 1]-$SECONDS} - starts[i])) "${phases[i]}"
  done
}

# Installs those of the given Debian packages that are missing.
install_packages() {
  local package missing=() as_root=()
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  echo "Installing ${missing[*]}" >&2
  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" apt-get update -q
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qy --no-install-recommends "${missing[@]}"
}

# Installs the toolchain and configures build/, unless that was done before.
configure_build() {
  local toolchain
  mapfile -t toolchain < <(cut -d ' ' -f 1 "$root/cmake/debian-packages.txt")
  install_packages "${toolchain[@]}" cmake ninja-build ccache llvm-22-tools libgtest-dev \
    libgmock-dev python3-venv python3-dev
  prepare_venv
  fetch_ort_header || echo "Building without the provider and the fallback" >&2
  [[ ! -f $build/build.ninja || ! -d $build/python ]] || return 0
  # The time goes to LLVM and to generated code, so the preset has -O1, which
  # builds much faster. Its settings of ccache let all checkouts share objects,
  # those of a precompiled header's users too.
  cmake -S "$root" --preset default
}

# Puts ONNX Runtime's header where CMakeLists.txt looks for it.
fetch_ort_header() {
  [[ ! -f $build/onnxruntime/onnxruntime_c_api.h ]] || return 0
  "$venv/bin/python" "$root/utils/fetch_ort_header.py" "$build/onnxruntime" || return
  [[ ! -f $build/build.ninja ]] || cmake "$build"
}

# Installs the software driver for Vulkan, unless that was done before.
prepare_lavapipe() {
  [[ ! -f $lavapipe/complete ]] || return 0
  prepare_venv
  "$venv/bin/python" "$root/utils/fetch_lavapipe.py" "$lavapipe"
  touch "$lavapipe/complete"
}

# An upgraded package's headers keep their makers' dates. Ninja then sees no
# change, but Clang refuses a header that was precompiled from the old ones.
drop_stale_precompiled() {
  local header
  while read -r header; do
    [[ -z $(find /usr/include -cnewer "$header" -print -quit) ]] || rm "$header"
  done < <(find "$build" -name '*.pch')
}

# Builds the given targets. Ninja's default of two jobs more than there are CPUs
# takes too much memory on a small machine.
build_targets() {
  configure_build
  drop_stale_precompiled
  cmake --build "$build" -j "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" --target "$@"
}

# The same in the folder of a sanitizer's preset, which is the first argument.
build_preset() {
  install_packages libclang-rt-22-dev
  [[ -f $root/build-$1/build.ninja ]] || cmake -S "$root" --preset "$1"
  cmake --build "$root/build-$1" -j "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" --target "${@:2}"
}

# Brings build/applications up to date with applications.txt.
prepare_applications() {
  local folder=$build/applications wanted=$root/utils/applications.txt
  ! cmp -s "$wanted" "$folder/applications.txt" || return 0
  /usr/bin/python3 -m venv "$folder"
  "$folder/bin/python" -m pip install -q --disable-pip-version-check --no-compile -r "$wanted"
  cp "$wanted" "$folder"
}

# Brings build/venv up to date with requirements.txt.
prepare_venv() {
  install_packages python3-venv
  local wanted=$root/utils/requirements.txt installed=$venv/requirements.txt
  ! cmp -s "$wanted" "$installed" || return 0
  [[ -x $venv/bin/pip ]] || /usr/bin/python3 -m venv "$venv"
  "$venv/bin/python" -m pip install -q --disable-pip-version-check -r "$wanted"
  # Scripts that run in the environment import the package where it is built.
  local packages=("$venv"/lib/python*/site-packages)
  echo "$build/python" >"${packages[0]}/rlx.pth"
  # ONNX Runtime, which tests and benchmarks load, would report to its makers.
  echo 'import os; os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")' >>"${packages[0]}/rlx.pth"
  cp "$wanted" "$installed"
}
