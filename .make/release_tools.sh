#!/bin/sh
# Puts in FOLDER what builds a release, whatever this machine has: conda-forge's compiler for glibc 2.28, and
# Debian 12's archives of the libraries. Usage: release_tools.sh FOLDER x86_64|aarch64 DEBIAN_PACKAGE...
set -eu
folder=$1
case $2 in
x86_64) conda_platform=linux-64 debian_platform=amd64 ;;
aarch64) conda_platform=linux-aarch64 debian_platform=arm64 ;;
*) echo "ARCH is x86_64 or aarch64, not $2" >&2 && exit 1 ;;
esac
shift 2
conda=$(command -v micromamba || command -v mamba || command -v conda) ||
  { echo "A release needs micromamba, mamba or conda, to fetch its compiler" >&2 && exit 1; }
command -v mmdebstrap >/dev/null || "$(dirname "$0")/packages.sh" mmdebstrap debian-archive-keyring

echo "Fetching a compiler and libraries into $folder" >&2
rm -rf "$folder"
mkdir -p "$folder"
"$conda" create --yes --quiet --prefix "$folder/conda" --override-channels --channel conda-forge \
  "gxx_impl_$conda_platform=14" "sysroot_$conda_platform=2.28" pkgconf python=3.12 wheel >/dev/null
# The compiler would leave this folder in the program's search path.
sed -i 's/%{!static:-rpath [^}]*}//' "$folder"/conda/lib/gcc/*/*/specs

# mmdebstrap unpacks, and runs nothing that it fetched.
mmdebstrap --quiet --mode=chrootless --variant=extract --architectures="$debian_platform" --include="$*" \
  bookworm "$folder/debian"
# All that comes of glibc must be the compiler's.
sysroot=$(echo "$folder"/conda/*-conda-linux-gnu/sysroot)
for name in "$sysroot"/usr/include/*; do rm -rf "$folder/debian/usr/include/${name##*/}"; done
for name in "$sysroot"/usr/lib64/*.[ao]; do rm -f "$folder"/debian/usr/lib/*-linux-gnu/"${name##*/}"; done
rm -rf "$folder"/debian/usr/include/*-linux-gnu/bits "$folder"/debian/usr/include/*-linux-gnu/sys \
  "$folder"/debian/usr/include/*-linux-gnu/gnu "$folder"/debian/usr/include/*-linux-gnu/asm
rm -f "$folder"/debian/usr/lib/*-linux-gnu/*.so*
