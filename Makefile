# Each target installs what it needs. docs/testing.md describes them.

NODE_MODULES := node_modules/.package-lock.json
TEST_AGENTS := tests/agents/node_modules/.package-lock.json
SCHEMATHESIS := target/schemathesis/bin/schemathesis
PORTAL := web/dist/index.html
PORTAL_SOURCES := $(shell find web -name dist -prune -o -name node_modules -prune -o -type f -print)
# Each run of scripts/e2e has namespaces of its own, so several can go on at once.
SHARDS := 1 2 3
SIDE_BY_SIDE = $(MAKE) --jobs=$(shell nproc) --keep-going --output-sync --no-print-directory

.PHONY: fuzz test-api run demo screenshots test test-agents test-deploy test-units test-gates test-soak soak dump lint bench debug release package setup

run: release
	target/release/agentwire agents install claude
	target/release/agentwire serve

demo: debug $(TEST_AGENTS)
	@scripts/without-agents node --import tsx tests/demo/main.ts

screenshots: debug $(TEST_AGENTS)
	@scripts/setup test
	scripts/e2e --project=screenshots

test: debug $(TEST_AGENTS)
	@scripts/setup test
	cargo test --locked --workspace --no-run
	@$(SIDE_BY_SIDE) test-soak $(SHARDS:%=test-browser-%) $(SHARDS:%=test-e2e-%) test-gates test-units

test-agents: debug $(TEST_AGENTS)
	@scripts/setup test ntfy postgres
	@$(SIDE_BY_SIDE) $(SHARDS:%=test-conformance-%) $(SHARDS:%=test-long-%)

# With AGENTWIRE_BIN, that file stands in for each optimised build.
test-deploy: package $(TEST_AGENTS)
	@scripts/setup test deploy
	tests/deploy/images
	tests/deploy/prepare
	@$(MAKE) --keep-going --no-print-directory test-box-package test-box-docker test-cluster

test-box-%:
	scripts/box scripts/e2e --project=deploy deploy/$*

test-cluster:
	scripts/box tests/deploy/cluster scripts/e2e --project=deploy 'deploy/(chart|kubernetes|pods)'

# FUZZ_SEED and FUZZ_SCALE choose another run, or a longer one, of these two.
test-api: debug $(TEST_AGENTS) $(SCHEMATHESIS)
	@scripts/setup test
	scripts/e2e --project=schema

fuzz:
	cargo run --locked --package agentwire-fuzz

# For example: make soak SEED=7 SECONDS=3600 USERS=100
soak: debug $(TEST_AGENTS)
	@scripts/setup test
	SOAK_SEED=$(SEED) SOAK_SECONDS=$(SECONDS) SOAK_USERS=$(USERS) scripts/e2e --project=soak --grep-invert @quick

dump: debug $(TEST_AGENTS)
	@scripts/setup test
	scripts/e2e --project=dump

test-units:
	MAKEFLAGS= cargo test --locked --workspace
	npm test --workspace web

test-gates:
	scripts/e2e --project=conformance --grep @quick

test-soak:
	scripts/e2e --project=soak --grep @quick

test-browser-%:
	scripts/e2e --project=browser --grep-invert @long --shard=$*/$(words $(SHARDS))

test-e2e-%:
	scripts/e2e --project=e2e --grep-invert @long --shard=$*/$(words $(SHARDS))

test-conformance-%:
	scripts/e2e --project=conformance --fully-parallel --shard=$*/$(words $(SHARDS))

test-long-%:
	scripts/e2e --project=e2e --project=browser --grep @long --shard=$*/$(words $(SHARDS))

lint: $(PORTAL)
	@scripts/setup lint
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets -- -D warnings
	npx biome ci --error-on-warnings
	npx tsc --project web
	shellcheck scripts/* examples/*.sh .ci/run tests/bench/run tests/soak/agent.sh $(addprefix tests/deploy/,boot cluster images prepare) deploy/debian/p*
	scripts/sqlx-prepare --check

bench: release
	@scripts/setup bench
	tests/bench/run

debug: $(PORTAL)
	cargo build --locked

release: $(PORTAL)
	cargo build --locked --release

package: $(if $(AGENTWIRE_BIN),,release)
	@scripts/setup package
	scripts/package $(AGENTWIRE_BIN)

setup:
	@scripts/setup

$(PORTAL): $(NODE_MODULES) $(PORTAL_SOURCES)
	npm run build --workspace web

$(SCHEMATHESIS): tests/schema/requirements.txt
	@scripts/setup python
	python3 -m venv --clear target/schemathesis
	target/schemathesis/bin/pip install --quiet --requirement $<

$(NODE_MODULES): package-lock.json | setup
	npm ci

$(TEST_AGENTS): tests/agents/package-lock.json | setup
	npm ci --prefix tests/agents
