// Where the Python that culua lies beside keeps its packages. Starting it to ask would take too long.
#pragma once
#include "host/base/list.h"

// The folders, in the order that it searches them, for a culua in `prefix`/bin. Sets `python` to the
// interpreter's path if that has culua's wheel, and a pip of its own.
Texts python_sites(const char *prefix, char **python);
