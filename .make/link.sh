#!/bin/sh
# Links with the libraries' archives if they are there and fit, so that the program runs where those are not
# installed; otherwise with shared libraries. LINKING=static or shared insists. Usage: link.sh BUILD COMMAND...
set -eu
build=$1
shift
[ -z "${LINKING:-}" ] || exec "$@" "@$build/flags/$LINKING"
if log=$("$@" "@$build/flags/static" 2>&1); then
  [ -z "$log" ] || echo "$log" >&2
  exit
fi
"$@" "@$build/flags/shared"
echo "$log" >"$build/static.log"
echo "   with shared libraries ($build/static.log says why)"
