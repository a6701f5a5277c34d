#include "host/worker/memory/host_blocks.h"

#include <string.h>
#include <sys/mman.h>

bool host_block_adopt(void *mapping, size_t bytes, bool keep, HostBlock *block) {
  HostBlock made = {.memory = mapping, .bytes = bytes};
  if (!backend->pin(mapping, bytes, &made.address)) {
    bool has_other_way = backend->allocate_host && !ends_worker(failure()->kind);
    made.is_drivers = has_other_way && backend->allocate_host(bytes, &made.memory, &made.address);
    if (made.is_drivers && keep) memcpy(made.memory, mapping, bytes);
    munmap(mapping, bytes);
    if (!made.is_drivers) return false;
  }
  *block = made;
  return true;
}

bool host_block_release(const HostBlock *block, bool (*unmap)(void *mapping, size_t bytes)) {
  if (block->is_drivers) return backend->release_host(block->memory);
  return backend->unpin(block->memory) && unmap(block->memory, block->bytes);
}
