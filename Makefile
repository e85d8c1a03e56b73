# Needs Rust, a C compiler, Python 3.11 or later with venv, and make.
# Every other tool is installed under $(CACHE).

CACHE := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/driftless
export CARGO_TARGET_DIR ?= $(CACHE)/target

ENVS := $(CACHE)/envs
TOOLS := moto ministack openstack sam tests
PEERS := handler octodns custodian ansible prowler
UV_VERSION := 0.13.15
UV := $(ENVS)/uv-$(UV_VERSION)/bin/uv
BIN := $(ENVS)/tests/bin

# Stamped by content, not by date, so that a fresh clone reuses what is installed.
stamp = $(ENVS)/$(1)/installed-$(firstword $(shell cksum < tests/requirements/$(1).txt))
STAMPS := $(foreach tool,$(TOOLS),$(call stamp,$(tool)))
PEER_STAMPS := $(foreach peer,$(PEERS),$(call stamp,$(peer)))

.PHONY: help build dist demo bench test e2e cdk lint workflows tools lock
.PHONY: ci cargo-test clippy conformance fuzz interop lint-text manual replay sabotage soak upgrade

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z0-9]+:.*## / { printf "make %-11s %s\n", $$1, $$2 }' Makefile

# Always the whole workspace: a part of it would select other features and rebuild the SDK.
build: ## Compile the command line and the functions
	cargo build --workspace --locked

ARCH := x86_64
dist: $(call stamp,lambda) ## Build a release into dist/; ARCH=arm64 for Graviton
	PATH="$(ENVS)/lambda/bin:$$PATH" python3 deploy/dist.py $(ARCH) dist

demo: build tools ## Deploy to local emulators and watch drift being repaired
	@PYTHONPATH=tests exec $(BIN)/python -m demo

bench: dist tools $(PEER_STAMPS) ## Measure the release beside its peers; ARGS='cold acls' picks jobs
	@PYTHONPATH=tests exec $(BIN)/python -m bench --binaries dist/$(ARCH) \
		$(if $(RELEASED),--released '$(RELEASED)') $(ARGS)
	@$(if $(ARGS),,$(SIMULATE) rush)

upgrade: ## Upgrade a stack on the emulators, from the deploy bundle RELEASED
	$(if $(wildcard $(RELEASED)),,$(error give the bundle of an earlier release as RELEASED))
	$(MAKE) dist tools
	@PYTHONPATH=tests exec $(BIN)/python -m upgrade '$(RELEASED)' dist/driftless-deploy-$(ARCH).tar.gz

# Each target's output is held until it ends. If one fails the others finish, and the whole fails.
SIDE_BY_SIDE := --jobs --keep-going --output-sync=target --no-print-directory
# The end-to-end tests are the longest and have deadlines, so what runs beside them gives way.
TESTS := e2e cargo-test cdk ARGS=--numprocesses=3

test: build tools ## Run every test, the demo included
	$(MAKE) $(SIDE_BY_SIDE) $(TESTS) $(BESIDE_TESTS)

# Clippy comes second because it would hold Cargo's lock, and every test waits for the build.
ci: tools ## Run lint, workflows and test, side by side
	$(MAKE) $(SIDE_BY_SIDE) build lint-text workflows
	$(MAKE) test BESIDE_TESTS=clippy

cargo-test:
	nice cargo test --workspace --locked

SIMULATE := cargo run --locked --quiet --profile soak -p driftless-sim --bin simulate --
SEEDS := 100000
soak: ## Check the promises under faults, for SEEDS seeds
	$(SIMULATE) soak $(SEEDS) $(ARGS)

replay: ## Print every step of the simulation's seed SEED
	@$(SIMULATE) replay $(or $(SEED),$(error give the seed, as in `make replay SEED=7`))

sabotage: ## Break the product in four ways, and see the simulation catch each
	tests/sim/sabotage/run.sh

conformance: build $(call stamp,tests) ## Check the contract in the sandbox AWS account ACCOUNT; ARGS=--rds
	@PYTHONPATH=tests exec $(BIN)/python -m conformance --account '$(ACCOUNT)' $(ARGS)

TOFU_VERSION := 1.11.5
PROVIDER_VERSION := 6.46.0
TOFU_ENV := $(ENVS)/tofu-$(TOFU_VERSION)-$(PROVIDER_VERSION)

