#!/bin/sh
# Gathers the licences of what a release links in. Usage: licences.sh TOOLS DESTINATION DEBIAN_PACKAGE...
set -eu
debian=$1/debian/usr/share
gcc=$1/conda/share/licenses
to=$2
shift 2
mkdir -p "$to"
for package; do cp -L "$debian/doc/$package/copyright" "$to/${package%-dev}.txt"; done
cp "$debian"/common-licenses/GPL-2 "$debian"/common-licenses/GPL-3 "$debian"/common-licenses/LGPL-2.1 \
  "$debian"/common-licenses/LGPL-3 "$gcc"/gcc/RUNTIME.LIBRARY.EXCEPTION "$to"
cat >"$to/README" <<END
The program holds Debian 12's builds of the libraries that are named here, and parts of GCC's libgomp, libstdc++
and libgcc (GPL-3 with RUNTIME.LIBRARY.EXCEPTION). \`apt-get source\` on Debian 12 fetches a library's source.

libdw, libelf and nettle are used under LGPL-3. To run culua with your own version of one, build it from its
source with \`make LINKING=shared\`.
END
