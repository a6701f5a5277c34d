#!/bin/sh
# Installs those of the named Debian or Ubuntu packages that are missing.
set -eu
if ! command -v dpkg-query >/dev/null; then
  echo "This is not Debian or Ubuntu. If the build fails, install your system's equivalents of: $*" >&2
  exit 0
fi
missing=
for package; do
  dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' || missing="$missing $package"
done
[ -n "$missing" ] || exit 0
echo "Installing:$missing" >&2
sudo=
[ "$(id -u)" = 0 ] || sudo=$(command -v sudo) || { echo "That needs root, and there is no sudo" >&2 && exit 1; }
$sudo apt-get update -qq
# shellcheck disable=SC2086 # a list of names
$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing >/dev/null
