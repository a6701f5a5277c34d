// Where in the program the current call was made.
#pragma once
#include "host/observer/journal_format.h"

// The site with the present stack. One that has been seen before costs no unwinding.
Definition site_here(Definition call, Definition kernel, Phase phase);
