PREFIX ?= /usr/local
CARGO ?= cargo
CARGO_TARGET_DIR ?= target
CFLAGS ?= -O2
# Cargo's profile. `make install PROFILE=test` installs what `make test` builds.
PROFILE = release
export CARGO_TARGET_DIR
# These are for our own C. Cargo would build its dependencies' again with them.
unexport CFLAGS

EXECUTABLES := $(basename $(notdir $(wildcard bin/*.rs)))
BUILT := $(CARGO_TARGET_DIR)/$(if $(filter dev test,$(PROFILE)),debug,$(PROFILE))
INCLUDE := $(BUILT)/inc
VERSION := $(shell sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)
BARE_PAIR := $(CARGO_TARGET_DIR)/bare-pair
STAGE := $(BUILT)/stage
OUTPUT = $(CARGO_TARGET_DIR)/packages

.PHONY: build headers demo test simulate soak bench bare-pair c-calls install package interop

# With any other packages than the tests', the dependencies would differ and be built again.
PACKAGES := $(if $(filter test,$(PROFILE)),--workspace --tests,\
	-p pairmq -p pairmq-libmqm -p pairmq-libmqmcb -p pairmq-headers)

build:
	$(CARGO) build --profile $(PROFILE) --locked --lib --bins --example write_headers $(PACKAGES)

headers: build
	rm -rf "$(INCLUDE)"
	"$(BUILT)/examples/write_headers" "$(INCLUDE)"

demo: build
	@"$(BUILT)/pairmq" demo

# The MQI's tests run a second time, with their applications connected over TCP, which has no lifeline.
test:
	$(CARGO) test --workspace --locked
	PAIRMQ_TEST_BINDING=client $(CARGO) test --workspace --locked --test queues --test callbacks
	PAIRMQ_TEST_BINDING=client $(CARGO) test --workspace --locked --test nonstop -- signals:: --skip lifeline

# SEEDS is a count or a range such as 500..600. `make simulate SEED=7` replays one with its trace.
simulate:
	SEEDS="$(SEEDS)" SEED="$(SEED)" $(CARGO) test --release --locked -p pairmq-simulator --test seeds -- --nocapture every_seed

KILLS = 10000
MESSAGES = 1000000
soak:
	PAIRMQ_KILLS=$(KILLS) PAIRMQ_MESSAGES=$(MESSAGES) $(CARGO) test --profile $(PROFILE) --locked --test soak -- --nocapture

# `make bench SECTIONS="rates idle" PEERS="valkey nats"` runs only some of those that bench/main.rs lists.
bench: bare-pair c-calls
	BARE_PAIR="$(BARE_PAIR)" C_CALLS="$(BUILT)/c_calls" LOAD="$(BUILT)/load" PEERS="$(PEERS)" \
		$(CARGO) bench --profile $(PROFILE) --locked --bench speed -- $(SECTIONS)

bare-pair:
	mkdir -p "$(CARGO_TARGET_DIR)"
	$(CC) $(CFLAGS) -Wall -Wextra -pthread -o "$(BARE_PAIR)" bench/bare_pair.c

c-calls: headers
	set -e; for name in c_calls load; do \
		$(CC) $(CFLAGS) -Wall -Wextra -pthread -I"$(INCLUDE)" -o "$(BUILT)/$$name" bench/$$name.c \
			-L"$(BUILT)" -Wl,-rpath,'$$ORIGIN',--disable-new-dtags -lmqm_r; \
	done

# Each file is renamed into place, so a running process keeps its old one and none is seen in part.
install: build headers
	mkdir -p "$(DESTDIR)$(PREFIX)/bin"
	@set -e; bin="$(DESTDIR)$(PREFIX)/bin"; \
	for name in $(EXECUTABLES); do install -m 755 "$(BUILT)/$$name" "$$bin/.$$name.new"; done; \
	for name in $(EXECUTABLES); do mv -f "$$bin/.$$name.new" "$$bin/$$name"; done; \
	echo "Installed in $$bin: $(EXECUTABLES)"
	mkdir -p "$(DESTDIR)$(PREFIX)/inc/cobcpy64" "$(DESTDIR)$(PREFIX)/lib64/pkgconfig"
	set -e; lib="$(DESTDIR)$(PREFIX)/lib64"; \
	for name in libmqm_r.so libmqmcb.so; do \
		install -m 755 "$(BUILT)/$$name" "$$lib/.$$name.new"; mv -f "$$lib/.$$name.new" "$$lib/$$name"; \
	done; \
	for name in libmqm.so libmqic.so libmqic_r.so; do ln -sf libmqm_r.so "$$lib/$$name"; done
	install -m 644 "$(INCLUDE)"/*.h "$(DESTDIR)$(PREFIX)/inc"
	install -m 644 "$(INCLUDE)"/cobcpy64/*.cpy "$(DESTDIR)$(PREFIX)/inc/cobcpy64"
	printf 'prefix=%s\nversion=%s\n' "$(PREFIX)" "$(VERSION)" | cat - lib/headers/pairmq.pc.in >"$(BUILT)/pairmq.pc"
	install -m 644 "$(BUILT)/pairmq.pc" "$(DESTDIR)$(PREFIX)/lib64/pkgconfig"
	umask 022 && "$(BUILT)/pairmq" manuals "$(DESTDIR)$(PREFIX)/share"

# Debug executables are too large to be worth compressing.
package:
	rm -rf "$(STAGE)"
	$(MAKE) install DESTDIR="$(STAGE)" PREFIX=/usr/lib/pairmq
	packaging/build.sh "$(STAGE)" "$(OUTPUT)" $(VERSION) $(if $(filter dev test,$(PROFILE)),none,gzip)

# `make interop TESTS="node and killed"` runs only the tests that match.
interop:
	MAKE="$(MAKE)" CARGO="$(CARGO)" interop/run.sh "$(TESTS)"
