// Readings that take runs of their own, apart from the timed ones.
#pragma once
#include "host/worker/measure/sampler.h"

// The names are attached to the request. Each pass starts from the same memory and cache as a sample does.
bool sensors_count(Sampler *sampler, Work work, size_t count, double *values);
// Appends the evidence. One run takes `seconds`.
bool sensors_explain(Sampler *sampler, Work work, size_t count, double seconds, Bytes *evidence);
