// Keeps the program's other threads out of the driver, and the GPU idle, while memory is saved.
#pragma once
#include <stdbool.h>

// Around each call to the driver.
void quiet_enter_call(void);
void quiet_leave_call(void);

// Within a call. Waits until no other thread is in one, and holds them back until quiet_release.
bool quiet_hold_threads(void);
void quiet_release_threads(void);
// Waits for all streams. `what` names their work, for a message.
bool quiet_await_gpu(const char *what);
