# Test programs, the workloads that the tests trace, and the linters. Included by the Makefile.

.PHONY: check tapes test test-kernels shipped-programs test-runtimes soak test-fleet test-gpu test-programs lint bench bench-explain

W := $(BUILD)/workloads
# No frame pointers, as in distributions' builds; no tail calls, so that the expected frames exist.
WORKLOAD_FLAGS := -D_GNU_SOURCE -O2 -g -fomit-frame-pointer -fno-optimize-sibling-calls -fno-ipa-icf
BESIDE := -L$(W) '-Wl,-rpath,$$ORIGIN'
SCENARIOS := limits refusals endings calls faults holders
WORKLOADS := $(addprefix $(W)/,$(SCENARIOS) $(SCENARIOS:%=%32) leak32 split misreport use_after_unmap mangled last_words keeps \
	pressure growth gpu card train.py played/libnvidia-ml.so.1 load lifecycle split_debug hostile stalling_fs DyingJvm.class Limits.class \
	healthy_brk healthy_probe healthy_gc healthy_asan healthy_tsan mono_leak.exe healthy_mono.exe HealthyJvm.class \
	big_list.py failures.py healthy_arena.py damage_elf.py)

$(W):
	@mkdir -p $@

$(W)/%: tests/workloads/%.c tests/workloads/scenario.h | $(W)
	@$(CC) $(WORKLOAD_FLAGS) $< -o $@ -pthread $(EXTRA)
$(W)/%32: tests/workloads/%.c tests/workloads/scenario.h | $(W)
	@$(CC) -m32 $(WORKLOAD_FLAGS) -Wno-overflow $< -o $@ -pthread
$(W)/%: tests/workloads/%.cpp | $(W)
	@$(CXX) $(WORKLOAD_FLAGS) $< -o $@ $(EXTRA)
$(W)/libdrv%.so: tests/workloads/driver.c | $(W)
	@$(CC) -m$* $(WORKLOAD_FLAGS) -shared -fPIC $< -o $@
$(W)/libvendor.so: tests/workloads/vendor.c | $(W)
	@$(CC) -O2 -s -fno-toplevel-reorder -shared -fPIC $< -o $@
$(W)/played/libcuda.so.1: tests/workloads/played/cuda.c tests/workloads/played/cuda.h
$(W)/played/libnvidia-ml.so.1: tests/workloads/played/nvml.c
$(W)/played/libcuda.so.1 $(W)/played/libnvidia-ml.so.1:
	@mkdir -p $(@D)
	@$(CC) $(WORKLOAD_FLAGS) -s -shared -fPIC $(filter %.c,$^) -o $@
$(W)/%.exe: tests/workloads/%.cs | $(W)
	@mcs -debug $< -out:$@
$(W)/%.class: tests/workloads/%.java | $(W)
	@javac -XDignore.symbol.file -d $(W) $<
$(W)/Limits.class: tests/workloads/runtime_limits/Limits.java | $(W)
	@javac -d $(W) $<
$(W)/%.py: tests/workloads/%.py | $(W)
	@cp $< $@
$(W)/%.py: tests/workloads/python/%.py | $(W)
	@cp $< $@

# Stripped copies of one program, whose names are elsewhere.
$(W)/split_debug: $(W)/endings $(W)/faults
	@rm -rf $@ && mkdir -p $@/.debug
	@objcopy --only-keep-debug $< $@/.debug/linked.debug
	@objcopy --only-keep-debug $(W)/faults $@/mismatched.debug
	@objcopy --strip-all --add-gnu-debuglink=$@/.debug/linked.debug $< $@/linked
	@objcopy --strip-all --add-gnu-debuglink=$@/mismatched.debug $< $@/mismatched
	@objcopy --strip-all $< $@/by_id
	@install -D $@/.debug/linked.debug $@/root/.build-id/$$(readelf -n $< | sed -n 's|.*Build ID: \(..\)|\1/|p').debug

