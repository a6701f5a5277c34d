# `make run` and `make test` are all that a new machine needs. docs/development.md lists the other targets.
VERSION := 0.4.0
BUILD := build
PREFIX ?= /usr/local
MAKEFLAGS += $(if $(filter 0,$(MAKELEVEL)),--jobs=$(shell nproc)) --no-print-directory

# Debian's names for what is linked in, and for all that a build needs. .make/libraries.sh has pkg-config's.
LINKED := liblua5.4-dev lua-argparse libjansson-dev libxxhash-dev libdw-dev libelf-dev zlib1g-dev libzstd-dev \
  liblz4-dev libedit-dev libncurses-dev libbsd-dev libmd-dev libffi-dev libpng-dev libarchive-dev nettle-dev \
  libbz2-dev liblzma-dev
PACKAGES := gcc g++ libc6-dev pkg-config lua-unit $(LINKED)

CFLAGS ?= -O2 -g
CPPFLAGS += -I. -D_GNU_SOURCE -DCULUA_VERSION='"$(VERSION)"' $(file <$(BUILD)/flags/compile) \
  -isystem $(BUILD)/toolkit/include -isystem $(BUILD)/toolkit/extras/CUPTI/include -isystem $(BUILD)/stubs
# The last two make ARM64 compute as x86-64 does.
STRICT := -std=gnu11 -Wall -Wextra -Wshadow -Wstrict-prototypes -fopenmp -pthread -fsigned-char -ffp-contract=off
SANITIZE := -O1 -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
LDLIBS += '-Wl,--export-dynamic-symbol=lua*' -Wl,--export-dynamic-symbol=fopen # Lua's API is for C modules
LDLIBS += -Wl,--wrap=memcpy # see bindings/core/long_strings.c

