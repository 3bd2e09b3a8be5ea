CACHE ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)
PEERS ?= $(CACHE)/millrace-peers
GOLANGCI_LINT_VERSION := v2.12.2
GOLANGCI_LINT := $(CACHE)/millrace-tools/golangci-lint-$(GOLANGCI_LINT_VERSION)
BUILD_TAGS := services,conformance
# The race detector needs a C compiler. Without one, the tests run without it.
RACE ?= $(if $(filter 1,$(shell go env CGO_ENABLED)),-race)
# Under the race detector, compiling a large module takes minutes. So the tests of single languages run first,
# without it, and leave the interpreters' machine code in the cache for the rest.
LANGUAGE_TESTS := EveryTypeCrosses|Misbehaving|Examples|Scripts/functions/^(go_|rust|c\.|python|ruby)
LANGUAGE_PACKAGES := /udf/lang/(golang|python|ruby|rust|c$$|native)

.PHONY: build runtimes dist demo test test-services lint conformance bench

build:
	CGO_ENABLED=0 go build -trimpath -o bin/ ./cmd/...

# Puts the packs of Python and Ruby beside the binary.
runtimes: build
	bin/millrace runtime install python --force --dir bin/runtimes
	bin/millrace runtime install ruby --force --dir bin/runtimes

dist: runtimes
	tar -czf bin/millrace-$$(go env GOOS)-$$(go env GOARCH).tar.gz LICENSE -C bin millrace runtimes

demo: build
	bin/millrace run testdata/examples/campaigns.sql

test:
	go test -run '$(LANGUAGE_TESTS)' . ./cmd/millrace
	go test $$(go list ./... | grep -E '$(LANGUAGE_PACKAGES)')
	go test $(RACE) -timeout 30m -skip '$(LANGUAGE_TESTS)' $$(go list ./... | grep -Ev '$(LANGUAGE_PACKAGES)')
	@go run ./cmd/millrace runtime list | awk '$$2 == "missing" || $$2 == "unusable" { $$2 = ""; print "Skipped the tests of " $$0 }'

# Needs MILLRACE_TEST_POSTGRES, the URL of a PostgreSQL 15 in the C locale. .ci/run starts one.
test-services:
	go test -count=1 -tags services -run 'Postgres|Psql' -v ./...

lint: $(GOLANGCI_LINT)
	go vet -tags $(BUILD_TAGS) ./...
	$(GOLANGCI_LINT) run --build-tags $(BUILD_TAGS) ./...
	ruff check --no-cache --config cmd/millrace-bench/pyproject.toml cmd testdata
	mypy --config-file cmd/millrace-bench/pyproject.toml
	ruff check --no-cache udf/lang/python/library
	mypy --config-file udf/lang/python/library/pyproject.toml

$(GOLANGCI_LINT):
	GOBIN=$(@D) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_LINT_VERSION)
	mv $(@D)/golangci-lint $@

# Reads the public suites in MILLRACE_SUITES, by default ../shared/suites.
conformance:
	go test -count=1 -timeout 30m -tags conformance -v ./exec/sqllogic/conformance/...

# Goes on without a peer that cannot be installed, and the report says so.
bench: build
	-cmd/millrace-bench/install-peers.sh $(PEERS)
	bin/millrace runtime install python
	bin/millrace-bench -millrace bin/millrace -peers $(PEERS) $(BENCHFLAGS)
