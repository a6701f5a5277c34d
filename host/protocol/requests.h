// The fields of the requests that are no work, and of the replies. What has no fixed length is attached.
#pragma once
#include "host/protocol/reports.h"

// SAVE attaches the buffers' addresses. TRACE_TAKE's reply attaches the records, followed
// by their names.
typedef struct {
  Request head;
} Plain;

typedef struct {
  Request head;
  bool on;
} Switch;

typedef struct {
  Request head;
  int ordinal;
} Describe;

typedef struct {
  Request head;
  LimitValues values;
} Limits;

// The kernels that the worker launches by itself, and their files in kernels/runtime. Those not yet needed
// are 0.
// clang-format off
#define TOOLS(X) \
  X(guards, arm) X(guards, inspect) X(heap, probe_heap) X(memory, nothing) X(memory, read) \
  X(pages, survey) X(pages, differ) X(outputs, digest) X(outputs, restore) X(outputs, recall) X(outputs, count_poison) \
  X(timing, pause) X(timing, clock_rate) X(timing, hold) X(timing, demote)
// clang-format on

#define TOOL_FIELD(file, name) Handle name;
typedef struct {
  TOOLS(TOOL_FIELD)
} Tools;

typedef struct {
  Request head;
  Tools tools;
} ToolList;

typedef struct {
  Request head;
  Handle stream; // or 0 for all
} Sync;

typedef struct {
  Request head;
  Handle start, stop;
} Interval;

typedef enum { OBJECT_STREAM, OBJECT_EVENT } ObjectKind;

typedef struct {
  Request head;
  ObjectKind kind;
} Create;

typedef struct {
  Request head;
  ObjectKind kind;
  Handle object;
} Destroy;

typedef struct {
  uint32_t word, words;     // where it lies in Launch.arguments
  bool is_const;            // a pointer to const
  bool is_suspect;          // one that the code seems to store through all the same
  bool is_read, is_written; // through it, as far as the code shows
} Parameter;

// What a kernel's code suggests that it does. These choose how closely it is watched.
typedef struct {
  bool uses_heap;
  bool may_vary;    // from run to run: it has the makings of a race
  bool in_lockstep; // its warps pass values through volatile shared memory
  bool pins_lines;  // it may ask the cache to evict some last
} Traits;

// Attaches the image.
typedef struct {
  Request head;
  bool is_library; // a shared object with host functions
} Load;

typedef enum { PASS_NOTHING, PASS_SIGNED, PASS_UNSIGNED, PASS_FLOAT, PASS_REFERENCE, PASS_STREAM } Passing;

typedef struct {
  uint8_t passing, bytes;
} HostValue;

enum { MOST_HOST_PARAMETERS = 64 };

// Of a host function. Each parameter that is no stream is also one of its Parameters.
typedef struct {
  HostValue returns, parameters[MOST_HOST_PARAMETERS];
  uint8_t count;
  bool returns_error, returns_status; // a cudaError_t, or a library's own; either way 0 is success
} HostSignature;

// Attaches the Parameters, followed by the symbol.
typedef struct {
  Request head;
  Handle module;
  uint32_t parameter_count;
  bool is_builtin, is_host;
  Traits traits;
  HostSignature signature;
} FunctionLookup;

// GLOBAL attaches the symbol.
typedef struct {
  Request head;
  Handle module;
} ModuleUse;

typedef struct {
  Request head;
  Handle function;
  Shape shape;
} Occupancy;

typedef struct {
  Request head;
  uint64_t bytes;
  Label label;
  bool is_scoped; // its block is kept for, or taken from, another of the same size
} Allocate;

typedef struct {
  Request head;
  uint64_t offset, bytes; // in the file of pinned buffers
  Label label;
  bool is_scoped;
} Pin;

typedef struct {
  Request head;
  Address address;
} Release;

typedef struct {
  Request head;
  DescriptorSpec spec;
} MakeDescriptor;

typedef struct {
  Request head;
  Handle descriptor;
} DropDescriptor;

typedef struct {
  Request head;
  Address address;
  uint64_t bytes;
  int64_t staged_at; // or -1 if the data follows
  uint64_t data[];
} Transfer;

typedef struct {
  Request head;
  Handle snapshot;
} SnapshotUse;

typedef struct {
  Request head;
  Handle checkpoint;
} CheckpointUse;

typedef struct {
  Request head;
  Handle checkpoint;
  uint32_t output; // from 0
} Recall;

typedef struct {
  Request head;
  bool times_host; // the cost of queuing work will count too
} Settle;

typedef struct {
  Request head;
  uint64_t steps;
} LoopBegin;

// Times the recorded work. It attaches the counters' names, each ending with NUL, and its reply the samples.
typedef struct {
  Request head;
  Method method;
} Measure;

typedef union {
  Handle created; // CREATE, LOAD, SAVE, CHECKPOINT
  Address buffer; // ALLOCATE
  struct {
    Address address;
    bool is_shared; // it lies in the file of pinned buffers
  } pinned;
  struct {
    Handle handle;
    int max_threads;
  } function;
  struct {
    Address address; // 0 if the compiler has dropped it
    size_t bytes;
  } global;
  MadeDescriptor descriptor;
  LimitValues limits;
  uint64_t returned; // the bits of a host function's result
  double elapsed;
  int blocks_per_sm;
  uint64_t free_memory;
  bool heap_is_in_use;
  uint64_t trace_records;
  Measured measured;
  Conditions conditions;
} Reply;

#define REQUEST_TYPE(KIND, ROLE, TYPE, ...) typedef TYPE Request_##KIND;
REQUESTS(REQUEST_TYPE)

// A pointer to a request with these fields, which lasts to the end of the block.
#define MAKE_REQUEST(KIND, ...) (&(Request_##KIND){REQUEST(KIND, Request_##KIND), __VA_ARGS__}.head)
