// The program's calls, and the parts of them that start the driver, make a context or load code.
#pragma once
#include <cupti_callbacks.h>

// From within the cuInit that loads the observer.
void calls_start(void);
void calls_notice(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data);
void calls_finish(void);
