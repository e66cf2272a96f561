VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
SALT_NAMES := salt salt-call salt-key salt-run salt-master salt-minion

.PHONY: build test lint demo bench chaos capture clean

build:
	CGO_ENABLED=0 go build -trimpath -ldflags '-s -w -X brine/internal/version.Brine=$(VERSION)' -o bin/brine ./cmd/brine
	@for name in $(SALT_NAMES); do ln -sf brine bin/$$name; done

# The end-to-end tests mostly wait, so more run at once than there are cores. Vetting is left to lint.
test:
	CGO_ENABLED=1 go test -race -vet=off -parallel 6 ./...

# -race lets both reuse what the tests compiled.
lint:
	CGO_ENABLED=1 go vet -race ./...
	CGO_ENABLED=1 GOFLAGS="$(shell go env GOFLAGS) -race" golangci-lint run

demo: build
	bin/brine demo

bench: build
	go run ./e2e/bench $(BENCH)

chaos: build
	go run ./e2e/chaos $(CHAOS)

capture: build
	go run ./e2e/capture bin/brine docs/console.svg

clean:
	rm -rf bin
