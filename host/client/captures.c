#include "host/client/captures.h"

#include "host/client/link.h"
#include "host/client/transfer.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { BATCH_PIECES = 32, MOST_THREADS = 8 };

typedef enum { BEFORE, AFTER } Moment;

#define FOR_EACH_RANGE(range, capture)                                                                       \
  for (CapturedRange *range = (capture)->ranges; range < (capture)->ranges + (capture)->range_count; range++)

static bool read_piece(const CapturedRange *range, Moment moment, size_t i, char *to) {
  const SavedPiece *piece = &range->pieces[i];
  return capture_read(&range->capture->file, moment == BEFORE ? &piece->before : &piece->after, to);
}

static bool read_pieces(const CapturedRange *range, Moment moment, size_t first, size_t count, char *to) {
  size_t failed = SIZE_MAX;
#pragma omp parallel for if (count > 2) num_threads(MOST_THREADS) reduction(min : failed)
  for (size_t i = 0; i < count; i++)
    if (!read_piece(range, moment, first + i, to + i * PIECE_BYTES)) failed = MIN(failed, i);
  // A failure belongs to its thread, so this one repeats it.
  if (failed == SIZE_MAX) return true;
  if (read_piece(range, moment, first + failed, to)) return fail(FAILURE_ERROR, "it cannot be read reliably");
  return false;
}

// A variable is written again by its module after a fault.
static bool upload(const CapturedRange *range, Moment moment, Address to, Variable *variable) {
  size_t total = range->saved->bytes, most = MIN(total, (size_t)BATCH_PIECES * PIECE_BYTES);
  char *batch = must(malloc(most));
  bool ok = true;
  for (size_t at = 0; ok && at < total; at += most) {
    size_t bytes = MIN(total - at, most);
    ok = read_pieces(range, moment, at / PIECE_BYTES, pieces_in(bytes), batch);
    if (ok && variable) variable_remember(variable, at, bytes, batch, bytes);
    if (ok) ok = transfer_up(range->capture->device, to + at, batch, bytes);
  }
  free(batch);
  return ok;
}

static Label label_of_bytes(void) { return (Label){.type = (uintptr_t)type_named("unsigned char")}; }

static bool place(OpenCapture *capture) {
  Device *device = capture->device;
  Bytes wanted = {0};
  FOR_EACH_RANGE(range, capture) {
    if (range->placed) bytes_append(&wanted, range->saved, sizeof *range->saved);
  }
  bool ok =
      !wanted.size || link_call_with(device, MAKE_REQUEST(PLACE, .label = label_of_bytes()), &wanted, NULL);
  bytes_free(&wanted);
  if (!ok) return false;
  FOR_EACH_RANGE(range, capture) {
    if (range->placed) range->placed->address = remote_new(device, range->saved->address);
  }
  return true;
}

static bool fill_placed(OpenCapture *capture) {
  FOR_EACH_RANGE(range, capture) {
    if (range->placed && !upload(range, BEFORE, range->saved->address, NULL)) return false;
  }
  return true;
}

static bool rebuild_texture(OpenCapture *capture, const SavedTexture *texture) {
  Device *device = capture->device;
  Bytes texels = {0};
  const Reply *reply = NULL;
  if (capture_read_bytes(&capture->file, &texture->texels, &texels))
    reply = link_call_with(device, MAKE_REQUEST(REBUILD_TEXTURE, .texture = *texture), &texels, NULL);
  bytes_free(&texels);
  if (!reply) return false;
  Remote made = remote_new(device, reply->created);
  bytes_append(&capture->textures, &made, sizeof made);
  return true;
}

static bool rebuild_textures(OpenCapture *capture) {
  FOR_EACH_IN(SavedTexture, texture, &capture->file.textures) {
    if (!rebuild_texture(capture, texture)) return false;
  }
  return true;
}

static void take_off_device(Allocation *allocation) {
  if (!allocation || allocation->state != ALLOCATION_LIVE) return;
  if (remote_is_live(allocation->device, allocation->address))
    link_defer(allocation->device, MAKE_REQUEST(RELEASE, .address = allocation->address.handle));
  allocation->address = (Remote){0};
}

// Half a capture must never be launched on.
static void withdraw(OpenCapture *capture) {
  Device *device = capture->device;
  FOR_EACH_IN(Remote, texture, &capture->textures) {
    if (remote_is_live(device, *texture))
      link_defer(device, MAKE_REQUEST(DROP_DESCRIPTOR, .descriptor = texture->handle));
  }
  bytes_free(&capture->textures);
  FOR_EACH_RANGE(range, capture) take_off_device(range->placed);
  capture->restored = (Remote){0};
}

static bool check_device(Device *device) {
  if (!link_open(device)) return false;
  if (device->worker.info.has_placing) return true;
  return fail(FAILURE_ERROR, "a capture %s",
              device->choice.sanitize ? "cannot run under --sanitize" : "needs a GPU");
}

