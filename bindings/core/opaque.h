// A captured argument whose type is unknown. It passes for any parameter of its size.
#pragma once
#include "bindings/core/bindings.h"
#include "host/types/type.h"

bool opaque_is(lua_State *L, int index);
// Fails as value_store does.
bool opaque_store(lua_State *L, int index, const Type *type, char *to);
