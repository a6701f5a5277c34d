#!/bin/sh
# Prints the folder of a CUDA toolkit that culua can be built with. It sees to it that culua will find one for each card
# here, fetching NVIDIA's wheels into BUILD/cuda for what the machine lacks. Usage: cuda.sh BUILD
set -eu
source=$(dirname "$0")/..
fetched=$1/cuda
work=$fetched.partial
rule=$1/toolkit-rule

# The rule is culua's own. It runs on this machine, so a cross-compiler in CC would not do.
build_rule() {
  compiler=$(command -v cc || command -v gcc || command -v "${CC:-cc}") || return
  base=$source/host/base
  "$compiler" -std=gnu11 -D_GNU_SOURCE -pthread -I"$source" -o "$rule" "$source/.make/toolkit.c" "$base/failure.c" \
    "$base/list.c" "$base/paths.c" "$base/python_sites.c" "$base/toolkit.c" "$base/toolkit_places.c" -ldl
}

mkdir -p "$1"
build_rule 2>/dev/null || { "$source/.make/packages.sh" gcc libc6-dev >&2 && build_rule; }

driver=${CUDA_MAJOR:-$(nvidia-smi 2>/dev/null | sed -n 's/.*CUDA[A-Z ]* Version: \([0-9]*\).*/\1/p' | head -n 1)}
cards=$(nvidia-smi --query-gpu=compute_cap --format=csv,noheader 2>/dev/null | grep -x '[0-9]*\.[0-9]' | tr -d . | sort -u)

ask() { "$rule" "$card" "${driver:-0}" "$1"; }

# The folder above the chosen toolkit's headers, if it has all that the build includes.
find_toolkit() {
  include=$(ask include) && [ -f "$include/nvrtc.h" ] || return
  [ -f "$include/cupti.h" ] || [ -f "$include/../extras/CUPTI/include/cupti.h" ] ||
    { [ -f "$include/../../../extras/CUPTI/include/cupti.h" ] && include=$include/../../../include; } || return
  realpath "$include/.."
}

# Adds wheels to a folder, all or none. Usage: fetch INTO FOLDERS WHEEL...
fetch() (
  into=$1
  folders=$2
  shift 2
  python3 -m pip --version >/dev/null 2>&1 || "$source/.make/packages.sh" python3-pip ca-certificates || exit
  rm -rf "$work"
  mkdir -p "$work/toolkit" || exit
  python3 -m pip download --quiet --no-deps --only-binary=:all: --dest "$work" "$@" >&2 || exit
  for wheel in "$work"/*.whl; do python3 -m zipfile -e "$wheel" "$work/unpacked" || exit; done
  for folder in $folders; do cp -R "$work"/unpacked/nvidia/*/"$folder" "$work/toolkit" || exit; done
  rm -f "$work"/toolkit/lib/libcurand* "$work"/toolkit/lib/*.alt.* "$work"/toolkit/lib/libnv*.a
  find "$work/toolkit" -path '*/toolkit/*bin/*' -type f -exec chmod +x {} + || exit
  [ ! -d "$into" ] || cp -RPn "$into/." "$work/toolkit" || exit
  rm -rf "$into"
  mkdir -p "$fetched" && mv "$work/toolkit" "$into" && rm -rf "$work"
)

fetch_13() { fetch "$fetched/13" 'include lib bin nvvm' -r "$source/.make/cuda-13.txt"; }

# CUDA 12's wheel of nvcc has its headers and ptxas, but not the program.
fetch_12() { fetch "$fetched/12" 'include lib bin' -r "$source/.make/cuda-12.txt"; }

for card in ${cards:-0}; do
  if [ -n "${CULUA_CUDA:-}" ] && ! find_toolkit >/dev/null; then
    echo "CULUA_CUDA has no whole toolkit for this machine: building without it" >&2
    unset CULUA_CUDA
  fi
  if ! find_toolkit >/dev/null; then
    major=$(ask wanted)
    echo "No whole CUDA toolkit here suits this machine: fetching CUDA $major into $fetched" >&2
    "fetch_$major"
  fi
  # culua works without these two, so a machine with no network still builds.
  if ! ask nvcc >/dev/null && [ "$(ask version)" -ge 1300 ]; then
    echo "No nvcc here: fetching it into $fetched" >&2
    fetch_13 || echo "Going on without nvcc, which sources with host code need" >&2
  fi
  if ! ask nvdisasm >/dev/null; then
    echo "No nvdisasm here: fetching it into $fetched" >&2
    fetch "$fetched/tools" bin -r "$source/.make/cuda-tools.txt" ||
      echo "Going on without nvdisasm, which shows machine code" >&2
  fi
done
find_toolkit