$(W)/load $(W)/lifecycle $(W)/keeps: tests/workloads/cue.h
$(W)/leak32: $(W)/libdrv32.so
$(W)/leak32: EXTRA := -m32 $(BESIDE) -ldrv32
$(W)/use_after_unmap: $(W)/libvendor.so
$(W)/use_after_unmap: EXTRA := $(BESIDE) -lvendor
$(W)/card $(W)/train.py: $(W)/played/libcuda.so.1
$(W)/card: private EXTRA := -L$(W)/played '-Wl,-rpath,$$ORIGIN/played' -l:libcuda.so.1
$(W)/last_words: EXTRA := -fstack-protector-strong -D_FORTIFY_SOURCE=2
$(W)/healthy_gc: EXTRA := -lgc
$(W)/healthy_asan: EXTRA := -fsanitize=address
$(W)/healthy_tsan: tests/workloads/healthy_asan.c | $(W)
	@$(CC) $(WORKLOAD_FLAGS) $< -o $@ -fsanitize=thread
$(W)/mono_leak.exe: $(W)/libdrv64.so

# Unit tests link against the whole program but for main, built again with sanitizers.
SANITIZE := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
SANITIZED_OBJECTS := $(USER_SOURCES:%.c=$(BUILD)/sanitized/%.o)
UNIT_SOURCES := $(sort $(wildcard tests/unit/*.c))
UNIT_TESTS := $(UNIT_SOURCES:tests/%.c=$(BUILD)/%)

$(BUILD)/sanitized/user/probes/probes.o: $(SKELETON)

$(BUILD)/sanitized/%.o: %.c | tools
	@mkdir -p $(@D)
	@$(CC) $(USER_FLAGS) $(SANITIZE) -MMD -MP -c $< -o $@

$(BUILD)/sanitized/memtrace.a: $(filter-out %/main.o,$(SANITIZED_OBJECTS))
	@rm -f $@
	@$(AR) qcs $@ $^

$(BUILD)/sanitized/memtrace: $(SANITIZED_OBJECTS)
	@$(CC) $(SANITIZE) $^ $(LIBS) -o $@

$(UNIT_TESTS): $(BUILD)/unit/%: $(BUILD)/sanitized/tests/unit/%.o $(BUILD)/sanitized/memtrace.a
	@mkdir -p $(@D)
	@$(CC) $(SANITIZE) $^ $(LIBS) -lcmocka -pthread -o $@

# The recorder and the player are memtrace with the functions that tests/replay wraps swapped by the linker.
REPLAY := $(BUILD)/replay
wrapped = $$(nm $(1) | sed -n 's/.* T __wrap_/-Wl,--wrap=/p')

$(REPLAY)/types.bpf.o: tests/replay/types.bpf.c | tools
	@mkdir -p $(@D)
	@$(CLANG) $(BPF_FLAGS) -MMD -MP -c $< -o $@

$(REPLAY)/%.o: tests/replay/%.c | tools $(REPLAY)/types.bpf.o
	@$(CC) $(USER_FLAGS) -O1 -g '-DWIRE_TYPES="$(abspath $(REPLAY))/types.bpf.o"' -MMD -MP -c $< -o $@

$(REPLAY)/recorder: $(REPLAY)/recorder.o $(REPLAY)/wire_json.o $(USER_OBJECTS)
	@$(CC) $^ $(call wrapped,$<) $(LIBS) -o $@

$(REPLAY)/player: $(addprefix $(REPLAY)/,tape.o player.o wire_json.o) $(BUILD)/sanitized/memtrace.a
	@$(CC) $(SANITIZE) $^ $(call wrapped,$<) $(LIBS) -o $@

# Only what reads untrusted input is built a third time, with clang's coverage.
FUZZ_FLAGS := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all
FUZZ_SOURCES := $(filter $(addprefix user/,base/% klog/% host/% incident/% report/% output/json/% model/event/% \
	model/finding/% symbols/% worker/rooted.c probes/nvidia_calls.c engine/explain.c cli/options.c cli/dispatch.c words/% \
	diagnose/crash/instruction.c diagnose/runtime/% diagnose/logged/% diagnose/pressure/%),$(USER_SOURCES))
FUZZ_OBJECTS := $(sort $(FUZZ_SOURCES:%.c=$(BUILD)/fuzz/%.o))
FUZZERS := $(addprefix $(BUILD)/fuzz/,explain parsers report runtimes)

$(BUILD)/fuzz/%.o: %.c | tools
	@mkdir -p $(@D)
	@$(CLANG) $(USER_FLAGS) $(FUZZ_FLAGS) -fsanitize=fuzzer-no-link -MMD -MP -c $< -o $@

$(FUZZERS): $(BUILD)/fuzz/%: $(BUILD)/fuzz/tests/fuzz/%.o $(FUZZ_OBJECTS) $(BUILD)/sanitized/memtrace.a
	@$(CLANG) $(FUZZ_FLAGS) -fsanitize=fuzzer $^ $(LIBS) -o $@

test-programs: all $(REPLAY)/player $(REPLAY)/recorder $(FUZZERS) $(UNIT_TESTS) $(WORKLOADS) $(BUILD)/sanitized/memtrace

check:
	@$(MAKE) $(JOBS) $(UNIT_TESTS) $(REPLAY)/player
	@BUILD=$(BUILD) tests/run unit replay

tapes:
	@scripts/deps build demo test
	@$(MAKE) $(JOBS) $(REPLAY)/recorder $(REPLAY)/player $(WORKLOADS)
	@BUILD=$(BUILD) tests/replay/record $(NAMES)

shipped-programs:
	@scripts/deps build demo test deb cross shipped
	@$(MAKE) $(JOBS) all static $(addprefix $(W)/,portable pressure growth)
	@$(MAKE) --no-print-directory static-arm64

test: $(if $(filter shipped,$(or $(SUITES),shipped)),shipped-programs)
	@scripts/deps build demo test
	@$(MAKE) $(JOBS) test-programs
	@BUILD=$(BUILD) tests/run $(SUITES)

test-kernels:
	@ALL_FILES=1 $(MAKE) --no-print-directory test SUITES="6.1 5.10 newest 6.12 driver"

test-runtimes:
	@scripts/deps build demo test
	@$(MAKE) $(JOBS) all $(WORKLOADS)
	@BUILD=$(BUILD) ALL_VERSIONS=1 tests/run languages

soak:
	@scripts/deps build demo test
	@$(MAKE) $(JOBS) all $(addprefix $(W)/,calls endings endings32 leak32 lifecycle load pressure Limits.class)
	@BUILD=$(BUILD) tests/run soak

test-fleet: shipped-programs
	@scripts/deps fleet
	@BUILD=$(BUILD) tests/run fleet

test-gpu: all
	@BUILD=$(BUILD) tests/run gpu

$(BUILD)/bench/%: tests/bench/%.c tests/workloads/scenario.h
	@mkdir -p $(@D)
	@$(CC) $(WORKLOAD_FLAGS) $< -o $@ -pthread -Wl,--as-needed -lbpf
$(BUILD)/bench/%.class: tests/bench/%.java
	@javac -d $(@D) $<
$(BUILD)/bench/%: tests/bench/%.go
	@go build -o $@ $<

bench:
	@scripts/deps build demo test bench
	@$(MAKE) $(JOBS) all $(addprefix $(BUILD)/bench/,work scale empty_hook Job.class Leak.class job) \
		$(addprefix $(W)/,healthy_gc keeps failures.py)
	@scripts/as-root "loading eBPF probes" env PATH="$$PATH" ROUNDS=$(ROUNDS) tests/bench/run $(BUILD) $(PARTS)

bench-explain: all
	@tests/bench/explain $(BUILD)

lint: $(SKELETON)
	@USER_FLAGS="$(USER_FLAGS)" BPF_FLAGS="$(BPF_FLAGS)" scripts/lint

-include $(SANITIZED_OBJECTS:.o=.d) $(FUZZ_OBJECTS:.o=.d) $(wildcard $(BUILD)/fuzz/tests/fuzz/*.d $(REPLAY)/*.d) \
	$(UNIT_SOURCES:%.c=$(BUILD)/sanitized/%.d)
