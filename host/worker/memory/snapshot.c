#include "host/worker/memory/snapshot.h"

#include "host/base/process.h"
#include "host/worker/memory/host_blocks.h"
#include "host/worker/submit.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum {
  STORE_BYTES = 1 << 30,
  KEPT_FREE = 256 << 20, // for the driver, and for the rest of a measurement
};

static size_t packed_bytes(const Page *page) { return round_up(page->bytes, 16); }

static void append_page(PageList *list, Page page, uint64_t owner) {
  page.offset = list->bytes;
  list->bytes += packed_bytes(&page);
  bytes_append(&list->pages, &page, sizeof page);
  bytes_append(&list->owners, &owner, sizeof owner);
}

static uint64_t owner_of(const PageList *list, size_t i) { return ((const uint64_t *)list->owners.data)[i]; }

Region *page_region(const Page *page) {
  static Region *last;
  static uint64_t removed;
  if (!last || removed != regions_removed() || page->at - last->address >= last->bytes)
    last = region_at(page->at);
  removed = regions_removed();
  return last;
}

void pages_add(PageList *list, const PageList *from, size_t i) {
  append_page(list, *pages_at(from, i), owner_of(from, i));
}

bool pages_publish(PageList *list) {
  list->regions_removed = regions_removed();
  if (!list->pages.size) return true;
  if (list->table.bytes < list->pages.size) {
    if (!backend->sync(0) || !scratch_release(&list->table)) return false;
    if (!scratch_allocate(list->pages.size, &list->table)) return false;
  }
  return submit_copy(list->table.address, (uintptr_t)list->pages.data, list->pages.size);
}

// A page of no bytes is never touched, and never changes.
static bool drop_freed_pages(PageList *list) {
  if (list->regions_removed == regions_removed()) return true;
  list->regions_removed = regions_removed();
  const Region *region = NULL;
  bool has_dropped = false;
  for (size_t i = 0; i < pages_count(list); i++) {
    Page *page = pages_at(list, i);
    if (!region || region->serial != owner_of(list, i)) region = region_at(page->at);
    if (!page->bytes || (region && region->serial == owner_of(list, i))) continue;
    *page = (Page){.offset = page->offset};
    has_dropped = true;
  }
  return !has_dropped || pages_publish(list);
}

static bool submit_pages(const PageList *list, size_t first, size_t count, Handle tool,
                         uint64_t last_argument) {
  size_t blocks = count < queue->info.wide_grid ? count : queue->info.wide_grid;
  Address table = list->table.address + first * sizeof(Page);
  return !count || SUBMIT_TOOL(tool, shape_of_blocks(blocks), table, count, last_argument);
}

bool pages_submit(PageList *list, Handle tool, uint64_t last_argument) {
  return drop_freed_pages(list) && submit_pages(list, 0, pages_count(list), tool, last_argument);
}

bool pages_free(PageList *list) {
  bool ok = scratch_release(&list->table);
  bytes_free(&list->pages);
  bytes_free(&list->owners);
  *list = (PageList){0};
  return ok;
}

typedef struct {
  DeviceBlock block;
  HostBlock host; // if it is there
} Store;

// Pinning would fault the pages in one by one, at a tenth of the speed.
static void prefault(char *memory, size_t bytes) {
  madvise(memory, bytes, MADV_HUGEPAGE); // a hint only
#pragma omp parallel for schedule(static, HUGE_PAGE / 4096)
  for (size_t at = 0; at < bytes; at += 4096) memory[at] = 0;
}

static bool take_host_memory(size_t bytes, HostBlock *block) {
  if (bytes + STORE_BYTES >= host_memory_available()) return false;
  void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) return false;
  prefault(memory, bytes);
  return host_block_adopt(memory, bytes, false, block);
}

static bool store_on_host(size_t bytes, Store *store) {
  if (take_host_memory(bytes, &store->host)) {
    store->block = (DeviceBlock){store->host.address, bytes};
    return true;
  }
  return fail(FAILURE_MEMORY,
              "neither the device nor the host has room for a copy of the buffers that the work may write, "
              "which each sample must start from; use less data, or time a single run with gpu.time");
}

typedef struct {
  Snapshot *snapshot;
  size_t needed_pages;  // these come first
  uint64_t device_room; // that needed pages may still take; the others take half
} Saving;

// `store` is left empty if the pages go unsaved.
static bool find_store(Saving *saving, size_t bytes, bool is_needed, Store *store) {
  size_t cost = is_needed ? bytes : 2 * bytes;
  if (cost <= saving->device_room) {
    saving->device_room -= cost;
    if (scratch_allocate(bytes, &store->block)) return true;
    if (failure()->kind != FAILURE_MEMORY) return false;
    saving->device_room = 0;
  }
  return !is_needed || store_on_host(bytes, store);
}

static void give_places(Snapshot *snapshot, size_t first, size_t end, Store store) {
  Address next = store.block.address;
  bytes_append(&snapshot->stores, &store, sizeof store);
  for (Page *page = pages_at(&snapshot->list, first); page < pages_at(&snapshot->list, end); page++) {
    if (page->is_uniform) continue;
    page->copy = next;
    next += packed_bytes(page);
  }
}

