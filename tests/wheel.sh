#!/bin/sh
# Installs a wheel in a new environment, and uses it as the README does. Usage: wheel.sh PYTHON WHEEL
set -eu
python=$1
wheel=$(realpath "$2")
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
cd "$folder"
unset CULUA_CUDA CUDA_HOME CUDA_PATH PYTHONPATH
expect() { tee output | grep -q "$1" || { cat output && echo "Expected: $1" && exit 1; }; }

"$python" -m venv tools
tools/bin/pip install --quiet auditwheel
tools/bin/auditwheel show "$wheel" | tr '\n' ' ' | expect 'following platform tag: "manylinux_2_2[4-8]_'

"$python" -m venv 'an environment'
environment="$folder/an environment"
"$environment/bin/python" -m pip install --quiet "$wheel"
export PATH="$environment/bin:$PATH" XDG_CACHE_HOME="$folder/cache"
culua --device cpu doctor | expect "$environment/lib/"
culua --device cpu saxpy --set n=4096 --axis grid=8 --axis iters=1 | expect 'results checked'

cat >host.cu <<'END'
#include <vector>
__global__ void twice(float *x) { x[threadIdx.x] *= 2; }
int main() { std::vector<float> x(4); twice<<<1, 4>>>(x.data()); }
END
culua compile host.cu --arch sm_90 --sass | expect FADD

"$environment/bin/python" -m pip uninstall --quiet --yes culua
find "$environment" -ipath "$environment/*culua*" ! -type d | wc -l | expect '^0$'
echo "The wheel installs, runs and uninstalls."
