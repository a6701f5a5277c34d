#!/bin/sh
# Prints the folder of a CUDA toolkit that culua can be built with, fetching NVIDIA's wheels into BUILD/cuda if
# the machine has none. Usage: cuda.sh BUILD
set -eu
fetched=$1/cuda

is_usable() {
  version=$(sed -n 's/^#define CUDA_VERSION \([0-9]*\).*/\1/p' "$1/include/cuda.h" 2>/dev/null) &&
    [ "${version:-0}" -ge 12080 ] && [ -f "$1/include/nvrtc.h" ]
}

for root in "${CULUA_CUDA:-}" "$fetched" "${CUDA_HOME:-}" "${CUDA_PATH:-}" /usr/local/cuda /opt/cuda /usr; do
  if [ -n "$root" ] && is_usable "$root"; then
    realpath "$root"
    exit 0
  fi
done

# What NVRTC 13 compiles needs a CUDA 13 driver, so a machine with an older driver gets NVRTC 12.
major=${CUDA_MAJOR:-$(nvidia-smi 2>/dev/null | sed -n 's/.*CUDA Version: \([0-9]*\).*/\1/p')}
if [ "${major:-13}" -ge 13 ]; then
  set -- 'nvidia-cuda-nvrtc==13.0.*' 'nvidia-cuda-runtime==13.0.*' 'nvidia-cuda-crt==13.0.*' \
    'nvidia-cuda-cccl==13.0.*' 'nvidia-cuda-cupti==13.0.*' 'nvidia-curand==10.4.0.*'
else
  set -- 'nvidia-cuda-nvrtc-cu12==12.9.*' 'nvidia-cuda-runtime-cu12==12.9.*' 'nvidia-cuda-nvcc-cu12==12.9.*' \
    'nvidia-cuda-cccl-cu12==12.9.*' 'nvidia-cuda-cupti-cu12==12.9.*' 'nvidia-curand-cu12==10.3.10.*'
fi
echo "No CUDA toolkit of 12.8 or later here: fetching NVRTC and its headers into $fetched" >&2
python3 -m pip --version >/dev/null 2>&1 || "$(dirname "$0")/packages.sh" python3-pip ca-certificates
work=$fetched.partial
rm -rf "$work" "$fetched"
mkdir -p "$work/toolkit"
python3 -m pip download --quiet --no-deps --only-binary=:all: --dest "$work" "$@" >&2
for wheel in "$work"/*.whl; do python3 -m zipfile -e "$wheel" "$work/unpacked"; done
for part in "$work"/unpacked/nvidia/*/include "$work"/unpacked/nvidia/*/lib; do cp -R "$part" "$work/toolkit"; done
rm -f "$work"/toolkit/lib/libcurand* "$work"/toolkit/lib/*.alt.* "$work"/toolkit/lib/*.a
mv "$work/toolkit" "$fetched"
rm -rf "$work"
realpath "$fetched"
