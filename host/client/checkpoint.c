#include "host/client/checkpoint.h"

#include "host/client/builtins.h"
#include "host/client/link.h"

static bool is_live(const Checkpoint *checkpoint) {
  return remote_is_live(checkpoint->device, checkpoint->memory);
}

static bool queue_write(const Checkpoint *checkpoint, Request *request) {
  return link_post_work(request, (Origin){.device = checkpoint->device}, NULL);
}

bool checkpoint_begin(Checkpoint *checkpoint, Device *device) {
  if (!builtins_load_tools(device) || !modules_load_all(device) || !link_clean_up(device)) return false;
  const Reply *reply = link_call(device, MAKE_REQUEST(CHECKPOINT));
  if (!reply) return false;
  *checkpoint = (Checkpoint){.device = device, .memory = remote_new(device, reply->created)};
  notes_open(&checkpoint->notes, device);
  return true;
}

bool checkpoint_finish(Checkpoint *checkpoint) {
  if (!checkpoint->notes.is_open) return true;
  notes_close(&checkpoint->notes);
  if (!is_live(checkpoint)) return true;
  return link_call(checkpoint->device,
                   MAKE_REQUEST(CHECKPOINT_COMPARE, .checkpoint = checkpoint->memory.handle));
}

bool checkpoint_show_output(const Checkpoint *checkpoint, uint32_t output) {
  if (!is_live(checkpoint))
    return fail(FAILURE_FAULT, "the work's output was lost after %s", checkpoint->device->last_loss);
  return queue_write(
      checkpoint, MAKE_REQUEST(CHECKPOINT_RECALL, .checkpoint = checkpoint->memory.handle, .output = output));
}

bool checkpoint_undo(Checkpoint *checkpoint) {
  notes_undo(&checkpoint->notes);
  if (!is_live(checkpoint)) return true;
  return queue_write(checkpoint, MAKE_REQUEST(CHECKPOINT_UNDO, .checkpoint = checkpoint->memory.handle));
}

static bool release_memory(Checkpoint *checkpoint) {
  bool was_live = is_live(checkpoint);
  const Request *end = MAKE_REQUEST(CHECKPOINT_END, .checkpoint = checkpoint->memory.handle);
  checkpoint->memory = (Remote){0};
  return !was_live || link_post(checkpoint->device, end);
}

bool checkpoint_close(Checkpoint *checkpoint) {
  bool ok = link_sync(checkpoint->device);
  ok = AND_CLEAN_UP(ok, checkpoint_finish(checkpoint));
  ok = AND_CLEAN_UP(ok, checkpoint_undo(checkpoint));
  notes_free(&checkpoint->notes);
  return AND_CLEAN_UP(ok, release_memory(checkpoint));
}

void checkpoint_drop(Checkpoint *checkpoint) {
  notes_free(&checkpoint->notes);
  if (!checkpoint->device || !is_live(checkpoint)) return;
  link_defer(checkpoint->device, MAKE_REQUEST(CHECKPOINT_END, .checkpoint = checkpoint->memory.handle));
  checkpoint->memory = (Remote){0};
}
