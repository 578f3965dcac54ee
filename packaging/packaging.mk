# Installing and packaging. Included by the Makefile.

.PHONY: install deb static static-arm64

PREFIX ?= /usr/local
SYSCONFDIR ?= /etc
UNITDIR ?= $(PREFIX)/lib/systemd/system
SHARE := $(DESTDIR)$(PREFIX)/share

install: $(BUILD)/memtrace
	install -D $< $(DESTDIR)$(PREFIX)/bin/memtrace
	install -D -m 644 packaging/memtrace.8 $(SHARE)/man/man8/memtrace.8
	install -D -m 644 packaging/completion.bash $(SHARE)/bash-completion/completions/memtrace
	install -D -m 644 -t $(SHARE)/memtrace packaging/alerts.yml packaging/dashboard.json
	sed 's|/usr/bin/memtrace|$(PREFIX)/bin/memtrace|; s|/etc/default/|$(SYSCONFDIR)/default/|' packaging/memtrace.service | \
		install -D -m 644 /dev/stdin $(DESTDIR)$(UNITDIR)/memtrace.service
	install -D -m 644 packaging/memtrace.sysusers $(DESTDIR)$(PREFIX)/lib/sysusers.d/memtrace.conf
	test -n "$(DESTDIR)" || test "$$(id -u)" -ne 0 || ! command -v systemd-sysusers || \
		systemd-sysusers $(abspath packaging/memtrace.sysusers)
	test -e $(DESTDIR)$(SYSCONFDIR)/default/memtrace || \
		install -D -m 644 packaging/memtrace.default $(DESTDIR)$(SYSCONFDIR)/default/memtrace

deb:
	@scripts/deps build deb
	@scripts/build-deb $(BUILD)

static: $(BUILD)/memtrace-static

# Debian has no static archive of Zydis, so its source package is compiled along with one of its users.
$(BUILD)/static-decoder.o: user/diagnose/crash/instruction.c user/diagnose/crash/instruction.h | tools
	@scripts/deps static
	@echo "  CC    $< and Zydis"
	@zydis=$$(scripts/debian-package bookworm main source zydis) && \
		zycore=$$(scripts/debian-package bookworm main amd64 libzycore-dev)/usr && \
		$(CC) $(CFLAGS) -I. -I$$zydis/include -I$$zydis/src -I$$zycore/include -DZYDIS_STATIC_BUILD -DZYCORE_STATIC_BUILD \
			-r -nostdlib $< $$zydis/src/Decoder*.c $(addprefix $$zydis/src/,Register.c SharedData.c Utils.c) -o $@

$(BUILD)/memtrace-static: $(filter-out %/instruction.o,$(USER_OBJECTS)) $(BUILD)/static-decoder.o
	@echo "  LINK  $@"
	@$(CC) $(CFLAGS) -static $(LDFLAGS) $^ $(shell $(PKG_CONFIG) --static --libs $(PACKAGES)) $(OTHER_LIBS) -o $@

# With Debian's arm64 libraries unpacked into a cache, since its cross gcc cannot be installed beside gcc -m32.
static-arm64:
	@scripts/deps build cross
	@compiler=$$(scripts/arm64-compiler) && $(MAKE) $(JOBS) BUILD=$(BUILD)/arm64 CC="$$compiler" static
