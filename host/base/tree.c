#include "host/base/tree.h"

static _Thread_local Bytes *listed; // twalk_r would pass this, but needs glibc 2.30

static void list_item(const void *node, VISIT visit, int depth) {
  (void)depth;
  if (visit == postorder || visit == leaf) bytes_append(listed, node, sizeof(void *));
}

void tree_list(const void *tree, Bytes *list) {
  listed = list;
  twalk(tree, list_item);
  listed = NULL;
}
