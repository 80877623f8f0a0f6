TOOLS := $(CURDIR)/.tools
LINT := $(TOOLS)/golangci-lint-2.15.0
PYTHON := $(TOOLS)/python/bin
NODE := $(TOOLS)/node/node_modules/.bin
STREAMS := $(TOOLS)/streams
# Only the tests on Apache Kafka and the benchmark's peer need Java, and they say so if it is missing.
JAVA_PEER := $(if $(shell command -v mvn),$(STREAMS)/Peer.class)

.PHONY: build demo demo-console test lint tools bench bench-short chaos dist generate clean

build:
	CGO_ENABLED=0 go build -trimpath -o bin/sluice ./cmd/sluice

demo: build
	go run ./internal/demo bin/sluice

demo-console: build
	go run ./internal/demo --stay bin/sluice

# Installing mostly waits for the network, so it overlaps with linting, which includes go vet.
# The end-to-end tests run apart: they start two servers at a time, and the machine may have two cores.
test:
	$(MAKE) --no-print-directory -j4 tools lint
	go test -race -vet=off -p 2 -timeout 10m $$(go list ./... | grep -v /internal/e2e)
	go test -race -vet=off -parallel 2 -timeout 15m ./internal/e2e

lint: $(LINT) $(JAVA_PEER) $(PYTHON)/mypy $(TOOLS)/node/installed
	@test -z "$$(gofmt -l cmd events internal processors replay schemas sinks | tee /dev/stderr)"
	go vet ./...
	$(LINT) run
	$(PYTHON)/ruff check --quiet --config docs/examples/pyproject.toml docs internal
	$(PYTHON)/mypy --config-file docs/examples/pyproject.toml --cache-dir $(TOOLS)/mypy docs/examples internal/bench/*.py
	$(NODE)/tsc --noEmit --project docs/examples
	cd docs/examples && $(NODE)/biome check --error-on-warnings .
	$(NODE)/tsc --project internal/gateway/console
	cd internal/gateway/console && $(NODE)/biome check --error-on-warnings .

# Tests that need a tool that could not be installed skip and say so. In CI they fail.
tools: $(JAVA_PEER) $(PYTHON)/mypy $(TOOLS)/node/installed
	@missing=$$(for tool in kcat chromium; do command -v $$tool >/dev/null || echo $$tool; done); [ -z "$$missing" ] \
		|| { [ "$$(id -u)" = 0 ] && command -v apt-get >/dev/null && apt-get update -qq && apt-get install -y -qq --no-install-recommends $$missing; } \
		|| echo "not installed, so their tests will be skipped:" $$missing
	go run ./internal/testenv/fetch

bench: build $(JAVA_PEER) $(PYTHON)/mypy $(TOOLS)/node/installed
	go run ./internal/bench $(BENCH) bin/sluice

bench-short: override BENCH += -short
bench-short: bench

chaos:
	go run ./internal/chaos $(CHAOS)
	go run ./internal/chaos -unchained -faults 32 -events 30000

# PLATFORMS="linux/arm64 darwin/arm64" builds for those instead of this machine.
dist:
	rm -rf dist
	platform=$$(go env GOOS)/$$(go env GOARCH); GOOS= GOARCH= go run ./internal/dist $(or $(PLATFORMS),$$platform)

generate:
	go generate ./...

clean:
	rm -rf bin dist .tools

$(LINT):
	GOBIN=$(TOOLS) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0
	mv $(TOOLS)/golangci-lint $@

$(PYTHON)/mypy: docs/examples/requirements.txt
	python3 -m venv $(TOOLS)/python
	$(PYTHON)/pip install --quiet --disable-pip-version-check -r $<
	touch $@

$(TOOLS)/node/installed: docs/examples/package.json
	mkdir -p $(@D)
	cp $< $(@D)
	cd $(@D) && npm install --include=dev --no-package-lock --ignore-scripts --no-audit --no-fund --loglevel=error
	touch $@

$(STREAMS)/jars: internal/bench/streams/pom.xml
	rm -rf $@
	mvn --batch-mode --quiet --file $< dependency:copy-dependencies -DoutputDirectory=$@

# Compiling it is also its lint. -path is off since some jars name others that they do not need.
$(STREAMS)/Peer.class: $(wildcard internal/bench/streams/*.java) $(STREAMS)/jars
	java -jar $(STREAMS)/jars/google-java-format-*.jar --dry-run --set-exit-if-changed $(filter %.java,$^)
	javac -Xlint:all,-path -Werror -cp '$(STREAMS)/jars/*' -d $(@D) $(filter %.java,$^)
