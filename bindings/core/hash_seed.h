// Lua hashes some addresses and the time into the seed of its strings' hashes, which decide the order of
// `next`.
#pragma once
#include <lua.h>

// A new state whose seed is the same in every run. It allocates with realloc and free.
lua_State *state_with_fixed_seed(void);
