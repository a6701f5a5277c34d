#!/bin/sh
# Packs an installation as a wheel. Usage: wheel.sh PYTHON INSTALLATION DESTINATION VERSION ARCH
set -eu
python=$1 installation=$2 destination=$3 version=$4 arch=$5
here=$(dirname "$0")
root=$installation.wheel
data=$root/culua-$version.data
info=$root/culua-$version.dist-info
rm -rf "$root"
mkdir -p "$data/data" "$info/licenses"
cp -R "$installation/bin" "$data/scripts"
cp -R "$installation/share" "$data/data"
mv "$data/data/share/doc/culua/licences" "$info/licenses/linked"
cp LICENSE "$info/licenses"

cat >"$info/WHEEL" <<END
Wheel-Version: 1.0
Generator: culua $version
Root-Is-Purelib: false
Tag: py3-none-manylinux_2_28_$arch
END

{
  cat <<END
Metadata-Version: 2.1
Name: culua
Version: $version
Summary: Lua 5.4 with CUDA: compile, check, time and sweep kernels
License: MIT, and for the libraries that are linked in, the terms in licenses/linked
Classifier: Environment :: GPU :: NVIDIA CUDA
Classifier: Operating System :: POSIX :: Linux
Description-Content-Type: text/markdown
Provides-Extra: cu12
END
  sed 's/^/Requires-Dist: /' "$here/cuda-13.txt" "$here/cuda-tools.txt"
  sed 's/.*/Requires-Dist: &; extra == "cu12"/' "$here/cuda-12.txt"
  echo
  cat README.md
} >"$info/METADATA"

"$python" -m wheel pack --dest-dir "$destination" "$root"
rm -rf "$root"
