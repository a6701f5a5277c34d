// Writes this process's journal to a mapped file, where each record outlives any crash. Safe on any thread.
#pragma once
#include "host/observer/journal_format.h"

#include <stdbool.h>
#include <stddef.h>

// The rest may be called only if this succeeds.
bool journal_open(const char *folder);
JournalHeader *journal_header(void);
uint64_t journal_now(void);

void journal_add(RecordKind kind, const void *body, size_t size);
// Adds the record unless an equal one has been added.
Definition journal_define(RecordKind kind, const void *body, size_t size);
// 0 for NULL. A text that is too long for a record is cut.
Definition journal_text(const char *text);
void journal_span(Phase phase, uint64_t start, uint64_t end);
void journal_trouble(const char *text);
