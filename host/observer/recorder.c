#include "host/observer/recorder.h"

static bool start(void) { return false; }

const Part recorder_part = {start, NULL, NULL};
