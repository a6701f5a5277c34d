// Reads a journal record by record. A program with a wild pointer may have written to it, so nothing in it is
// trusted: reading stops at the first record that makes no sense.
#pragma once
#include "host/compile/list.h"
#include "host/observer/journal_format.h"

#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>

typedef struct {
  RecordKind kind;
  size_t size;
  union {
    char text[LARGEST_RECORD + 1];
    SiteRecord site;
    ShapeRecord shape;
    CallRecord call;
    FactsRecord facts;
    SpanRecord span;
    KernelRecord kernel;
    CopyRecord copy;
    DeviceRecord device;
    Definition trouble;
  };
} Record;

typedef struct {
  RecordKind kind;
  size_t size;
  void *body;
} Defined;

typedef struct {
  FILE *file;
  JournalHeader header;
  Record record; // the one read last
  LIST_OF(Defined) definitions;
  bool is_damaged;
} Journal;

// NULL, with errno set, on failure. An empty file is that of a process which had no room for its header.
Journal *journal_read(const char *path);
void journal_close(Journal *journal);
// False at the end. The definitions that a record uses exist, and are of the right kinds.
bool journal_next(Journal *journal);

// NULL for 0, or for a definition of another kind.
const char *text_in(const Journal *journal, Definition number);
const SiteRecord *site_in(const Journal *journal, Definition number);
const ShapeRecord *shape_in(const Journal *journal, Definition number);

// As the types of those names in bindings/culua/profile/journals.d.lua.
json_t *describe_text(const Journal *journal, Definition number);
json_t *describe_kernel_name(const Journal *journal, Definition symbol);
json_t *describe_site(const Journal *journal, Definition number);
json_t *describe_shape(const Journal *journal, Definition number);
extern const char *const phase_names[PHASE_COUNT], *const copy_names[COPY_KINDS];

static inline bool has_times(GpuWork work) { return work.start && work.end >= work.start; }
