// Which of NVIDIA's toolkits suits a card and its driver, and how libraries are opened at run time.
// .make/toolkit.c asks the same code, so it and what it uses need nothing but the C library.
#pragma once
#include "host/base/toolkit_places.h"

// Zeros ask for nothing.
typedef struct {
  int arch;   // 70 for sm_70
  int driver; // the major version of CUDA that it is for
} ToolkitNeed;

// NULL, with a failure that says how to get one, if none suits. Safe on any thread.
const Toolkit *toolkit_for(ToolkitNeed need);
// The major version to install for it.
int toolkit_wanted(ToolkitNeed need);
// How to get a whole toolkit, or else nvcc and nvdisasm, given how this culua was installed. The text lasts
// until the thread's next call.
const char *toolkit_remedy(ToolkitNeed need, bool for_programs);

// What follows is for the calling thread's need, which this sets. Whoever learns of a device does that.
void toolkit_aim(ToolkitNeed need);
ToolkitNeed toolkit_need(void);
const Toolkit *toolkit(void);
// The path of "nvcc" or "libcupti", for example, which the caller frees; or NULL. The chosen toolkit's comes
// first, then that of another of its major version, and then any that the card and the driver can use.
char *toolkit_program(const char *name);
char *toolkit_library(const char *name);
// The toolkit that has the headers and libraries for that nvcc.
const Toolkit *toolkit_of_nvcc(void);
// The others of its major version in turn, which may have what it lacks, such as cuBLAS. `index` starts as 0.
const Toolkit *toolkit_next_of_kin(const Toolkit *first, size_t *index);
// Whether it lies among the toolkit's headers.
bool toolkit_has_header(const Toolkit *toolkit, const char *path);

// Fills `functions`, a struct of nothing but function pointers, from the library's symbols in that order.
// On failure the message is the loader's.
bool library_open(const char *path, const char *const *symbols, size_t count, void *functions);

// For lists of functions. The vendor's headers give the types, and the versioned names through their macros.
#define LIBRARY_FIELD(name) __typeof__(name) *name;
#define LIBRARY_QUOTE(name) #name,
#define LIBRARY_SYMBOL(name) LIBRARY_QUOTE(name)
