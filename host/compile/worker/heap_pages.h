// With precompiled headers NVRTC grows its heap by private mappings of an empty temporary file. Each page is
// then cleared in the page cache, and copied from there. Anonymous pages are the same to it, and cheaper.
#pragma once
#include <stddef.h>

// From now on, such mappings within this range get anonymous pages.
void heap_pages_take_over(void *start, size_t bytes);
