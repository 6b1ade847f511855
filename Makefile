# Google's clients must never look for a metadata server from a build or a test.
export GCE_METADATA_HOST := 127.0.0.1:1
export CGO_ENABLED := 0

GOLANGCI_LINT ?= golangci-lint

.PHONY: build demo test race lint sql chaos fuzz bench dist

build:
	go build -o bin/mullion ./cmd/mullion

demo: build
	bin/mullion demo

# Most tests of streams wait on the clock, so more run at once than a small machine has cores. The lint target runs go vet.
test:
	go test -timeout 20m -parallel 4 -vet=off ./...

lint:
	go vet ./...
	$(GOLANGCI_LINT) run ./...

# Checks each statement that Mullion sends to BigQuery, or prints, with a GoogleSQL analyzer. It needs Node.js and npm.
sql: scripts/googlesql/node_modules
	go test ./internal/backfill -run TestStatementsAreGoogleSQL -count=1 -v -googlesql

scripts/googlesql/node_modules: scripts/googlesql/package-lock.json
	cd scripts/googlesql && npm ci --no-audit --no-fund

# The race detector needs cgo, and so a C compiler.
race:
	CGO_ENABLED=1 go test -race -timeout 60m ./...

# The full crash tests: over 6,000 simulated crashes; then, through the binary, 20 kills for each window type, and large state.
chaos:
	go test ./internal/stream -run TestSimulation -count=1 -v -simulation.seeds 40
	go test ./pipelines/cli -run 'TestChaos|TestLarge' -count=1 -timeout 30m -v -chaos.full

FUZZTIME ?= 5m
fuzz:
	@grep -r --include='*_test.go' -o '^func Fuzz[A-Za-z]*' . | while IFS=': ' read -r file _ name; do \
		go test -tags checked -run '^$$' -fuzztime $(FUZZTIME) -fuzzminimizetime 100x -fuzz "^$$name$$" "$$(dirname $$file)" || exit; \
	done

# BENCH picks the benchmark and its flags, as in make bench BENCH='stream'.
bench: build
	go run ./scripts/bench $(BENCH)

dist:
	scripts/dist.sh