static bool restore_memory(void *context) {
  OpenCapture *capture = context;
  Device *device = capture->device;
  if (remote_is_live(device, capture->restored) || !capture_is_usable(capture)) return true;
  if (!check_device(device) || !link_force_clean_up(device)) return false;
  bytes_clear(&capture->textures);
  if (place(capture) && fill_placed(capture) && rebuild_textures(capture)) {
    capture->restored = remote_new(device, 0);
    return true;
  }
  withdraw(capture);
  return false;
}

static bool restore_expected(void *context) {
  const CapturedRange *range = context;
  Device *device = range->capture->device;
  const Reply *reply =
      link_call(device, MAKE_REQUEST(ALLOCATE, .bytes = range->saved->bytes, .label = label_of_bytes()));
  if (!reply) return false;
  range->expected->address = remote_new(device, reply->buffer);
  if (upload(range, AFTER, range->expected->address.handle, NULL)) return true;
  take_off_device(range->expected);
  return false;
}

static bool find_variable(CapturedRange *range, Module *module) {
  const char *symbol = range->capture->file.names.data + range->saved->name;
  for (Variable *variable = module->variables; variable < module->variables + module->variable_count;
       variable++) {
    if (strcmp(variable->symbol, symbol) != 0 || variable->bytes != range->saved->bytes) continue;
    range->variable = variable;
    return true;
  }
  return fail(FAILURE_ERROR, "it is damaged: its code has no variable %s of that size", symbol);
}

static bool check_size(const OpenCapture *capture, const DeviceInfo *info) {
  double bytes = 0;
  FOR_EACH_IN(SavedRange, range, &capture->file.ranges) bytes += (double)range->bytes;
  if (2 * bytes <= (double)info->memory) return true;
  return fail(FAILURE_MEMORY,
              "it needs its %s of memory twice, as before and as after the launch, and the GPU has %s",
              byte_size(bytes).text, byte_size((double)info->memory).text);
}

bool capture_attach(OpenCapture *capture, Module *module) {
  const CaptureFile *file = &capture->file;
  if (!check_device(module->device) || !check_size(capture, &module->device->worker.info)) return false;
  if (!module_load(module)) return false;
  capture->module = module;
  capture->device = module->device;
  LIST_INSERT_HEAD(&module->device->captures, capture, link);
  capture->ranges = must(calloc(COUNT_IN(SavedRange, &file->ranges) + 1, sizeof *capture->ranges));
  const SavedPiece *pieces = (const SavedPiece *)file->pieces.data;
  FOR_EACH_IN(SavedRange, saved, &file->ranges) {
    CapturedRange *range = &capture->ranges[capture->range_count++];
    *range = (CapturedRange){.capture = capture, .saved = saved, .pieces = pieces};
    pieces += pieces_in(saved->bytes);
    if (range_is_variable(saved) && !find_variable(range, module)) return false;
  }
  module->restorer = (Restorer){restore_memory, capture};
  module->kernels->preferences = (Preferences){true, file->launch.carveout, (int)file->launch.cluster_policy};
  return kernel_find(module->kernels, module->loaded.handle);
}

void capture_give_allocations(CapturedRange *range, Allocation *placed, Allocation *expected) {
  Device *device = range->capture->device;
  range->placed = placed;
  range->expected = expected;
  if (placed)
    allocation_restorable(placed, device, range->saved->bytes, (Restorer){restore_memory, range->capture});
  allocation_restorable(expected, device, range->saved->bytes, (Restorer){restore_expected, range});
}

// Its allocations expire together.
bool capture_is_usable(const OpenCapture *capture) {
  if (!capture->module) return false;
  return !capture->range_count ||
         (capture->ranges->expected && capture->ranges->expected->state == ALLOCATION_LIVE);
}

bool capture_reset(OpenCapture *capture) {
  if (!capture_is_usable(capture)) return fail(FAILURE_ERROR, "the capture has been freed");
  Device *device = capture->device;
  if (!recording_allows(&device->recording, "resets a capture")) return false;
  if (!(remote_is_live(device, capture->restored) ? fill_placed(capture) : restore_memory(capture)))
    return false;
  FOR_EACH_RANGE(range, capture) {
    Address address;
    if (!range->variable) continue;
    if (!variable_address(range->variable, &address) || !upload(range, BEFORE, address, range->variable))
      return false;
  }
  return true;
}

bool captures_reset_all(Device *device) {
  OpenCapture *capture;
  LIST_FOREACH(capture, &device->captures, link) {
    bool is_here = capture_is_usable(capture) && remote_is_live(device, capture->restored);
    if (is_here && !capture_reset(capture)) return false;
  }
  return true;
}

void capture_release(OpenCapture *capture) {
  if (capture->module) {
    withdraw(capture);
    FOR_EACH_RANGE(range, capture) {
      if (range->placed) allocation_release(range->placed, ALLOCATION_FREED);
      if (range->expected) allocation_release(range->expected, ALLOCATION_FREED);
    }
    capture->module->restorer = (Restorer){0};
    LIST_REMOVE(capture, link);
  }
  free(capture->ranges);
  capture_close(&capture->file);
  *capture = (OpenCapture){.file.fd = -1};
}