// Saves one store's worth of pages, and moves `first` past them.
static bool save_some(Saving *saving, size_t *first) {
  PageList *list = &saving->snapshot->list;
  size_t begin = *first, bytes = 0;
  bool is_needed = begin < saving->needed_pages;
  size_t limit = is_needed ? saving->needed_pages : pages_count(list);
  for (; *first < limit && bytes + PAGE_BYTES <= STORE_BYTES; ++*first) {
    if (!pages_at(list, *first)->is_uniform) bytes += packed_bytes(pages_at(list, *first));
  }
  Store store = {0};
  if (bytes && !find_store(saving, bytes, is_needed, &store)) return false;
  if (!store.block.address) return true;
  give_places(saving->snapshot, begin, *first, store);
  size_t count = *first - begin;
  Address table = list->table.address + begin * sizeof(Page);
  return submit_copy(table, (uintptr_t)pages_at(list, begin), count * sizeof(Page)) &&
         submit_pages(list, begin, count, tools.survey, 0);
}

static bool survey(PageList *list) {
  return pages_publish(list) && pages_submit(list, tools.survey, 0) &&
         fetch(list->pages.data, list->table.address, list->pages.size);
}

// Looks before it copies, since a fresh or zeroed page needs no copy.
static bool save_much(Saving *saving) {
  PageList *list = &saving->snapshot->list;
  if (!survey(list) || !blocks_available(&saving->device_room)) return false;
  saving->device_room -= saving->device_room < KEPT_FREE ? saving->device_room : KEPT_FREE;
  for (size_t first = 0; first < pages_count(list);) {
    if (!save_some(saving, &first)) return false;
    report_progress("saving buffers", first, pages_count(list));
  }
  return backend->sync(0);
}

static void add_regions(PageList *list, const Bytes *regions, unsigned needed, bool are_needed) {
  FOR_EACH_IN(Region *, each, regions) {
    const Region *region = *each;
    if ((needed == ALL_MARKS || region->marks & needed) != are_needed) continue;
    for (size_t at = 0; at < region->bytes; at += PAGE_BYTES) {
      size_t bytes = region->bytes - at < PAGE_BYTES ? region->bytes - at : PAGE_BYTES;
      append_page(list, (Page){.at = region->address + at, .bytes = bytes}, region->serial);
    }
  }
}

bool snapshot_take(Snapshot *snapshot, const Bytes *regions, unsigned needed) {
  PageList *list = &snapshot->list;
  add_regions(list, regions, needed, true);
  Saving saving = {snapshot, pages_count(list), 0};
  add_regions(list, regions, needed, false);
  if (!pages_count(list)) return true;
  if (list->bytes > STORE_BYTES) return save_much(&saving);
  Store store = {0};
  if (!scratch_allocate(list->bytes, &store.block))
    return failure()->kind == FAILURE_MEMORY && save_much(&saving);
  give_places(snapshot, 0, pages_count(list), store);
  return survey(list);
}

bool snapshot_compare(Snapshot *snapshot, Bytes *flags) {
  size_t count = pages_count(&snapshot->list);
  DeviceBlock block = {0};
  if (!count) return true;
  bool ok = scratch_allocate(count, &block) && pages_submit(&snapshot->list, tools.differ, block.address) &&
            fetch(bytes_extend(flags, count), block.address, count);
  return AND_CLEAN_UP(ok, scratch_release(&block));
}

bool snapshot_find_difference(const Page *page, Address *at) {
  *at = page->at;
  if (!page_is_saved(page)) return true;
  unsigned char *now = must(malloc(2 * (size_t)PAGE_BYTES)), *before = now + PAGE_BYTES;
  for (size_t i = 0; i < PAGE_BYTES; i += sizeof page->word)
    memcpy(before + i, &page->word, sizeof page->word);
  bool ok = fetch(now, page->at, page->bytes) && (page->is_uniform || fetch(before, page->copy, page->bytes));
  for (size_t i = 0; ok && i + 1 < page->bytes && now[i] == before[i]; i++) ++*at;
  free(now);
  return ok;
}

bool snapshot_restore(Snapshot *snapshot) { return pages_submit(&snapshot->list, tools.differ, 0); }

static bool unmap(void *mapping, size_t bytes) { return munmap(mapping, bytes) == 0 || fail_errno("munmap"); }

static bool free_store(Store *store) {
  return store->host.memory ? host_block_release(&store->host, unmap) : scratch_release(&store->block);
}

bool snapshot_free(Snapshot *snapshot) {
  bool ok = backend->sync(0);
  FOR_EACH_IN(Store, store, &snapshot->stores) ok = ok && free_store(store);
  bytes_free(&snapshot->stores);
  return AND_CLEAN_UP(ok, pages_free(&snapshot->list));
}

bool serve_save(const Plain *request) {
  Bytes regions = {0};
  const Bytes *addresses = request_attachment();
  (void)request;
  if (!addresses) return false;
  FOR_EACH_IN(Address, address, addresses)
    bytes_append(&regions, &(Region *){region_at(*address)}, sizeof(Region *));
  Snapshot snapshot = {0};
  bool ok = snapshot_take(&snapshot, &regions, ALL_MARKS);
  bytes_free(&regions);
  if (!ok) return AND_CLEAN_UP(false, snapshot_free(&snapshot));
  queue->reply.created = (uintptr_t)memcpy(must(malloc(sizeof snapshot)), &snapshot, sizeof snapshot);
  return true;
}

static Snapshot *subject_of(const SnapshotUse *request) { return (Snapshot *)(uintptr_t)request->snapshot; }

bool serve_restore(const SnapshotUse *request) { return snapshot_restore(subject_of(request)); }

bool serve_forget(const SnapshotUse *request) {
  bool ok = snapshot_free(subject_of(request));
  free(subject_of(request));
  return ok;
}
