#!/bin/sh
# Links with the libraries' archives if they are there and fit, so that the program runs where those are not
# installed; otherwise with shared libraries. LINK=static or LINK=shared insists. Usage: link.sh BUILD COMMAND...
set -eu
build=$1
shift
[ -z "${LINK:-}" ] || exec "$@" "@$build/flags/$LINK"
if log=$("$@" "@$build/flags/static" 2>&1); then
  [ -z "$log" ] || echo "$log" >&2
  exit
fi
"$@" "@$build/flags/shared"
echo "   with shared libraries (\`make LINK=static\` would say why)"
