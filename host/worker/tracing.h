// Hands a backend's trace to the host: its records in order of start, followed by their names.
#pragma once
#include "host/protocol/reports.h"

// For a TraceRecord: the number under which a name, or the symbol of one, is sent.
uint32_t trace_name(const char *symbol);
// What it was given, and the name as the source has it. They last until the next trace_name.
const char *trace_symbol_at(uint32_t name);
const char *trace_name_at(uint32_t name);
// With the kind, the site, and for a copy or fill the name and bytes.
TraceRecord trace_record_of(const Request *work);
