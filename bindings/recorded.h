// A recorded fill or copy has not happened yet, and may never. This keeps what the host knows of a buffer's
// contents (its pointees, and what the script wrote to a module's variable) true either way.
#pragma once
#include "bindings/buffer.h"

// Before the host's knowledge of the buffer at `index` changes. Does nothing unless recording.
void recorded_write(lua_State *L, int index, bool is_copy);
// After the recording has ended.
void recorded_settle(lua_State *L, bool has_run);
