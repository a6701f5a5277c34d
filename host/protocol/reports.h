// What a device worker tells the host: about the device, about measured work, and about failures.
#pragma once
#include "host/base/generations.h"
#include "host/base/statistics.h"
#include "host/base/toolkit.h"
#include "host/protocol/descriptors.h"

typedef struct {
  char name[256];
  char arch[16];          // as users see it
  char target[16];        // as NVRTC is told
  bool needs_translation; // of what NVRTC makes, before it can be loaded
  char uuid[48];
  bool is_mig; // a slice of a card
  int count;   // of devices
  int driver_version;
  int sms, threads_per_sm, max_threads, max_block[3], max_grid[3], max_shared;
  int watchdog, cooperative, clusters;
  bool has_gate;   // and graphs: it runs behind the host, and is timed by events of its own
  bool has_heap;   // of a fixed size, for malloc in kernels
  bool has_guards; // zones at the ends of buffers, where a stray write would otherwise go unnoticed
  uint64_t memory, l2;
  double clock, peak_bandwidth;   // 0 where unknown
  double tolerance, resolution;   // how precisely it can time; see StoppingRule
  uint32_t wide_grid, wide_block; // a launch that keeps it busy streaming through memory
  DescriptorLimits descriptors;
} DeviceInfo;

static inline ToolkitNeed device_need(const DeviceInfo *info) {
  return (ToolkitNeed){architecture_number(info->target), info->driver_version / 1000};
}

// For the runtime's kernels, in which a thread takes 64 bytes at a time.
static inline Shape shape_for_streaming(const DeviceInfo *info, uint64_t bytes) {
  uint64_t blocks = bytes / 64 / info->wide_block + 1;
  return (Shape){.grid = {blocks < info->wide_grid ? (uint32_t)blocks : info->wide_grid, 1, 1},
                 .block = {info->wide_block, 1, 1}};
}

// In bytes; 0 leaves one as it is.
typedef struct {
  uint64_t stack, heap, printf;
} LimitValues;

// What may have disturbed the timings since REQUEST_WATCH.
typedef struct {
  bool is_gpu, is_mig, under_mps;
  bool knows_others, knows_other_slices, knows_throttling;
  uint32_t other_processes, on_other_slices;
  char throttled_by[64];
} Conditions;

// Unknown also if it is below the nominal one and was never seen higher: it may be locked there.
typedef enum { CLOCK_UNKNOWN, CLOCK_FULL, CLOCK_LOWERED } ClockState;

enum { MOST_COUNTERS = 64 };

typedef enum { MODE_COLD, MODE_WARM, MODE_BATCH, MODE_SUSTAINED } Mode;

// How work that calls host functions has to be run, from best to worst.
typedef enum {
  HOST_CAPTURED, // like any other
  HOST_QUEUED,   // ahead of the device, but not as a graph
  HOST_AWAITED,  // as it comes, since it waits for the device or the driver
} HostWay;

// How work is to be measured.
typedef struct {
  Mode mode;
  StoppingRule rule;
  uint32_t counter_count;
  bool energy;
  bool keeps_checkpoint; // from before the work
  bool keeps_outputs;    // those of different runs that differ, in that checkpoint
  bool counts_fresh;     // what the work writes of fresh buffers
} Method;

typedef struct {
  uint64_t count, operations, restored_bytes;
  uint64_t footprint;             // of the buffers that the work is given or changes
  uint32_t outputs, kept_outputs; // how many different ones were seen, up to a few; and can be recalled
  uint64_t cached_bytes;          // at most, of one run's traffic
  uint64_t written, unwritten;    // bytes of fresh buffers
  Summary summary;
  Timer timer;  // whose offset has been subtracted
  double clock; // in hertz, or 0
  ClockState clock_state;
  bool graph, ungated;
  HostWay host_way;
  double joules, counters[MOST_COUNTERS];
  Handle checkpoint; // if one was asked for
} Measured;

typedef struct {
  int64_t start, end; // in nanoseconds
  uint64_t bytes;
  uint32_t kind; // REQUEST_LAUNCH, REQUEST_COPY or REQUEST_FILL
  uint32_t name; // an offset in the names, which follow the last record
  uint32_t stream, grid[3], block[3];
  Site site;
} TraceRecord;

// The launch that a fault is known to come from. There is none if `kernel` is empty.
typedef struct {
  char kernel[160];
  Site site;
  bool is_host; // a host function, and no kernel
} Blame;

// How messages tell of a buffer.
typedef struct {
  uint64_t type; // of its elements; means something to the host alone
  uint64_t element_bytes;
  Site made_at;
} Label;

typedef enum { STRAY_NONE, STRAY_OUTSIDE, STRAY_CONST, STRAY_UNSAVED } StrayKind;

typedef struct {
  Handle function;
  Site site;
  uint32_t parameter; // from 1, or 0 if it was not given the buffer
} Culprit;

enum { MOST_CULPRITS = 4 };

// A write that should not have happened. It goes with a failure, whose message the host then makes.
typedef struct {
  StrayKind kind;
  Label label;
  uint64_t bytes;      // of the buffer
  int64_t first, last; // offsets of the bytes written
  uint32_t culprit_count;
  Culprit culprits[MOST_CULPRITS];
} Stray;