interop: build tools $(TOFU_ENV)/bin/tofu $(call stamp,prowler) ## Run beside OpenTofu and Prowler; needs micromamba, and 3 GB
	@PYTHONPATH=tests exec $(BIN)/python -m interop --tofu $(TOFU_ENV) $(ARGS)

$(TOFU_ENV)/bin/tofu:
	micromamba create -q -y -p $(TOFU_ENV) -c conda-forge \
		opentofu=$(TOFU_VERSION) terraform-provider-aws=$(PROVIDER_VERSION)

manual: build tools ## Write the parts of docs/ that come from the command line
	@PYTHONPATH=tests exec $(BIN)/python -m manual

CASES := 20000
fuzz: ## Run the parsers' properties on CASES inputs each; SEED=N replays a run
	@seed=$(or $(SEED),$$(od -An -N4 -tu4 /dev/urandom | tr -d ' ')); \
	echo "To replay: make fuzz SEED=$$seed CASES=$(CASES)"; \
	PROPTEST_RNG_SEED=$$seed PROPTEST_CASES=$(CASES) \
		cargo test --workspace --locked --quiet --no-fail-fast --lib -- fuzz::

e2e: tools ## Run the end-to-end tests on the last build; ARGS='-k dns' picks some
	$(BIN)/pytest $(ARGS)

CDK_STAMP := deploy/cdk/node_modules/.installed-$(firstword $(shell cksum < deploy/cdk/package-lock.json))
CDK_ENV := env -u AWS_PROFILE -u AWS_SESSION_TOKEN -u DRIFTLESS_BINARIES \
	AWS_ACCESS_KEY_ID=test AWS_SECRET_ACCESS_KEY=test AWS_EC2_METADATA_DISABLED=true \
	AWS_CONFIG_FILE=/dev/null AWS_SHARED_CREDENTIALS_FILE=/dev/null \
	CDK_DISABLE_CLI_TELEMETRY=true CDK_NOTICES=false CDK_DISABLE_VERSION_CHECK=true \
	DRIFTLESS_CLI="$(abspath $(CARGO_TARGET_DIR))/debug/driftless"

cdk: $(CDK_STAMP) ## Lint, compile, test and synthesise the CDK construct, on the last build
	cd deploy/cdk && nice npm run -s lint && nice npm run -s build && $(CDK_ENV) nice npm -s test

$(CDK_STAMP):
	cd deploy/cdk && npm ci --ignore-scripts
	@touch $@

lint: lint-text clippy ## Check format, lints, types and the template

clippy:
	nice cargo clippy --workspace --all-targets --locked -- -D warnings

lint-text: tools
	cargo fmt --check
	git apply --check tests/sim/sabotage/*.patch
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(ENVS)/sam/bin/cfn-lint template.yaml deploy/spoke.yaml functions/build/*/built.yaml

ACTIONLINT_VERSION := 1.7.12
ACTIONLINT_ENV := $(ENVS)/actionlint-$(ACTIONLINT_VERSION)
ACTIONLINT := $(or $(shell command -v actionlint),$(ACTIONLINT_ENV)/bin/actionlint)

workflows: $(ACTIONLINT) ## Check the GitHub workflows; needs actionlint or micromamba
	$(ACTIONLINT) .github/workflows/*.yml examples/*.yml

$(ACTIONLINT_ENV)/bin/actionlint:
	micromamba create -q -y -p $(ACTIONLINT_ENV) -c conda-forge actionlint=$(ACTIONLINT_VERSION)

tools: $(STAMPS) ## Install the emulators, the SAM CLI and the test tools

lock: | $(UV) ## Pin tests/requirements/*.in again; ARGS=--upgrade moves every pin
	for tool in $(TOOLS) $(PEERS) lambda; do \
		$(UV) pip compile --quiet --universal --python-version 3.11 --no-annotate $(ARGS) \
			--custom-compile-command 'make lock' \
			tests/requirements/$$tool.in --output-file tests/requirements/$$tool.txt || exit; \
	done

$(STAMPS) $(PEER_STAMPS) $(call stamp,lambda): | $(UV)
	$(UV) venv --quiet --clear --python python3 $(@D)
	$(UV) pip sync --quiet --compile-bytecode --python $(@D) tests/requirements/$(notdir $(@D)).txt
	@touch $@

$(UV):
	python3 -m venv $(ENVS)/uv-$(UV_VERSION)
	$(@D)/pip install --quiet uv==$(UV_VERSION)
