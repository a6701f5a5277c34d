// Follows a job's #include lines through the user's own headers, without preprocessing them.
#pragma once
#include "host/compile/packet.h"

// Adds to the job's info, and so to its cache key: "local", the paths that names resolve to now (a new header
// may shadow an old one), and "toolkit", a map from name to path of the toolkit's headers that the user
// includes.
void includes_survey(Packet *job);
