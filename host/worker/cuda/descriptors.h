// The driver's texture objects, surface objects, tensor maps and arrays.
#pragma once
#include "host/worker/backend.h"
#include "host/worker/cuda/driver.h"

bool descriptors_read_limits(CUdevice device, DescriptorLimits *limits);
// A tensor map is only its bytes, and has no handle.
bool descriptors_make(const DescriptorSpec *spec, MadeDescriptor *made);
// A descriptor that is only to be dropped. Either part may be missing.
Handle descriptors_adopt(CUarray array, CUtexObject texture);
bool descriptors_drop(Handle descriptor);
bool descriptors_copy_array(const Copy *copy, CUstream stream);
