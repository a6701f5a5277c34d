// Compiled modules on disk. Any trouble with the cache is a miss, never a failure.
#pragma once
#include "host/compile/packet.h"

// Covers the source, the options, the architecture, the NVRTC library and this program.
// The headers that a compile read are listed in its entry, and checked when it is loaded.
Digest cache_key(const Packet *job);
bool cache_load(const Digest *key, Packet *result);
void cache_store(const Digest *key, const Packet *result);
