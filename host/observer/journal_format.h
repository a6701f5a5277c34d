// What each observed process writes: a header, then records until one of kind 0. Only the culua that holds
// the observer reads it, so it has no version. Times are in nanoseconds of the monotonic clock.
#pragma once
#include <stdint.h>

#define JOURNAL_PREFIX "journal-"

// What time is spent on. When several hold at once, the first counts.
typedef enum {
  PHASE_PROFILER,
  PHASE_DRIVER,
  PHASE_CONTEXT,
  PHASE_MODULES,
  PHASE_KERNELS, // a call that can wait, while one runs
  PHASE_COPIES,
  PHASE_ALLOCATION,
  PHASE_LAUNCHES,
  PHASE_WAITS,
  PHASE_CALLS, // all others
  PHASE_EXIT,
  PHASE_HOST, // no call
  PHASE_COUNT,
} Phase;

// The number of a text, site or shape: they are counted together from 1, as they come. 0 is none.
typedef uint32_t Definition;

// The call that a thread is in, which has no record until it returns.
typedef struct {
  uint64_t start; // or 0
  Definition name;
  uint32_t phase;
} OpenCall;

enum { MOST_OPEN_CALLS = 254, MOST_FRAMES = 48, LARGEST_RECORD = 1 << 16 };

typedef struct {
  uint32_t pid;
  int32_t write_error; // the errno that ended the journal early, or 0
  uint64_t dropped;    // records that CUPTI had no room for
  uint64_t exit;       // when the program began to, or 0
  uint64_t unused;
  OpenCall open_calls[MOST_OPEN_CALLS];
} JournalHeader;

typedef enum {
  RECORD_NONE,
  RECORD_TEXT, // a definition, with its NUL
  RECORD_SITE,
  RECORD_SHAPE,
  RECORD_CALL,
  RECORD_FACTS,
  RECORD_SPAN,
  RECORD_KERNEL,
  RECORD_COPY,
  RECORD_DEVICE,
  RECORD_TROUBLE, // a text that tells why the process is not observed in full
} RecordKind;

// Each record is this word, written last, and a body. The next begins at a multiple of four bytes.
#define RECORD_HEAD(kind, size) ((uint32_t)(kind) | (uint32_t)(size) << 8)
#define RECORD_KIND(head) ((RecordKind)((head)&0xff))
#define RECORD_SIZE(head) ((head) >> 8)

#define RECORD struct __attribute__((packed, aligned(4)))

typedef RECORD {
  Definition file;  // of a program or library
  uint64_t address; // of return, as in that file
}
Frame;

// A place that calls are made from. The record ends after its last frame; the innermost is first.
typedef RECORD {
  Definition call, kernel;
  uint32_t phase;
  Frame frames[MOST_FRAMES];
}
SiteRecord;

typedef RECORD {
  Definition kernel;
  uint32_t device, grid[3], block[3], shared, registers;
}
ShapeRecord;

// One that the program made, and not one that CUDA made on its behalf.
typedef RECORD {
  uint64_t start, end;
  uint32_t correlation;
  Definition site;
  uint16_t result, thread;
}
CallRecord;

// Comes before the first call from a site that fails with a result.
typedef RECORD {
  Definition site;
  uint32_t result;
  Definition facts; // lines of NAME=VALUE
}
FactsRecord;

// Part of a call that is not the call's own work.
typedef RECORD {
  uint64_t start, end;
  uint32_t phase;
}
SpanRecord;

// Of a kernel or copy. The times are 0 if it was never seen to finish.
typedef RECORD {
  uint64_t start, end;
  uint32_t correlation, stream;
}
GpuWork;

typedef RECORD {
  GpuWork work;
  Definition shape;
}
KernelRecord;

typedef enum {
  COPY_TO_DEVICE,
  COPY_TO_HOST,
  COPY_ON_DEVICE,
  COPY_TO_PEER,
  COPY_ON_HOST,
  COPY_FILL,
  COPY_KINDS
} CopyKind;

typedef RECORD {
  GpuWork work;
  uint64_t bytes;
  uint16_t device;
  uint8_t kind, is_pageable;
}
CopyRecord;

typedef RECORD {
  uint32_t number;
  Definition name;
  int32_t major, minor, sms, most_threads, most_shared;
  uint64_t memory;
}
DeviceRecord;
