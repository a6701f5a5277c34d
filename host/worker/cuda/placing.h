// Memory at a captured program's own addresses, and textures under its own handles, so that no pointer or
// handle in a capture needs mending.
#pragma once
#include "host/worker/backend.h"

bool placing_place(const SavedRange *ranges, size_t count, void **placed);
bool placing_unplace(void *placed);
bool placing_rebuild_texture(const SavedTexture *texture, const void *texels, Handle *descriptor);
bool placing_prefer(void *function, Preferences preferences);
