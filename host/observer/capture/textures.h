// Saves all of the program's textures, since a handle looks like any other small number.
#pragma once
#include "host/base/bytes.h"
#include "host/capture/writer.h"

// Sets the launch's textures, and what it lacks. Appends the addresses of the memory that they read.
bool textures_save(CaptureWriter *writer, SavedLaunch *launch, Bytes *addresses);
