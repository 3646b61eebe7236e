export CGO_ENABLED := 0
# Property tests draw the same cases on every run.
export RAPID_SEED ?= 1

# Tests make namespaces and cgroups, so each test program runs as root; the compiler does not.
GO_TEST := go test -exec "'$(CURDIR)/scripts/as-root'"
# The end-to-end tests drive the programs that `make` built instead of building their own.
E2E_TEST := SLIPWAYTEST_BIN="$(CURDIR)/bin" $(GO_TEST) -count=1 -p 1
ALL_TAGS := slow,cgroup2,modules,faults,soak,versions,conformance

# The steps of one target compete for the same cores and caches.
.NOTPARALLEL:
.PHONY: up build dist test test-all lint test-unit test-e2e test-slow test-postgres test-race test-cgroup2 test-modules test-faults faults bench host-tools test-tools
.PHONY: test-soak soak fuzz vuln

## up: build Slipway and make a cluster. ARGS="demo --nodes 2" passes arguments on.
up: host-tools build
	bin/slipway up $(ARGS)

# Every node pulls this program as an image, so it is built without DWARF, as a release is.
build:
	go build -ldflags=-w -o bin/ ./cmd/slipway

## dist: a release in dist/. ARCHS=amd64 and KUBERNETES=1.34 narrow it.
dist: build
	scripts/dist

## test: what CI runs.
test: lint test-unit test-e2e

## test-all: adds the slow tests, the services on PostgreSQL, the race detector and cgroup v2.
test-all: lint test-unit test-slow test-faults test-soak test-postgres test-race test-cgroup2

# The linter's cache holds findings by absolute path. Shared with another checkout, it would replay
# them past this one's exclusions.
lint: export GOLANGCI_LINT_CACHE ?= $(CURDIR)/.tools/lint-cache
lint:
	scripts/install-clients golangci-lint
	.tools/bin/golangci-lint run --build-tags $(ALL_TAGS) ./...
	go vet -tags $(ALL_TAGS) ./...

# The store's own tests run on both SQLite and PostgreSQL.
test-unit: test-tools
	$(GO_TEST) -timeout 15m ./cmd/... ./internal/...

test-e2e: test-tools
	$(E2E_TEST) -timeout 45m ./test/...

test-slow: test-tools
	scripts/install-clients eksctl helm
	scripts/install-clients pytest
	@scripts/install-host-tools chromium fish gcc dpkg-deb
	bin/slipway components install --with karpenter
	examples/karpenter/source.sh >/dev/null
	$(E2E_TEST) -timeout 90m -tags slow ./...

test-postgres: test-tools
	SLIPWAYTEST_ENGINE=postgres $(GO_TEST) -count=1 -timeout 30m ./internal/...

test-race: test-tools
	scripts/install-host-tools gcc
	CGO_ENABLED=1 $(GO_TEST) -race -timeout 60m ./internal/...

test-cgroup2: test-tools
	@scripts/install-host-tools qemu-system-x86_64 mmdebstrap mke2fs
	scripts/as-root scripts/build-test-vm
	$(E2E_TEST) -timeout 90m -tags cgroup2 ./test/cgroup2

## test-modules: runs the community Terraform modules. MODULES names the directory of their checkouts.
test-modules:
	@test -n "$(MODULES)" || { echo "Set MODULES to a directory that holds terraform-aws-eks, terraform-aws-vpc and terraform-aws-kms." >&2; exit 1; }
	$(MAKE) test-tools
	@scripts/install-clients $(addprefix terraform-provider-,tls time cloudinit null kubernetes helm)
	SLIPWAYTEST_MODULES="$(abspath $(MODULES))" $(E2E_TEST) -v -timeout 90m -tags modules ./test/modules $(ARGS)

.PHONY: test-versions conformance
## test-versions: the main job on each Kubernetes that is newer than the default, and an upgrade into it.
test-versions: test-tools
	bin/slipway components install --kubernetes 1.35,1.36,1.37
	$(E2E_TEST) -v -timeout 45m -tags versions ./test/versions $(ARGS)

CONFORMANCE_MINOR := 1.37
## conformance: upstream's conformance tests. FOCUS='sig-network' runs the cases that match.
conformance: test-tools
	@scripts/install-host-tools gcc mmdebstrap curl bzip2
	bin/slipway components install --kubernetes $(CONFORMANCE_MINOR)
	scripts/build-conformance-programs $(CONFORMANCE_MINOR)
	scripts/as-root scripts/build-conformance-roots
	$(E2E_TEST) -v -timeout 5h -tags conformance ./test/conformance -kubernetes $(CONFORMANCE_MINOR) -focus '$(FOCUS)' $(if $(FOCUS),-run TestConformance) $(ARGS)

FAULTS ?= 200
SEED ?= 1
## faults: the fault suite. FAULTS=20 SEED=7 chooses another run.
faults: test-tools
	$(E2E_TEST) -v -timeout 4h -tags faults ./test/faults -faults $(FAULTS) -seed $(SEED)

# A short run, and proof that the suite can fail.
test-faults:
	$(MAKE) faults FAULTS=12
	scripts/faults-without-fencing

CYCLES ?= 200
## soak: creates and deletes clusters under kill -9, and looks for leaks. CYCLES=20 SEED=7 chooses another run.
soak: test-tools
	$(E2E_TEST) -v -timeout 4h -tags soak ./test/soak -cycles $(CYCLES) -seed $(SEED)

test-soak:
	$(MAKE) soak CYCLES=6

FUZZTIME ?= 1m
## fuzz: runs each fuzz target for FUZZTIME. ARGS=sigv4 chooses among them.
fuzz:
	FUZZTIME=$(FUZZTIME) scripts/fuzz '$(ARGS)'

## vuln: govulncheck on the built program. VULNDB names another copy of the database.
vuln: build
	@scripts/vuln

bench: test-tools
	@scripts/install-clients moto_server
	SLIPWAYTEST_BIN="$(CURDIR)/bin" go run -exec "'$(CURDIR)/scripts/as-root'" ./test/bench $(ARGS)

host-tools:
	@scripts/install-host-tools mount nft mke2fs
	@scripts/install-host-tools pasta || echo "Without pasta, workloads cannot reach the outside; all else works."

# Tests have no route out, so all that they need is fetched here.
test-tools: host-tools build
	@scripts/install-host-tools sudo initdb mkfs.xfs
	@scripts/install-clients aws
	@scripts/install-clients tofu terraform-provider-aws
	go mod download
	go build -o bin/ ./test/testapp
	bin/slipway components install
