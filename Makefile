PREFIX ?= /usr/local
GOLANGCI_LINT := $(or $(shell command -v golangci-lint),$(CURDIR)/.cache/bin/golangci-lint)
EXAMPLE_MODULES = $(dir $(wildcard examples/*/go.mod))
ENGINE_PACKAGES = $(shell GOOS=js GOARCH=wasm go list -deps -f '{{if and .Module .Module.Main}}{{.Dir}}{{end}}' ./wasm)
WAYS ?= .
# The linter reads a WebAssembly program as the build has compiled it, with the edited modules in this folder.
as-built = GOARCH=wasm GOWORK="$(CURDIR)/.cache/$(1)/go.work" GOFLAGS="$$(cat "$(CURDIR)/.cache/$(1)/flags")"
# Compiling is most of a first build, and the compiler is quicker when it collects garbage less often.
QUICKLY = GOGC=400 GOMEMLIMIT=2GiB
ENVTEST_FOLDER = $$("$(CURDIR)/bin/kubepen" envtest "$(CURDIR)/.cache/envtest")
# The linter caches findings by file content but with absolute paths, and looks for nolint comments at those paths.
# A cache shared with another checkout would bring back what is silenced here.
export GOLANGCI_LINT_CACHE := $(CURDIR)/.cache/golangci-lint

.PHONY: build serve test lint test-race test-clients test-envtest bench bench-rollouts bench-envtest bench-sizes test-terminal test-durability test-browsers test-projects test-sites serve-web-ui test-web-ui test-install install package screenshot generate clean

build: node_modules
	@echo "Step 1 of 3: compiling Kubernetes for this machine. The first time, this step and the next take some minutes each."
	@$(QUICKLY) go build -o .cache/bin/ ./server/buildsite
	@echo "Step 2 of 3: building the site."
	@$(QUICKLY) .cache/bin/buildsite
	@echo "Step 3 of 3: linking bin/kubepen."
	@$(QUICKLY) go build -tags site -ldflags='-s -w' -o bin/kubepen ./server/kubepen

serve: build
	bin/kubepen serve

test: build
	go test ./...
	cd wasm/terminal && go test ./...
	node --test --test-concurrency=1 $$(find web examples -name node_modules -prune -o -name '*.test.mjs' -print)

lint: build $(GOLANGCI_LINT)
	$(GOLANGCI_LINT) run ./...
	GOOS=js $(call as-built,modules) $(GOLANGCI_LINT) run --tests=false $(ENGINE_PACKAGES)
	cd wasm/terminal && GOOS=wasip1 $(call as-built,terminal-modules) $(GOLANGCI_LINT) run --tests=false . ./internal/...
	for module in wasm/terminal $(EXAMPLE_MODULES); do (cd $$module && $(GOLANGCI_LINT) run ./...) || exit; done
	npx biome ci
	npx tsc -p web

test-race:
	go test -race ./core -run 'Linearizable|Racing|ListPlus|Bookmark|Closing|ChangedDefinition|Webhook|Converted|TimesOut|NeverReads'
	go test -race ./core/internal/store ./core/internal/controllers ./core/kubepentest

test-clients: build
	cd examples/clients && npm ci --ignore-scripts && ../../bin/kubepen api --controllers all -- go test -count=1 -timeout 30m .
	cd examples/clients && KUBEBUILDER_ASSETS="$(ENVTEST_FOLDER)" go test -count=1 ./envtest
	cd examples/pytest && ../../bin/kubepen api -f cluster.yaml -- pytest -q
	cd examples/vitest && npm ci --ignore-scripts && ../../bin/kubepen api -f cluster.yaml -- npx vitest run

test-envtest: build
	KUBEBUILDER_ASSETS="$(ENVTEST_FOLDER)" examples/clients/envtest/suites $(SUITES)

test-terminal: build
	$(if $(and $(KUBECTL),$(HELM)),,$(QUICKLY) wasm/terminal/parity/build .cache/parity)
	KUBECTL='$(or $(KUBECTL),.cache/parity/kubectl)' HELM='$(or $(HELM),.cache/parity/helm)' node --test wasm/terminal/parity/parity.test.mjs

test-browsers: build
	node --test web/test/other-browsers/journeys.mjs

test-durability: build
	KUBEPEN_ROUNDS=$(or $(KUBEPEN_ROUNDS),200) node --test web/hosts/test/durability.test.mjs

bench: build
	node web/bench/download.mjs
	node web/bench/times.mjs
	node web/bench/requests.mjs
	node web/bench/terminal.mjs
	node web/bench/history.mjs
	go run ./server/bench -kubeconfig '$(REAL)' -start '$(START)'
	$(MAKE) -o build bench-sizes bench-rollouts bench-envtest

bench-rollouts:
	go run ./server/bench -rollouts -kubeconfig '$(REAL_CONTROLLERS)'

bench-envtest: build
	cd examples/clients && go run ./envtest/bench -ours "$(ENVTEST_FOLDER)" -real '$(abspath $(REAL_ASSETS))'

bench-sizes: build
	go run ./server/bench -sizes
	node web/bench/sizes.mjs

test-projects: package
	node --test web/test/projects/run.mjs

test-sites: build
	$(MAKE) -C examples/sites
	node --test examples/sites/drive.mjs

serve-web-ui: build
	$(MAKE) -C examples/web-ui serve $(if $(UI),UI='$(abspath $(UI))')

test-web-ui: build
	$(MAKE) -C examples/web-ui site $(if $(UI),UI='$(abspath $(UI))')
	node --test examples/web-ui/drive.mjs

test-install: package
	node --test --test-name-pattern="$(WAYS)" server/release/installs.mjs

install: build
	mkdir -p "$(DESTDIR)$(PREFIX)/bin"
	install -m 755 bin/kubepen "$(DESTDIR)$(PREFIX)/bin/kubepen"

package: build
	go run ./server/release

screenshot: build
	node web/playground/test/screenshot.mjs docs/playground.png

generate:
	go generate ./schemas ./core/...

clean:
	rm -rf bin dist .cache server/internal/site/embedded

$(CURDIR)/.cache/bin/golangci-lint:
	GOBIN=$(@D) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.12.2

# The package's own prepare script would build the site.
node_modules: package-lock.json
	npm ci --ignore-scripts
	touch $@
