# Each target installs what it needs. docs/testing.md describes them.

NODE_MODULES := node_modules/.package-lock.json
TEST_AGENTS := tests/agents/node_modules/.package-lock.json
PORTAL := web/dist/index.html
PORTAL_SOURCES := $(shell find web -name dist -prune -o -name node_modules -prune -o -type f -print)
# Each run of scripts/e2e has namespaces of its own, so several can go on at once.
SHARDS := 1 2 3
SIDE_BY_SIDE = $(MAKE) --jobs=$(shell nproc) --keep-going --output-sync --no-print-directory

.PHONY: run demo screenshots test test-agents test-units test-gates lint bench debug release setup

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
	@$(SIDE_BY_SIDE) $(SHARDS:%=test-browser-%) $(SHARDS:%=test-e2e-%) test-gates test-units

test-agents: debug $(TEST_AGENTS)
	@scripts/setup test ntfy
	@$(SIDE_BY_SIDE) $(SHARDS:%=test-conformance-%) $(SHARDS:%=test-long-%)

test-units:
	MAKEFLAGS= cargo test --locked --workspace
	npm test --workspace web

test-gates:
	scripts/e2e --project=conformance --grep @quick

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
	shellcheck scripts/* examples/*.sh .ci/run tests/bench/run
	scripts/sqlx-prepare --check

bench: release
	@scripts/setup bench
	tests/bench/run

debug: $(PORTAL)
	cargo build --locked

release: $(PORTAL)
	cargo build --locked --release

setup:
	@scripts/setup

$(PORTAL): $(NODE_MODULES) $(PORTAL_SOURCES)
	npm run build --workspace web

$(NODE_MODULES): package-lock.json | setup
	npm ci

$(TEST_AGENTS): tests/agents/package-lock.json | setup
	npm ci --prefix tests/agents
