# A package's version must start with a digit and hold no hyphen, also where there is no tag or no git.
TAGGED = $(shell git describe --tags --match 'v[0-9]*' 2>/dev/null | sed 's/^v//; s/-rc/~rc/; s/-/+/; s/-/./g')
UNTAGGED = 0.0.$(shell git rev-list --count HEAD 2>/dev/null || echo 0)$(shell git log -1 --format=+g%h 2>/dev/null)
ifndef VERSION
VERSION := $(or $(TAGGED),$(UNTAGGED))
endif
PREFIX ?= /usr/local
# Not every shell expands PREFIX=~/.local.
override PREFIX := $(patsubst ~/%,$(HOME)/%,$(PREFIX))
PLATFORMS ?= linux_amd64 linux_arm64 windows_amd64 darwin_amd64 darwin_arm64
FUZZ ?= Fuzz
FUZZTIME ?= 1m
NFPM ?= go run github.com/goreleaser/nfpm/v2/cmd/nfpm@v2.48.0
GO_BUILD = CGO_ENABLED=0 go build -trimpath -buildvcs=false -ldflags '-s -w -X brine/internal/version.Brine=$(VERSION)'
# Tests, the binary that they build and the linters all use these, so each package is compiled once.
# SQLite is translated C whose memory the race detector cannot see: instrumenting it only costs time. Exempt nothing else:
# the linker may pick such a package's copy of sync's generic code, and races that are none get reported.
CHECKED = CGO_ENABLED=1 GOFLAGS="$(shell go env GOFLAGS) -race -gcflags=all=-dwarf=false \
	'-gcflags=modernc.org/sqlite/lib=-dwarf=false -race=false -d=checkptr=0'"
SALT_NAMES := salt salt-call salt-key salt-run salt-master salt-minion

.PHONY: build test lint docs demo bench fuzz chaos capture install uninstall dist clean

build:
	$(GO_BUILD) -o bin/brine ./cmd/brine
	@for name in $(SALT_NAMES); do ln -sf brine bin/$$name; done

# The end-to-end tests mostly wait, so they start first, and more run at once than there are cores. Vetting is left to lint.
test:
	$(CHECKED) go test -vet=off -p 3 -parallel 8 ./e2e ./...

lint:
	$(CHECKED) go vet ./...
	$(CHECKED) golangci-lint run
	go run ./e2e/portable windows_amd64 darwin_arm64

# Rewrites the generated pages.
docs:
	go test ./cmd/brine ./cmd/saltcli ./agent/modules ./agent/state ./internal/config ./tui -run Reference -update

demo: build
	bin/brine demo

bench: build
	go run ./e2e/bench $(BENCH)

fuzz:
	grep -rEo --include='*_test.go' '^func Fuzz[A-Za-z]+' * | grep -E '$(FUZZ)' | sort | while IFS=' :' read -r file _ target; do \
		go test ./$${file%/*} -run '^$$' -fuzz "^$$target\$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 200x || exit; done

chaos: build
	go run ./e2e/chaos $(CHAOS)

capture: build
	go run ./e2e/capture bin/brine docs/console.svg

# It builds only if something has changed, so that "make && sudo make install" needs no Go in root's PATH.
install:
	@[ -x bin/brine ] && [ -z "$$(find * -type f -newer bin/brine ! -path 'dist/*')" ] || $(MAKE) build
	umask 022 && mkdir -p "$(DESTDIR)$(PREFIX)/bin" "$(DESTDIR)$(PREFIX)/lib/systemd/system"
	install -m 755 bin/brine "$(DESTDIR)$(PREFIX)/bin/brine"
	packaging/share.sh bin/brine "$(DESTDIR)$(PREFIX)/share"
	for unit in packaging/systemd/*; do to="$(DESTDIR)$(PREFIX)/lib/systemd/system/$${unit##*/}"; \
		sed 's|/usr/bin/brine|"$(PREFIX)/bin/brine"|' $$unit > "$$to" && chmod 644 "$$to" || exit; done

uninstall:
	[ -n "$(DESTDIR)" ] || [ ! -x "$(PREFIX)/bin/brine" ] || for dir in "$(PREFIX)/bin" /usr/local/bin /usr/bin; do \
		"$(PREFIX)/bin/brine" takeover --undo --dir "$$dir" || exit; done
	cd "$(DESTDIR)$(PREFIX)" && rm -rf bin/brine lib/systemd/system/brine-*.service share/doc/brine share/man/man1/brine*.1.gz \
		share/bash-completion/completions/brine share/zsh/site-functions/_brine share/fish/vendor_completions.d/brine.fish

dist: build
	rm -rf dist
	packaging/share.sh bin/brine dist/share
	for platform in $(PLATFORMS); do \
		os=$${platform%_*}; suffix=$$([ $$os != windows ] || echo .exe); \
		GOOS=$$os GOARCH=$${platform#*_} $(GO_BUILD) -o dist/brine_$(VERSION)_$$platform$$suffix ./cmd/brine || exit; done
	for arch in $(patsubst linux_%,%,$(filter linux_%,$(PLATFORMS))); do for format in deb rpm; do \
		VERSION=$(VERSION) ARCH=$$arch $(NFPM) package --config packaging/nfpm.yaml --packager $$format --target dist/ || exit; done; done
	cd dist && sha256sum brine* > SHA256SUMS

clean:
	rm -rf bin dist