SOURCES := $(shell find host bindings -name '*.c' -not -path 'host/observer/*')
EMBEDDED := $(shell find bindings/culua -type f) $(wildcard kernels/runtime/* kernels/include/* kernels/cpu/*) \
  host/types/cpu_abi.h host/protocol/layouts.h

.PHONY: all simulator run test test-asan bench lint docs install uninstall release dist wheel test-wheel clean
.DELETE_ON_ERROR:
all: $(BUILD)/culua

$(BUILD)/toolkit.found: .make/cuda.sh
	@mkdir -p $(BUILD)
	@toolkit=$(or $(TOOLKIT),$$(.make/cuda.sh $(BUILD))) && ln -sfn "$$toolkit" $(BUILD)/toolkit
	@touch $@

FIND_LIBRARIES = CC='$(CC)' CXX='$(CXX)' .make/libraries.sh $(BUILD) $(PACKAGES)
$(BUILD)/ready: .make/libraries.sh .make/packages.sh $(BUILD)/toolkit.found Makefile
	@mkdir -p $(BUILD)/stubs
	@$(FIND_LIBRARIES)
	@touch $(BUILD)/stubs/string # a C header of CUPTI's includes <string>, and uses none of it
	@touch $@

# What `culua profile` loads into a program. That has no sanitizer, so neither has this; and it needs only libc.
OBSERVER_SOURCES := $(shell find host/observer -name '*.c') $(addprefix host/base/,bytes.c failure.c process.c toolkit.c symbols.c tree.c) \
  $(addprefix host/capture/,format.c writer.c)
OBSERVER_OBJECTS := $(OBSERVER_SOURCES:%.c=$(BUILD)/objects-observer/%.o)
$(BUILD)/objects-observer/%.o: %.c $(BUILD)/ready Makefile
	@mkdir -p $(@D)
	@echo "CC $<"
	@$(CC) $(CPPFLAGS) $(STRICT) $(CFLAGS) -fPIC -fvisibility=hidden -ffunction-sections -fdata-sections \
	  -MMD -MP -c $< -o $@
$(BUILD)/observer.so: $(OBSERVER_OBJECTS)
	@echo "LD $@"
	@$(CC) -shared -pthread -static-libgcc -s -Wl,--gc-sections,--no-undefined,-z,nodelete,--exclude-libs=ALL $(LDFLAGS) $^ \
	  -l:libstdc++.a -Wl,--as-needed -ldl -o $@
-include $(OBSERVER_OBJECTS:.o=.d)

$(BUILD)/embedded_files.c: $(EMBEDDED) $(BUILD)/observer.so .make/embed.sh $(BUILD)/ready
	@.make/embed.sh $(EMBEDDED) bindings/culua/argparse.lua=$(BUILD)/argparse.lua observer.so=$(BUILD)/observer.so >$@

# $(call program,OBJECT FOLDER,PROGRAM,EXTRA FLAGS)
define program
$(1)/%.o: %.c $(BUILD)/ready Makefile
	@mkdir -p $$(@D)
	@echo "CC $$<"
	@$$(CC) $$(CPPFLAGS) $$(STRICT) $$(CFLAGS) $(3) $$(OWN_FLAGS) -MMD -MP -c $$< -o $$@
$(2): $(patsubst %.c,$(1)/%.o,$(SOURCES) $(BUILD)/embedded_files.c)
	@echo "LD $$@"
	@.make/link.sh $(BUILD) $$(CC) $$(STRICT) $$(CFLAGS) $(3) $$(LDFLAGS) $$^ $$(LDLIBS) -o $$@
# Neither the sanitizers nor shadow stacks can follow a switch between fibers.
$(1)/host/worker/cpu/fibers.o: OWN_FLAGS := -fno-sanitize=all -fcf-protection=none
-include $(patsubst %.c,$(1)/%.d,$(SOURCES))
endef
$(eval $(call program,$(BUILD)/objects,$(BUILD)/culua,))
$(eval $(call program,$(BUILD)/objects-asan,$(BUILD)/culua-asan,$(SANITIZE)))

FLOOR := tests/bench/floor host/worker/cuda/driver $(addprefix host/base/,bytes failure list paths process python_sites statistics toolkit toolkit_places)
$(BUILD)/floor: $(FLOOR:%=$(BUILD)/objects/%.o)
	@.make/link.sh $(BUILD) $(CC) $(STRICT) $(LDFLAGS) $^ -o $@
$(BUILD)/objects/tests/bench/floor.o: OWN_FLAGS := -O3

# A driver with a virtual clock, for tests/test_simulated.lua.
SIMULATOR := $(BUILD)/simulator/libcuda.so.1 $(BUILD)/simulator/libnvidia-ml.so.1
SIMULATOR_OBJECTS := $(patsubst tests/%.cpp,$(BUILD)/%.o,$(wildcard tests/simulator/*.cpp))
$(BUILD)/simulator/%.o: tests/simulator/%.cpp $(BUILD)/ready Makefile
	@mkdir -p $(@D)
	@echo "CXX $<"
	@$(CXX) -I. -isystem $(BUILD)/toolkit/include -std=gnu++17 -Wall -Wextra -fPIC $(CFLAGS) $(OWN_FLAGS) \
	  -MMD -MP -c $< -o $@
$(BUILD)/simulator/runtime.o: OWN_FLAGS := -Ihost/types -Ikernels/cpu -w -fno-strict-aliasing -fvisibility=hidden
$(BUILD)/simulator/libcuda.so.1: $(filter-out %/nvml.o,$(SIMULATOR_OBJECTS))
$(BUILD)/simulator/libnvidia-ml.so.1: $(BUILD)/simulator/nvml.o $(BUILD)/simulator/libcuda.so.1
$(SIMULATOR):
	@$(CXX) -shared -pthread -Wl,-soname,$(@F) -Wl,--no-undefined $(LDFLAGS) $^ -ldl -o $@
# CUPTI and the runtime as the observer meets them, for tests/test_profile.lua. It is also taken for the driver.
$(BUILD)/simulator/cupti/libcupti-fake.so: $(wildcard tests/simulator/cupti/*) $(BUILD)/ready
	@mkdir -p $(@D)
	@echo "CXX tests/simulator/cupti"
	@$(CXX) -isystem $(BUILD)/toolkit/include -isystem $(BUILD)/toolkit/extras/CUPTI/include \
	  -std=gnu++17 -Wall -Wextra -fPIC $(CFLAGS) -shared -pthread $(filter %.cpp,$^) -ldl -o $@
	@ln -sf $(@F) $(@D)/libcuda.so.1
simulator: $(SIMULATOR) $(BUILD)/simulator/cupti/libcupti-fake.so
-include $(SIMULATOR_OBJECTS:.o=.d)

# The GPU if there is one. Otherwise the CPU device, which is never chosen silently.
HAS_GPU = $(BUILD)/culua -e 'local _ = gpu.device' 2>/dev/null
DEVICE ?= $$($(HAS_GPU) && echo 0 || echo cpu)

run: all
	@if $(HAS_GPU); then $(BUILD)/culua scripts/saxpy.lua; else \
	  echo "No GPU here (\`$(BUILD)/culua doctor\` says why), so this runs on the CPU device, at a small size."; echo; \
	  $(BUILD)/culua --device cpu scripts/saxpy.lua --set n=65536 --axis grid=8,64,256; fi

$(BUILD)/luaunit.lua: | $(BUILD)/ready
	@$(FIND_LIBRARIES)
	@test -f $@ || { echo 'The tests need luaunit: `apt install lua-unit` or `luarocks install luaunit`' >&2; false; }

test: all simulator $(BUILD)/luaunit.lua
	@XDG_CACHE_HOME=$(abspath $(BUILD))/cache $(BUILD)/culua --device $(DEVICE) tests/run.lua $(TESTS)

# CUDA maps memory where AddressSanitizer would otherwise keep a gap.
test-asan: all simulator $(BUILD)/luaunit.lua $(BUILD)/culua-asan
	@XDG_CACHE_HOME=$(abspath $(BUILD))/cache ASAN_OPTIONS=protect_shadow_gap=0:allocator_may_return_null=1 \
	  $(BUILD)/culua-asan --device $(DEVICE) tests/run.lua $(TESTS)

bench: all $(BUILD)/floor
	@$(BUILD)/culua tests/bench/run.lua $(BENCHMARKS)

lint: all
	@.make/lint.sh $(BUILD) $(CPPFLAGS)

docs: all
	$(BUILD)/culua -e 'io.write(require("culua.cli.reference").markdown())' >docs/api.md

install: all
install uninstall:
	@.make/install.sh $@ $(BUILD) '$(DESTDIR)$(PREFIX)'

# A release is this build again, by a compiler for glibc 2.28, and installed in a folder.
ARCH := $(shell uname -m)
RELEASE := $(BUILD)/release-$(ARCH)
TOOLS := $(abspath $(RELEASE))/tools
CROSS := $(TOOLS)/conda/bin/$(ARCH)-conda-linux-gnu-
DEBIAN := $(TOOLS)/debian/usr
DIST := culua-$(VERSION)-linux-$(ARCH)
$(RELEASE)/tools.fetched: .make/release_tools.sh Makefile | $(BUILD)/toolkit.found
	@.make/release_tools.sh $(TOOLS) $(ARCH) $(LINKED) lua-unit base-files
	@touch $@

release: $(RELEASE)/tools.fetched
	@env -u CFLAGS -u PKG_CONFIG_PATH PKG_CONFIG=$(TOOLS)/conda/bin/pkgconf PKG_CONFIG_SYSROOT_DIR=$(TOOLS)/debian \
	  PKG_CONFIG_LIBDIR=$(DEBIAN)/lib/$(ARCH)-linux-gnu/pkgconfig LDFLAGS=-L$(DEBIAN)/lib/$(ARCH)-linux-gnu \
	  CPPFLAGS='-isystem $(DEBIAN)/include -isystem $(DEBIAN)/include/$(ARCH)-linux-gnu' \
	  $(MAKE) BUILD=$(RELEASE) TOOLKIT=$(realpath $(BUILD)/toolkit) CC=$(CROSS)gcc CXX=$(CROSS)g++ LINKING=static all simulator
	@STRIP=$(CROSS)strip .make/install.sh install $(RELEASE) $(RELEASE)/$(DIST)
	@.make/licences.sh $(TOOLS) $(RELEASE)/$(DIST)/share/doc/culua/licences $(LINKED)

# With what `make` fetched of CUDA, if that is for the same machine.
dist: release
	tar --owner=0 --group=0 -czf $(BUILD)/$(DIST).tar.gz -C $(RELEASE) $(DIST) \
	  $(if $(and $(filter $(ARCH),$(shell uname -m)),$(wildcard $(BUILD)/cuda)), \
	    -C $(abspath $(BUILD)) --transform='s|^cuda|$(DIST)/lib/culua/cuda|S' cuda)

wheel: release
	@.make/wheel.sh $(TOOLS)/conda/bin/python $(RELEASE)/$(DIST) $(BUILD) $(VERSION) $(ARCH)

test-wheel: wheel
	@tests/wheel.sh $(TOOLS)/conda/bin/python $(BUILD)/culua-$(VERSION)-py3-none-manylinux_2_28_$(ARCH).whl

clean:
	rm -rf $(BUILD)
