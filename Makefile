CACHE ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)
PEERS ?= $(CACHE)/millrace-peers
GOLANGCI_LINT_VERSION := v2.12.2
GOLANGCI_LINT ?= $(CACHE)/millrace-tools/golangci-lint-$(GOLANGCI_LINT_VERSION)
# Every command gets the same settings, so that each package is compiled once. Without gRPC's
# trace pages, whose templates call methods by name, the linker can drop a fifth of the binary.
TAGS := grpcnotrace
PLAIN := CGO_ENABLED=0 GOFLAGS='$(shell go env GOFLAGS) -trimpath -tags=$(TAGS)'
GO := $(PLAIN) go
# make lint runs vet, once.
TEST := go test -vet=off
# The race detector needs a C compiler. Without one, the tests run without it.
RACE ?= $(if $(filter 1,$(shell go env CGO_ENABLED)),-race)
# These libraries only compute, or are translated C. Watching their memory takes minutes, and finds no race of ours.
UNWATCHED := modernc.org github.com/klauspost github.com/pingcap github.com/apache/arrow-go/v18/arrow/compute \
	$(addprefix github.com/tetratelabs/wazero/internal/engine/wazevo/,ssa backend frontend)
RACE_FLAGS := $(if $(RACE),$(RACE) $(UNWATCHED:%='-gcflags=%/...=-race=false -l'))
# Under the race detector, compiling a large module takes minutes. So the tests of single languages run first,
# without it, and leave the interpreters' machine code in the cache for the rest.
LANGUAGE_TESTS := EveryTypeCrosses|Misbehaving|Examples|Scripts/functions/^(go_|rust|c\.|python|ruby)
LANGUAGE_PACKAGES := /udf/(subset$$|lang/(golang|python|ruby|rust|c$$|native))

.PHONY: build runtimes dist demo test test-services test-cluster lint conformance bench

build:
	$(GO) build -o bin/ ./cmd/...

# Puts the packs of Python and Ruby beside the binary.
runtimes: build
	bin/millrace runtime install python --force --dir bin/runtimes
	bin/millrace runtime install ruby --force --dir bin/runtimes

PLATFORMS ?= linux-amd64 linux-arm64 darwin-amd64 darwin-arm64
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null)
ARCHIVES = $(PLATFORMS:%=millrace-%.tar.gz)
# TARGET is for the recipe of an archive.
TARGET = GOOS=$(word 1,$(subst -, ,$*)) GOARCH=$(word 2,$(subst -, ,$*))

# PACKS names a directory of packs that are built already.
dist: $(ARCHIVES:%=bin/%)
	cd bin && $(if $(shell command -v sha256sum),sha256sum,shasum -a 256) $(ARCHIVES) >SHA256SUMS

bin/millrace-%.tar.gz: $(if $(PACKS),,runtimes) FORCE
	rm -rf bin/millrace-$* && mkdir -p bin/millrace-$*/runtimes bin/millrace-$*/testdata
	$(TARGET) $(GO) build \
		-ldflags '-s -w -X $(shell go list -m)/cmd/millrace/internal/cli.release=$(VERSION)' -o bin/millrace-$*/ ./cmd/millrace
	cp $(addprefix $(or $(PACKS),bin/runtimes)/,python.pack ruby.pack) bin/millrace-$*/runtimes
	$(TARGET) .ci/notices bin/millrace-$*/runtimes/*.pack >bin/millrace-$*/THIRD_PARTY_NOTICES
	cp -R LICENSE README.md CHANGELOG.md docs bin/millrace-$*
	cp -R testdata/examples bin/millrace-$*/testdata
	chmod -R a+rX bin/millrace-$*
	tar -czf $@ -C bin millrace-$* && rm -r bin/millrace-$*

FORCE:

demo: build
	bin/millrace run testdata/examples/campaigns.sql

# The engine's property tests take all their seeds without the race detector, and with -short one of them under it.
test:
	$(PLAIN) $(TEST) -run '$(LANGUAGE_TESTS)' . ./cmd/millrace
	$(PLAIN) $(TEST) ./exec $$(go list ./... | grep -E '$(LANGUAGE_PACKAGES)')
	$(PLAIN) $(if $(RACE),CGO_ENABLED=1) $(TEST) $(RACE_FLAGS) -short -timeout 30m -skip '$(LANGUAGE_TESTS)' $$(go list ./... | grep -Ev '$(LANGUAGE_PACKAGES)')
	@$(GO) run ./cmd/millrace runtime list | awk '$$2 == "missing" || $$2 == "unusable" { $$2 = ""; print "Skipped the tests of " $$0 }'

# Needs kcat, psql, psycopg, JDBC, prometheus, promtool and chromium; MILLRACE_TEST_POSTGRES, the URL of a PostgreSQL 15 in the C locale; and MILLRACE_TEST_S3, as in
# http://KEY:SECRET@127.0.0.1:8333/bucket. .ci/run starts both. Kafka is kfake, unless MILLRACE_TEST_KAFKA names brokers.
# For Iceberg, MILLRACE_TEST_PYICEBERG is a Python with PyIceberg, and MILLRACE_TEST_ICEBERG_REST the URL of that store's catalog, which is SeaweedFS's.
test-services:
	$(PLAIN) $(TEST) -count=1 -tags $(TAGS),services -run 'Postgres|Psql|S3|Kafka|Iceberg|Prometheus|Chromium' -v $$(grep -rl --include='*_test.go' '^//go:build services' . | xargs -n1 dirname | sort -u)

# Runs real servers on kfake, or on MILLRACE_TEST_KAFKA, and on SeaweedFS, which it installs from conda-forge unless MILLRACE_TEST_S3 is set. Needs kcat.
test-cluster:
	$(PLAIN) .ci/with-s3 $(TEST) -count=1 -tags $(TAGS),services -run '^TestCluster' -v ./cmd/millrace

lint: $(GOLANGCI_LINT)
	$(GO) vet -tags $(TAGS),services,conformance ./...
	$(PLAIN) $(GOLANGCI_LINT) run --build-tags $(TAGS),services,conformance ./...
	ruff check --no-cache --config cmd/millrace-bench/pyproject.toml cmd testdata
	mypy --config-file cmd/millrace-bench/pyproject.toml
	ruff check --no-cache udf/lang/python/library
	ruff check --no-cache --config udf/lang/python/library/pyproject.toml udf/subset
	mypy --config-file udf/lang/python/library/pyproject.toml

$(GOLANGCI_LINT):
	GOBIN=$(@D) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_LINT_VERSION)
	mv $(@D)/golangci-lint $@

# Reads the public suites in MILLRACE_SUITES, by default ../shared/suites.
conformance:
	$(PLAIN) $(TEST) -count=1 -timeout 30m -tags $(TAGS),conformance -v ./exec/sqllogic/conformance/...

# Goes on without a peer that cannot be installed, and the report says so.
bench: build
	-cmd/millrace-bench/install-peers.sh $(PEERS)
	bin/millrace runtime install python
	bin/millrace-bench -millrace bin/millrace -peers $(PEERS) $(BENCHFLAGS)
