#!/bin/sh
# Usage: install.sh install|uninstall BUILD PREFIX. Nothing in the result names the prefix, so it can be moved.
set -eu
build=$2
prefix=$3
rm -rf "$prefix/share/culua" "$prefix/share/doc/culua" "$prefix/lib/culua"
rm -f "$prefix/bin/culua" "$prefix/share/man/man1/culua.1" "$prefix/share/bash-completion/completions/culua"
[ "$1" = install ] || exit 0

install -D -s --strip-program="${STRIP:-strip}" "$build/culua" "$prefix/bin/culua"
install -D -m 644 docs/culua.1 "$prefix/share/man/man1/culua.1"
install -D -m 644 bindings/completion.bash "$prefix/share/bash-completion/completions/culua"
install -D -m 644 bindings/culua/gpu/api.lua "$prefix/share/culua/types/gpu.lua"
install -D -m 644 -t "$prefix/share/doc/culua" README.md CHANGELOG.md LICENSE
install -D -m 644 -t "$prefix/share/doc/culua/docs" docs/*.md
mkdir -p "$prefix/share/culua/kernels"
cp -R kernels/examples "$prefix/share/culua/kernels"
cp -R scripts "$prefix/share/culua"
if [ -d "$build/cuda" ]; then
  mkdir -p "$prefix/lib/culua"
  cp -R "$build/cuda" "$prefix/lib/culua"
fi
