// What the C library's search trees (tsearch) lack.
#pragma once
#include "host/base/bytes.h"

#include <search.h>

// Appends a pointer to each item, in the tree's order.
void tree_list(const void *tree, Bytes *list);
