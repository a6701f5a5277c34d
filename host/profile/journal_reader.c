#include "host/profile/journal_reader.h"

#include "host/base/bytes.h"
#include "host/base/failure.h"
#include "host/compile/names.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

const char *const phase_names[] = {
    [PHASE_PROFILER] = "profiler",     [PHASE_DRIVER] = "driver",     [PHASE_CONTEXT] = "context",
    [PHASE_MODULES] = "modules",       [PHASE_KERNELS] = "kernels",   [PHASE_COPIES] = "copies",
    [PHASE_ALLOCATION] = "allocation", [PHASE_LAUNCHES] = "launches", [PHASE_WAITS] = "waits",
    [PHASE_CALLS] = "calls",           [PHASE_EXIT] = "exit",         [PHASE_HOST] = "host"};
const char *const copy_names[] = {[COPY_TO_DEVICE] = "host to device",   [COPY_TO_HOST] = "device to host",
                                  [COPY_ON_DEVICE] = "device to device", [COPY_TO_PEER] = "GPU to GPU",
                                  [COPY_ON_HOST] = "host to host",       [COPY_FILL] = "fill"};

Journal *journal_read(const char *path) {
  FILE *file = fopen(path, "rbe");
  if (!file) return NULL;
  Journal *journal = must(calloc(1, sizeof *journal));
  journal->file = file;
  if (fread(&journal->header, sizeof journal->header, 1, file) != 1)
    journal->header = (JournalHeader){.write_error = ENOSPC};
  return journal;
}

void journal_close(Journal *journal) {
  if (!journal) return;
  FOR_EACH(each, journal->definitions) free(each->body);
  free(journal->definitions.items);
  (void)fclose(journal->file);
  free(journal);
}

static const void *body_of(const Journal *journal, Definition number, RecordKind kind) {
  if (number == 0 || number > journal->definitions.count) return NULL;
  const Defined *defined = &journal->definitions.items[number - 1];
  return defined->kind == kind ? defined->body : NULL;
}

const char *text_in(const Journal *journal, Definition number) {
  return body_of(journal, number, RECORD_TEXT);
}

const SiteRecord *site_in(const Journal *journal, Definition number) {
  return body_of(journal, number, RECORD_SITE);
}

const ShapeRecord *shape_in(const Journal *journal, Definition number) {
  return body_of(journal, number, RECORD_SHAPE);
}

static bool is_site(const Journal *journal, const SiteRecord *site, size_t size) {
  if (size < offsetof(SiteRecord, frames) || size > sizeof *site) return false;
  if (site->kernel && !text_in(journal, site->kernel)) return false;
  return site->phase < PHASE_COUNT && text_in(journal, site->call);
}

static bool makes_sense(const Journal *journal, const Record *record) {
  size_t size = record->size;
  switch (record->kind) {
  case RECORD_TEXT: return true;
  case RECORD_SITE: return is_site(journal, &record->site, size);
  case RECORD_SHAPE: return size == sizeof(ShapeRecord) && text_in(journal, record->shape.kernel);
  case RECORD_CALL: return size == sizeof(CallRecord) && site_in(journal, record->call.site);
  case RECORD_FACTS: return size == sizeof(FactsRecord) && site_in(journal, record->facts.site);
  case RECORD_SPAN: return size == sizeof(SpanRecord) && record->span.phase < PHASE_COUNT;
  case RECORD_KERNEL: return size == sizeof(KernelRecord) && shape_in(journal, record->kernel.shape);
  case RECORD_COPY: return size == sizeof(CopyRecord) && record->copy.kind < COPY_KINDS;
  case RECORD_DEVICE: return size == sizeof(DeviceRecord) && text_in(journal, record->device.name);
  case RECORD_TROUBLE: return size == sizeof(Definition) && text_in(journal, record->trouble);
  default: return false;
  }
}

static bool read_body(Journal *journal, Record *record) {
  size_t stored = round_up(record->size, sizeof(uint32_t));
  if (stored > LARGEST_RECORD || fread_unlocked(record->text, 1, stored, journal->file) != stored)
    return false;
  record->text[record->size] = '\0';
  return makes_sense(journal, record);
}

bool journal_next(Journal *journal) {
  uint32_t head;
  if (fread_unlocked(&head, sizeof head, 1, journal->file) != 1 || !head) return false;
  Record *record = &journal->record;
  record->kind = RECORD_KIND(head);
  record->size = RECORD_SIZE(head);
  journal->is_damaged = !read_body(journal, record);
  if (journal->is_damaged) return false;
  if (record->kind > RECORD_SHAPE) return true;
  void *body = memcpy(must(malloc(record->size + 1)), record->text, record->size + 1);
  *LIST_ADD(&journal->definitions) = (Defined){record->kind, record->size, body};
  return true;
}

json_t *describe_text(const Journal *journal, Definition number) {
  const char *text = text_in(journal, number);
  return text ? must(json_string_nocheck(text)) : json_null();
}

json_t *describe_kernel_name(const Journal *journal, Definition symbol) {
  if (!text_in(journal, symbol)) return json_null();
  char *name = names_as_written(text_in(journal, symbol));
  json_t *text = must(json_string_nocheck(name));
  free(name);
  return text;
}

json_t *describe_site(const Journal *journal, Definition number) {
  const SiteRecord *site = site_in(journal, number);
  if (!site) return json_null();
  size_t depth = (journal->definitions.items[number - 1].size - offsetof(SiteRecord, frames)) / sizeof(Frame);
  json_t *frames = must(json_array());
  for (size_t i = 0; i < depth; i++)
    json_array_append_new(frames,
                          must(json_pack("{so sI}", "file", describe_text(journal, site->frames[i].file),
                                         "address", (json_int_t)site->frames[i].address)));
  return must(json_pack("{so so ss so}", "call", describe_text(journal, site->call), "kernel",
                        describe_kernel_name(journal, site->kernel), "phase", phase_names[site->phase],
                        "frames", frames));
}

static json_t *describe_extent(uint32_t x, uint32_t y, uint32_t z) {
  return must(json_pack("[III]", (json_int_t)x, (json_int_t)y, (json_int_t)z));
}

json_t *describe_shape(const Journal *journal, Definition number) {
  const ShapeRecord *shape = shape_in(journal, number);
  if (!shape) return json_null();
  return must(json_pack("{so si so so si si}", "kernel", describe_kernel_name(journal, shape->kernel),
                        "device", shape->device, "grid",
                        describe_extent(shape->grid[0], shape->grid[1], shape->grid[2]), "block",
                        describe_extent(shape->block[0], shape->block[1], shape->block[2]), "shared",
                        shape->shared, "registers", shape->registers));
}
