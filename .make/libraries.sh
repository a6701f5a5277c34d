#!/bin/sh
# Finds the libraries, installing them on Debian and Ubuntu if any is missing. Writes their flags to BUILD/flags,
# and copies those in Lua to BUILD. Usage: libraries.sh BUILD DEBIAN_PACKAGE...
set -eu
build=$1
shift
pkg_config=${PKG_CONFIG:-pkg-config}
libraries='jansson libxxhash libdw libelf libzstd liblz4 libedit libffi libpng libarchive'
# What Debian's archives of those need. `pkg-config --static` adds more, for parts that culua never calls.
static_needs='-lnettle -lbz2 -llzma -lz -lzstd -llz4 -ltinfo -lbsd -lmd'

# Every distribution has its own name for it.
find_lua() {
  for name in lua5.4 lua-5.4 lua54 lua; do
    "$pkg_config" --exists "$name >= 5.4 $name < 5.5" 2>/dev/null && echo "$name" && return
  done
}

# Any version's folder will do for pure Lua. LuaRocks has an argparse of its own.
find_module() {
  for root in "${PKG_CONFIG_SYSROOT_DIR:+$PKG_CONFIG_SYSROOT_DIR/usr}" "${CONDA_PREFIX:-}" "${HOME:-}/.luarocks" /usr/local /usr; do
    for file in "${LUA_MODULES:-}/$1" "$root"/share/lua/5.*/"$1" "$root"/share/lua/5.*/luarocks/vendor/"$1"; do
      [ -f "$file" ] && echo "$file" && return
    done
  done
}

list_missing() {
  for program in "${CC%% *}" "${CXX%% *}" "$pkg_config"; do command -v "$program" >/dev/null || echo "$program"; done
  find_lua >/dev/null || echo lua5.4
  for name in $libraries; do "$pkg_config" --exists "$name" 2>/dev/null || echo "$name"; done
  find_module argparse.lua >/dev/null || echo argparse.lua
}

[ -z "$(list_missing)" ] || "$(dirname "$0")/packages.sh" "$@" || true
missing=$(list_missing | tr '\n' ' ')
if [ -n "$missing" ]; then
  echo "Building needs these, with their headers: $missing" >&2
  echo "docs/installing.md has the packages, and a way that needs no root." >&2
  exit 1
fi

mkdir -p "$build/flags"
lua=$(find_lua)
# shellcheck disable=SC2086 # lists of names
{
  includes=$("$pkg_config" --cflags "$lua" $libraries)
  folders=$("$pkg_config" --libs-only-L "$lua" $libraries)
  lua_library=$("$pkg_config" --libs-only-l "$lua" | cut -d ' ' -f 1)
  others=$("$pkg_config" --libs-only-l $libraries)
}
system='-Wl,-Bdynamic -Wl,--as-needed -lm -ldl -lrt'
printf ' %s' "$includes" | sed 's/ -I/ -isystem /g' >"$build/flags/compile"
# All of Lua, for C modules.
echo "$folders -Wl,-Bstatic -Wl,--whole-archive $lua_library -Wl,--no-whole-archive" \
  "$others $static_needs -lstdc++ -lgomp $system" >"$build/flags/static"
echo "$folders -Wl,--as-needed $lua_library $others -lstdc++ $system" >"$build/flags/shared"

install -m 644 "$(find_module argparse.lua)" "$build"
# Only the tests need it.
if luaunit=$(find_module luaunit.lua); then install -m 644 "$luaunit" "$build"; fi
