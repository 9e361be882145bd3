PREFIX ?= /usr/local
CARGO ?= cargo
CARGO_TARGET_DIR ?= target
CFLAGS ?= -O2
export CARGO_TARGET_DIR

EXECUTABLES := $(basename $(notdir $(wildcard bin/*.rs)))
RELEASE := $(CARGO_TARGET_DIR)/release
INCLUDE := $(RELEASE)/inc
VERSION := $(shell sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)
BARE_PAIR := $(CARGO_TARGET_DIR)/bare-pair

.PHONY: build headers demo test simulate bench bare-pair install interop

build:
	$(CARGO) build --release --locked -p pairmq -p pairmq-libmqm -p pairmq-libmqmcb

headers:
	rm -rf "$(INCLUDE)"
	$(CARGO) run --release --locked -p pairmq-headers --example write_headers "$(INCLUDE)"

demo: build
	@"$(RELEASE)/pairmq" demo

test:
	$(CARGO) test --workspace --locked

# SEEDS is a count or a range such as 500..600. `make simulate SEED=7` replays one with its trace.
simulate:
	SEEDS="$(SEEDS)" SEED="$(SEED)" $(CARGO) test --release --locked -p pairmq-simulator --test seeds -- --nocapture every_seed

# `make bench SECTIONS="call memory"` runs only some of: stall deep call memory durable.
bench: bare-pair
	BARE_PAIR="$(BARE_PAIR)" $(CARGO) bench --locked --bench speed -- $(SECTIONS)

bare-pair:
	mkdir -p "$(CARGO_TARGET_DIR)"
	$(CC) $(CFLAGS) -Wall -Wextra -pthread -o "$(BARE_PAIR)" bench/bare_pair.c

# Each file is renamed into place, so a running process keeps its old one and none is seen in part.
install: build headers
	mkdir -p "$(DESTDIR)$(PREFIX)/bin"
	@set -e; bin="$(DESTDIR)$(PREFIX)/bin"; \
	for name in $(EXECUTABLES); do install -m 755 "$(RELEASE)/$$name" "$$bin/.$$name.new"; done; \
	for name in $(EXECUTABLES); do mv -f "$$bin/.$$name.new" "$$bin/$$name"; done; \
	echo "Installed in $$bin: $(EXECUTABLES)"
	mkdir -p "$(DESTDIR)$(PREFIX)/inc/cobcpy64" "$(DESTDIR)$(PREFIX)/lib64/pkgconfig"
	set -e; lib="$(DESTDIR)$(PREFIX)/lib64"; \
	for name in libmqm_r.so libmqmcb.so; do \
		install -m 755 "$(RELEASE)/$$name" "$$lib/.$$name.new"; mv -f "$$lib/.$$name.new" "$$lib/$$name"; \
	done; \
	for name in libmqm.so libmqic.so libmqic_r.so; do ln -sf libmqm_r.so "$$lib/$$name"; done
	install -m 644 "$(INCLUDE)"/*.h "$(DESTDIR)$(PREFIX)/inc"
	install -m 644 "$(INCLUDE)"/cobcpy64/*.cpy "$(DESTDIR)$(PREFIX)/inc/cobcpy64"
	printf 'prefix=%s\nversion=%s\n' "$(PREFIX)" "$(VERSION)" | cat - lib/headers/pairmq.pc.in >"$(RELEASE)/pairmq.pc"
	install -m 644 "$(RELEASE)/pairmq.pc" "$(DESTDIR)$(PREFIX)/lib64/pkgconfig"

# Installs the last commit, not the working tree, as an outside user would get it.
interop:
	set -e; root=$$(mktemp -d); trap 'rm -rf "$$root"' EXIT; trap 'exit 1' HUP INT TERM; \
	$(CARGO) install --git "file://$$(pwd)" --locked --root "$$root"; \
	PATH="$$root/bin:$$PATH" interop/commands.sh
