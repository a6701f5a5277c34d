// All that the host can ask of a device worker.
#pragma once

typedef enum {
  ROLE_WORK,    // runs in stream order, and can be recorded and replayed
  ROLE_QUERY,   // skipped, like work, while the host has not collected an earlier failure
  ROLE_CLEANUP, // never skipped
} RequestRole;

// Kind, role, the struct that holds it, and the worker's function for it. Last, unless it may be sent while
// work is being recorded, what the script is told that its timed function does.
// clang-format off
#define REQUESTS(X) \
  X(LAUNCH,             WORK,    Launch,         serve_work,               NULL) \
  X(COPY,               WORK,    Copy,           serve_work,               NULL) \
  X(FILL,               WORK,    Fill,           serve_work,               NULL) \
  X(RECORD,             WORK,    EventUse,       serve_work,               NULL) \
  X(WAIT,               WORK,    EventUse,       serve_work,               NULL) \
  X(DESCRIBE,           QUERY,   Describe,       serve_describe,           NULL) \
  X(OPEN,               QUERY,   Plain,          serve_open,               NULL) \
  X(LIMIT,              QUERY,   Limits,         serve_limit,              "sets limits") \
  X(TOOLS,              QUERY,   ToolList,       serve_tools,              NULL) \
  X(SYNC,               QUERY,   Sync,           serve_sync,               "synchronises") \
  X(ELAPSED,            QUERY,   Interval,       serve_elapsed,            "waits for an event") \
  X(CREATE,             QUERY,   Create,         serve_create,             NULL) \
  X(DESTROY,            CLEANUP, Destroy,        serve_destroy,            NULL) \
  X(LOAD,               QUERY,   Load,           serve_load,               NULL) \
  X(FUNCTION,           QUERY,   FunctionLookup, serve_function,           NULL) \
  X(GLOBAL,             QUERY,   ModuleUse,      serve_global,             NULL) \
  X(OCCUPANCY,          QUERY,   Occupancy,      serve_occupancy,          NULL) \
  X(UNLOAD,             CLEANUP, ModuleUse,      serve_unload,             NULL) \
  X(ALLOCATE,           QUERY,   Allocate,       serve_allocate,           "makes a buffer") \
  X(PIN,                QUERY,   Pin,            serve_pin,                NULL) \
  X(RELEASE,            CLEANUP, Release,        serve_release,            NULL) \
  X(MAKE_DESCRIPTOR,    QUERY,   MakeDescriptor, serve_make_descriptor,    NULL) \
  X(DROP_DESCRIPTOR,    CLEANUP, DropDescriptor, serve_drop_descriptor,    NULL) \
  X(PLACE,              QUERY,   PlaceRanges,    serve_place,              NULL) \
  X(REBUILD_TEXTURE,    QUERY,   RebuildTexture, serve_rebuild_texture,    NULL) \
  X(FREE_MEMORY,        QUERY,   Plain,          serve_free_memory,        "asks for the free memory") \
  X(KEEP_MEMORY,        CLEANUP, Switch,         serve_keep_memory,        NULL) \
  X(HEAP,               QUERY,   Plain,          serve_heap,               NULL) \
  X(UPLOAD,             QUERY,   Transfer,       serve_upload,             NULL) \
  X(DOWNLOAD,           QUERY,   Transfer,       serve_download,           "reads a buffer") \
  X(SAVE,               QUERY,   Plain,          serve_save,               NULL) \
  X(RESTORE,            QUERY,   SnapshotUse,    serve_restore,            NULL) \
  X(FORGET,             CLEANUP, SnapshotUse,    serve_forget,             NULL) \
  X(CHECKPOINT,         QUERY,   Plain,          serve_checkpoint,         "runs a sweep") \
  X(CHECKPOINT_COMPARE, QUERY,   CheckpointUse,  serve_checkpoint_compare, NULL) \
  X(CHECKPOINT_RECALL,  QUERY,   Recall,         serve_checkpoint_recall,  NULL) \
  X(CHECKPOINT_UNDO,    CLEANUP, CheckpointUse,  serve_checkpoint_undo,    NULL) \
  X(CHECKPOINT_END,     CLEANUP, CheckpointUse,  serve_checkpoint_end,     NULL) \
  X(HOLD_CHECKS,        CLEANUP, Switch,         serve_hold_checks,        NULL) \
  X(SETTLE,             QUERY,   Settle,         serve_settle,             NULL) \
  X(LOOP_BEGIN,         QUERY,   LoopBegin,      serve_loop_begin,         NULL) \
  X(LOOP_STEP,          QUERY,   Plain,          serve_loop_step,          NULL) \
  X(LOOP_END,           CLEANUP, Plain,          serve_loop_end,           NULL) \
  X(RECORDING,          CLEANUP, Switch,         serve_recording,          NULL) \
  X(MEASURE,            QUERY,   Measure,        serve_measure,            NULL) \
  X(TRACE,              QUERY,   Switch,         serve_trace,              "calls gpu.trace") \
  X(TRACE_TAKE,         QUERY,   Plain,          serve_trace_take,         "calls gpu.trace") \
  X(WATCH,              CLEANUP, Switch,         serve_watch,              NULL) \
  X(CONDITIONS,         QUERY,   Plain,          serve_conditions,         NULL)
// clang-format on

#define REQUEST_KIND(KIND, ...) REQUEST_##KIND,
typedef enum { REQUESTS(REQUEST_KIND) REQUEST_PADDING } RequestKind;
