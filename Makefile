# make          builds build/memtrace, and installs nothing
# make deps     installs what building and testing need
# make demo     installs what is missing, builds, and explains a real 32-bit leak
# make install  with PREFIX and DESTDIR; make deb and make static leave packages in build/
# make check    runs the unit tests and the replays, in seconds and without root; make tapes records new ones
# make test     installs what is missing, builds, and runs every test
# make test-gpu traces a small CUDA program, on a machine with a GPU; FAULTS=1 also provokes Xids
# make test-kernels  every end-to-end test on every guest kernel, where make test shares them out
# make test-fleet  Prometheus, Podman and Kubernetes, each in a guest
# make soak     the long forms of the load tests, and half an hour of churn in a guest
# make lint     runs the linters, and checks what each folder includes
# make bench    measures the overhead; bench-explain, how fast logs are read

BUILD ?= build
CLANG ?= clang
BPFTOOL ?= $(shell scripts/find-bpftool)
CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config

WARNINGS := -Wall -Wextra -Werror -Wno-unused-parameter
# A record and its event embed one struct of figures without a name. gcc ignores the second flag.
DIALECT := -fms-extensions -Wno-microsoft-anon-tag
PACKAGES := libbpf libdw libelf json-c libseccomp ncursesw zlib
USER_FLAGS := -std=gnu17 $(DIALECT) -D_GNU_SOURCE -I. -isystem $(BUILD) $(WARNINGS) -Wshadow -Wformat=2 -Wmissing-prototypes
HARDENING := -fstack-protector-strong -fPIE
BPF_ARCH := $(if $(filter aarch64%,$(shell $(CC) -dumpmachine 2>/dev/null)),arm64,x86)
# v3 instructions would do on 5.10, but its verifier loses track of their 32-bit bounds.
BPF_FLAGS := -target bpf -mcpu=v2 -D__TARGET_ARCH_$(BPF_ARCH) -O2 -g -fno-stack-protector $(DIALECT) -I. $(WARNINGS)
OTHER_LIBS := -liberty -lm
LIBS = $(shell $(PKG_CONFIG) --libs $(PACKAGES)) -lZydis $(OTHER_LIBS)

BPF_SOURCES := $(sort $(shell find bpf -name '*.bpf.c'))
USER_SOURCES := $(sort $(shell find user -name '*.c'))
BPF_OBJECTS := $(BPF_SOURCES:%.c=$(BUILD)/%.o)
USER_OBJECTS := $(USER_SOURCES:%.c=$(BUILD)/%.o)
SKELETON := $(BUILD)/probes.skel.h
JOBS := -j$(shell nproc) --no-print-directory

.PHONY: all deps demo clean tools
.DELETE_ON_ERROR:

all: $(BUILD)/memtrace

tools:
	@scripts/deps --check build

$(BUILD)/bpf/%.o: bpf/%.c | tools
	@mkdir -p $(@D)
	@echo "  BPF   $<"
	@$(CLANG) $(BPF_FLAGS) -MMD -MP -c $< -o $@

# clang-tidy cannot see that libbpf frees a skeleton.
$(SKELETON): $(BPF_OBJECTS)
	@echo "  SKEL  $@"
	@$(BPFTOOL) gen object $(BUILD)/probes.bpf.o $^
	@{ echo '// NOLINTBEGIN' && $(BPFTOOL) gen skeleton $(BUILD)/probes.bpf.o name probes_bpf && echo '// NOLINTEND'; } >$@

$(BUILD)/user/probes/probes.o: $(SKELETON)
$(addsuffix /user/report/html.o,$(BUILD) $(BUILD)/sanitized $(BUILD)/fuzz): user/report/style.css

$(BUILD)/user/%.o: user/%.c | tools
	@mkdir -p $(@D)
	@echo "  CC    $<"
	@$(CC) $(USER_FLAGS) $(HARDENING) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c $< -o $@

$(BUILD)/memtrace: $(USER_OBJECTS)
	@echo "  LINK  $@"
	@$(CC) $(CFLAGS) -pie -Wl,-z,relro,-z,now $(LDFLAGS) $^ $(LIBS) -o $@

deps:
	@scripts/deps build demo test lint

demo:
	@scripts/deps build demo
	@$(MAKE) $(JOBS) all $(BUILD)/workloads/leak32 $(BUILD)/workloads/keeps
	@scripts/demo $(BUILD)

clean:
	rm -rf $(BUILD)

include packaging/packaging.mk tests/tests.mk
-include $(BPF_OBJECTS:.o=.d) $(USER_OBJECTS:.o=.d)
