// Making and dropping textures, surfaces and tensor maps. The host asks only a device that has them.
#include "host/worker/memory/vigil.h"

bool serve_make_descriptor(const MakeDescriptor *request) {
  return backend->make_descriptor(&request->spec, &queue->reply.descriptor);
}

bool serve_rebuild_texture(const RebuildTexture *request) {
  const Bytes *texels = request_attachment();
  return texels && backend->placing->rebuild_texture(&request->texture, texels->data, &queue->reply.created);
}

bool serve_drop_descriptor(const DropDescriptor *request) {
  bool ok = vigil_sync_now();
  if (!ok && failure()->kind == FAILURE_FAULT) return false;
  return AND_CLEAN_UP(ok, backend->drop_descriptor(request->descriptor));
}
