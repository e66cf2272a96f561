# A package's version must start with a digit and hold no hyphen, also where there is no tag or no git.
TAGGED = $(shell git describe --tags --match 'v[0-9]*' 2>/dev/null | sed 's/^v//; s/-rc/~rc/; s/-/+/; s/-/./g')
UNTAGGED = 0.0.$(shell git rev-list --count HEAD 2>/dev/null || echo 0)$(shell git log -1 --format=+g%h 2>/dev/null)
ifndef VERSION
VERSION := $(or $(TAGGED),$(UNTAGGED))
endif
PREFIX ?= /usr/local
PLATFORMS ?= linux_amd64 linux_arm64 windows_amd64 darwin_amd64 darwin_arm64
FUZZ ?= Fuzz
FUZZTIME ?= 1m
NFPM ?= go run github.com/goreleaser/nfpm/v2/cmd/nfpm@v2.48.0
GO_BUILD = CGO_ENABLED=0 go build -trimpath -buildvcs=false -ldflags '-s -w -X brine/internal/version.Brine=$(VERSION)'
SALT_NAMES := salt salt-call salt-key salt-run salt-master salt-minion

.PHONY: build test lint docs demo bench fuzz chaos capture share install uninstall dist clean

build:
	$(GO_BUILD) -o bin/brine ./cmd/brine
	@for name in $(SALT_NAMES); do ln -sf brine bin/$$name; done

# The end-to-end tests mostly wait, so more run at once than there are cores. Vetting is left to lint.
test:
	CGO_ENABLED=1 go test -race -vet=off -parallel 6 ./...

# -race lets both reuse what the tests compiled.
lint:
	CGO_ENABLED=1 go vet -race ./...
	CGO_ENABLED=1 GOFLAGS="$(shell go env GOFLAGS) -race" golangci-lint run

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

# What is installed besides the program and its units.
share: build
	rm -rf dist/share
	mkdir -p $(addprefix dist/share/,man/man1 bash-completion/completions zsh/site-functions fish/vendor_completions.d doc/brine)
	bin/brine man-pages dist/share/man/man1
	gzip -9n dist/share/man/man1/*.1
	bin/brine completion bash brine > dist/share/bash-completion/completions/brine
	bin/brine completion zsh brine > dist/share/zsh/site-functions/_brine
	bin/brine completion fish brine > dist/share/fish/vendor_completions.d/brine.fish
	cp -R README.md docs dist/share/doc/brine
	cp packaging/prometheus/alerts.yaml dist/share/doc/brine
	chmod -R u=rwX,go=rX dist/share

install: share
	install -d "$(DESTDIR)$(PREFIX)/bin" "$(DESTDIR)$(PREFIX)/lib/systemd/system"
	install -m 755 bin/brine "$(DESTDIR)$(PREFIX)/bin/brine"
	find dist/share -type f | while read -r file; do \
		to="$(DESTDIR)$(PREFIX)/$${file#dist/}"; (umask 022; mkdir -p "$${to%/*}") && install -m 644 "$$file" "$$to" || exit; done
	for unit in packaging/systemd/*; do to="$(DESTDIR)$(PREFIX)/lib/systemd/system/$${unit##*/}"; \
		sed 's|/usr/bin/brine|"$(PREFIX)/bin/brine"|' $$unit > "$$to" && chmod 644 "$$to" || exit; done

uninstall:
	cd "$(DESTDIR)$(PREFIX)" && rm -rf bin/brine lib/systemd/system/brine-*.service share/doc/brine share/man/man1/brine*.1.gz \
		share/bash-completion/completions/brine share/zsh/site-functions/_brine share/fish/vendor_completions.d/brine.fish

dist: share
	rm -f dist/brine* dist/SHA256SUMS
	for platform in $(PLATFORMS); do \
		os=$${platform%_*}; suffix=$$([ $$os != windows ] || echo .exe); \
		GOOS=$$os GOARCH=$${platform#*_} $(GO_BUILD) -o dist/brine_$(VERSION)_$$platform$$suffix ./cmd/brine || exit; done
	for arch in $(patsubst linux_%,%,$(filter linux_%,$(PLATFORMS))); do for format in deb rpm; do \
		VERSION=$(VERSION) ARCH=$$arch $(NFPM) package --config packaging/nfpm.yaml --packager $$format --target dist/ || exit; done; done
	cd dist && sha256sum brine* > SHA256SUMS

clean:
	rm -rf bin dist
