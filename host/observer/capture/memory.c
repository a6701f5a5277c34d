#include "host/observer/capture/memory.h"

#include "host/base/symbols.h"
#include "host/base/tree.h"
#include "host/observer/capture/code.h"
#include "host/observer/capture/ledger.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum {
  STAGING_BYTES = 8 * PIECE_BYTES,
  GPU_PAGE_BYTES = 2 << 20,
};

static void reach(Memory *memory, Area *area) {
  if (area->is_reached) return;
  area->is_reached = true;
  bytes_append(&memory->reached, &area, sizeof(Area *));
}

// An argument is given a variable's new address, but a stored pointer keeps the old one.
static void follow(Memory *memory, uint64_t address, bool is_stored) {
  Area *area = atlas_find(&memory->atlas, address);
  if (!area) return;
  if (is_stored && area->kind == RANGE_VARIABLE) area->kind = RANGE_TWINNED;
  reach(memory, area);
}

static void follow_words(Memory *memory, const char *data, size_t bytes) {
  const uint64_t lowest = memory->atlas.lowest, span = memory->atlas.highest - lowest;
  for (size_t at = 0; at + sizeof(uint64_t) <= bytes; at += sizeof(uint64_t)) {
    uint64_t word;
    memcpy(&word, data + at, sizeof word);
    if (word - lowest <= span) follow(memory, word, true);
  }
}

static bool lies_in_page_of(const Area *area, uint64_t address) {
  uint64_t page = address / GPU_PAGE_BYTES;
  return area->start / GPU_PAGE_BYTES == page && (area->end - 1) / GPU_PAGE_BYTES == page;
}

// A replay maps whole pages. With their other tenants saved too, an access that no pointer foretold finds
// the right bytes, or else faults.
static void reach_neighbours(Memory *memory, Area *area) {
  Area *first = (Area *)memory->atlas.areas.data, *end = first + COUNT_IN(Area, &memory->atlas.areas);
  if (area->symbol) return;
  if (area > first && !area[-1].refusal && lies_in_page_of(area - 1, area->start)) reach(memory, area - 1);
  if (area + 1 < end && !area[1].refusal && lies_in_page_of(area + 1, area->end - 1)) reach(memory, area + 1);
}

typedef bool TakePiece(Memory *memory, Area *area, size_t number, const char *data, size_t bytes);

static bool for_each_piece(Memory *memory, Area *area, TakePiece *take) {
  uint64_t total = area->end - area->start;
  for (uint64_t i = 0; i < pieces_in(total); i++) {
    uint64_t at = i * PIECE_BYTES;
    size_t staged_at = at % STAGING_BYTES;
    if (!staged_at &&
        !CUDA(cuMemcpy, (uintptr_t)memory->staging, area->start + at, MIN(total - at, STAGING_BYTES)))
      return false;
    if (!take(memory, area, i, memory->staging + staged_at, piece_bytes(total, i))) return false;
  }
  return true;
}

static bool take_before(Memory *memory, Area *area, size_t number, const char *data, size_t bytes) {
  (void)number;
  SavedPiece *piece = bytes_extend(&area->pieces, sizeof *piece);
  if (!capture_write_piece(memory->writer, data, bytes, NULL, &piece->before)) return false;
  if (piece->before.offset) follow_words(memory, data, bytes);
  return true;
}

static bool take_after(Memory *memory, Area *area, size_t number, const char *data, size_t bytes) {
  SavedPiece *piece = (SavedPiece *)area->pieces.data + number;
  if (!capture_write_piece(memory->writer, data, bytes, &piece->before, &piece->after)) return false;
  if (area->kind != RANGE_TWINNED || piece->after.offset == piece->before.offset) return true;
  char *name = names_as_written(area->symbol);
  failure_set(FAILURE_ERROR,
              "it changes the variable %s, whose address is stored in memory or in a struct, and a replay "
              "cannot put a variable at its old address",
              name);
  free(name);
  return false;
}

static bool add_variables(Atlas *atlas, void *module, const Bytes *cubin) {
  Bytes names = {0};
  bool ok = true;
  code_list_variables(cubin, &names);
  FOR_EACH_IN(const char *, name, &names) {
    if (!(ok = atlas_add_variable(atlas, module, *name))) break;
  }
  bytes_free(&names);
  return ok;
}

// The arguments may lead to memory that the ledger has missed.
static bool draw_atlas(Atlas *atlas, void *module, const Bytes *cubin, const Bytes *pointers,
                       const Bytes *words) {
  if (!add_variables(atlas, module, cubin)) return false;
  Bytes addresses = {0};
  tree_list(ledger()->addresses, &addresses);
  bytes_append(&addresses, pointers->data, pointers->size);
  bytes_append(&addresses, words->data, words->size);
  bool ok = atlas_add_addresses(atlas, &addresses);
  bytes_free(&addresses);
  atlas_finish(atlas);
  return ok;
}

bool memory_save_before(Memory *memory, void *module, const Bytes *cubin, const Bytes *pointers,
                        const Bytes *words) {
  if (!draw_atlas(&memory->atlas, module, cubin, pointers, words)) return false;
  FOR_EACH_IN(Area, area, &memory->atlas.areas) {
    if (area->symbol) reach(memory, area);
  }
  FOR_EACH_IN(uint64_t, pointer, pointers) follow(memory, *pointer, false);
  follow_words(memory, words->data, words->size);
  if (!CUDA(cuMemHostAlloc, (void **)&memory->staging, STAGING_BYTES, 0)) return false;
  for (size_t i = 0; i < COUNT_IN(Area *, &memory->reached); i++) {
    Area *area = ((Area **)memory->reached.data)[i];
    if (area->refusal)
      return fail(FAILURE_ERROR, "it can reach %s, which a capture cannot hold", area->refusal);
    if (!for_each_piece(memory, area, take_before)) return false;
    reach_neighbours(memory, area);
  }
  return true;
}

static bool write_tables(const Memory *memory, SavedLaunch *launch) {
  Bytes ranges = {0}, pieces = {0}, names = {0};
  FOR_EACH_IN(Area, area, &memory->atlas.areas) {
    if (!area->is_reached) continue;
    SavedRange range = {area->start, area->end - area->start, area->kind, area->symbol ? names.size : 0};
    bytes_append(&ranges, &range, sizeof range);
    bytes_append(&pieces, area->pieces.data, area->pieces.size);
    if (area->symbol) bytes_append(&names, area->symbol, strlen(area->symbol) + 1);
  }
  bool ok = capture_write(memory->writer, ranges.data, ranges.size, &launch->ranges) &&
            capture_write(memory->writer, pieces.data, pieces.size, &launch->pieces) &&
            capture_write(memory->writer, names.data, names.size, &launch->names);
  bytes_free(&ranges);
  bytes_free(&pieces);
  bytes_free(&names);
  return ok;
}

bool memory_save_after(Memory *memory, SavedLaunch *launch) {
  FOR_EACH_IN(Area *, area, &memory->reached) {
    if (!for_each_piece(memory, *area, take_after)) return false;
  }
  return write_tables(memory, launch);
}

void memory_free(Memory *memory) {
  if (memory->staging)
    (void)cuda.cuMemFreeHost(memory->staging); // fails only after a fault, which is told already
  atlas_free(&memory->atlas);
  bytes_free(&memory->reached);
}
