# `make run` and `make test` are all that a new machine needs. docs/development.md lists the other targets.
VERSION := 0.4.0
BUILD := build
PREFIX ?= /usr/local
MAKEFLAGS += --jobs=$(shell nproc) --no-print-directory

PACKAGES := gcc g++ libc6-dev liblua5.4-dev lua-argparse lua-unit libjansson-dev libxxhash-dev libdw-dev \
  libelf-dev zlib1g-dev libzstd-dev liblz4-dev libedit-dev libbsd-dev libffi-dev \
  libpng-dev libarchive-dev nettle-dev libbz2-dev liblzma-dev
LUA_INCLUDE ?= /usr/include/lua5.4
LUA_MODULES ?= /usr/share/lua/5.1

CFLAGS ?= -O2 -g
CPPFLAGS += -I. -D_GNU_SOURCE -DCULUA_VERSION='"$(VERSION)"' -isystem $(LUA_INCLUDE) \
  -isystem $(BUILD)/toolkit/include -isystem $(BUILD)/toolkit/extras/CUPTI/include -isystem $(BUILD)/stubs
STRICT := -std=gnu11 -Wall -Wextra -Wshadow -Wstrict-prototypes -fopenmp -pthread
SANITIZE := -O1 -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
# Static, so that the program runs where these are not installed. Lua's API is exported for C modules.
LDLIBS += -Wl,-Bstatic -lpng -larchive -lnettle -lbz2 -llzma # libarchive's zip reader needs the last three
LDLIBS += -Wl,-Bstatic -Wl,--whole-archive -llua5.4 -Wl,--no-whole-archive -ljansson -lxxhash -ldw -lelf -lz \
  -lzstd -llz4 -lstdc++ -lgomp -ledit -ltinfo -lbsd -lmd -lffi -Wl,-Bdynamic -Wl,--as-needed -lm '-Wl,--export-dynamic-symbol=lua*' -Wl,--export-dynamic-symbol=fopen
LDLIBS += -Wl,--wrap=luaS_hash # see bindings/core/repeatable.c
LDLIBS += -Wl,--wrap=memcpy # see bindings/core/long_strings.c

SOURCES := $(shell find host bindings -name '*.c' -not -path 'host/observer/*')
EMBEDDED := $(shell find bindings/culua -type f) $(wildcard kernels/runtime/* kernels/include/* kernels/cpu/*) \
  host/types/cpu_abi.h host/protocol/layouts.h

.PHONY: all simulator run test test-asan bench lint docs install uninstall dist clean
.DELETE_ON_ERROR:
all: $(BUILD)/culua

$(BUILD)/ready: .make/packages.sh .make/cuda.sh Makefile
	@mkdir -p $(BUILD)/stubs
	@.make/packages.sh $(PACKAGES)
	@toolkit=$$(.make/cuda.sh $(BUILD)) && ln -sfn "$$toolkit" $(BUILD)/toolkit
	@touch $(BUILD)/stubs/string # a C header of CUPTI's includes <string>, and uses none of it
	@cp -L $(LUA_MODULES)/argparse.lua $(LUA_MODULES)/luaunit.lua $(BUILD)
	@touch $@

# What `culua profile` loads into a program. That has no sanitizer, so neither has this; and it needs only libc.
OBSERVER_SOURCES := $(shell find host/observer -name '*.c') $(addprefix host/base/,bytes.c failure.c process.c toolkit.c symbols.c) \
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
	  -l:libstdc++.a -o $@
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
	@$$(CC) $$(STRICT) $$(CFLAGS) $(3) $$(LDFLAGS) $$^ $$(LDLIBS) -o $$@
# Neither the sanitizers nor shadow stacks can follow a switch between fibers.
$(1)/host/worker/cpu/fibers.o: OWN_FLAGS := -fno-sanitize=all -fcf-protection=none
-include $(patsubst %.c,$(1)/%.d,$(SOURCES))
endef
$(eval $(call program,$(BUILD)/objects,$(BUILD)/culua,))
$(eval $(call program,$(BUILD)/objects-asan,$(BUILD)/culua-asan,$(SANITIZE)))

FLOOR := tests/bench/floor host/worker/cuda/driver $(addprefix host/base/,bytes failure list paths process python_sites statistics toolkit toolkit_places)
$(BUILD)/floor: $(FLOOR:%=$(BUILD)/objects/%.o)
	@$(CC) $(STRICT) $(LDFLAGS) $^ -Wl,-Bstatic -lxxhash -Wl,-Bdynamic -lm -o $@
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
	@$(CXX) -shared -Wl,-soname,$(@F) -Wl,--no-undefined $(LDFLAGS) $^ -o $@
# CUPTI and the runtime as the observer meets them, for tests/test_profile.lua. It is also taken for the driver.
$(BUILD)/simulator/cupti/libcupti-fake.so: $(wildcard tests/simulator/cupti/*) $(BUILD)/ready
	@mkdir -p $(@D)
	@echo "CXX tests/simulator/cupti"
	@$(CXX) -isystem $(BUILD)/toolkit/include -isystem $(BUILD)/toolkit/extras/CUPTI/include \
	  -std=gnu++17 -Wall -Wextra -fPIC $(CFLAGS) -shared $(filter %.cpp,$^) -o $@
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

test: all simulator
	@XDG_CACHE_HOME=$(abspath $(BUILD))/cache $(BUILD)/culua --device $(DEVICE) tests/run.lua $(TESTS)

# CUDA maps memory where AddressSanitizer would otherwise keep a gap.
test-asan: all simulator $(BUILD)/culua-asan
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

DIST := culua-$(VERSION)-linux-$(shell uname -m)
dist: all
	@rm -rf $(BUILD)/$(DIST)
	@.make/install.sh install $(BUILD) $(BUILD)/$(DIST)
	tar -C $(BUILD) --owner=0 --group=0 -czf $(BUILD)/$(DIST).tar.gz $(DIST)
	@rm -rf $(BUILD)/$(DIST)

clean:
	rm -rf $(BUILD)
