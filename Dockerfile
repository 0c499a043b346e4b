# One image for the server and for a Kubernetes runner pod: see docs/docker.md.
ARG NODE_IMAGE=docker.io/library/node:24-trixie-slim
ARG RUST_IMAGE=docker.io/library/rust:1.95-trixie

FROM $NODE_IMAGE AS portal
WORKDIR /src
COPY .npmrc package.json package-lock.json ./
COPY web/package.json web/
COPY tests/package.json tests/
RUN npm ci --workspace web --no-audit --no-fund
COPY web web
RUN npm run build --workspace web

FROM $RUST_IMAGE AS build
WORKDIR /src
COPY Cargo.toml Cargo.lock ./
COPY .sqlx .sqlx
COPY migrations migrations
COPY tests/bench tests/bench
COPY tests/fuzz tests/fuzz
COPY crates crates
COPY --from=portal /src/web/dist web/dist
RUN --mount=type=cache,target=/usr/local/cargo/registry --mount=type=cache,target=/src/target \
    cargo install --locked --path crates/agentwire --root /out

FROM $NODE_IMAGE AS system
# The server runs a cluster of its own, so the package must not make the usual one.
RUN mkdir -p /etc/postgresql-common/createcluster.d \
    && echo 'create_main_cluster = false' >/etc/postgresql-common/createcluster.d/agentwire.conf \
    && apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends \
        bubblewrap ca-certificates curl git openssh-client postgresql-17 slirp4netns tini \
        build-essential jq less nano pkg-config procps python3 python3-venv ripgrep unzip xz-utils \
    && rm -rf /var/lib/apt/lists/* /etc/ssl/private/ssl-cert-snakeoil.key /etc/ssl/certs/ssl-cert-snakeoil.pem \
    && userdel --remove node \
    && useradd --uid 10001 --user-group --create-home --shell /bin/bash agent \
    && useradd --uid 1001 --user-group --no-create-home --home-dir /var/lib/agentwire --shell /usr/sbin/nologin agentwire

# The very tree that the tests run.
COPY tests/agents/package.json tests/agents/package-lock.json /opt/agentwire/tools/
RUN cd /opt/agentwire/tools && npm ci --no-audit --no-fund --cache /tmp/npm && rm -rf /tmp/npm

COPY deploy/image/nss-agent.c /tmp/
RUN cc -O2 -Wall -Werror -shared -fPIC -o /usr/lib/libnss_agent.so.2 /tmp/nss-agent.c && rm /tmp/nss-agent.c \
    && sed -i -E 's/^(passwd|group): */&agent /' /etc/nsswitch.conf

FROM system
COPY --from=build /out/bin/agentwire /usr/local/bin/agentwire
# Nothing can be mounted in a container, so the gate goes into managed settings that only root can change.
RUN agentwire agents bake

# Users' uids stay below 65,536, which is all that rootless Docker maps.
ENV AGENTWIRE_DATA_DIR=/var/lib/agentwire \
    AGENTWIRE_TOOLS_DIR=/opt/agentwire/tools \
    AGENTWIRE_SERVER__HOST=0.0.0.0 \
    AGENTWIRE_SANDBOX__FIRST_UID=20000 \
    LANG=C.UTF-8
VOLUME /var/lib/agentwire
EXPOSE 8765

# The socket answers whatever the port, the certificate and the sub-path are.
HEALTHCHECK --interval=10s --timeout=5s --start-period=60s \
    CMD curl --fail --silent --show-error --unix-socket "$AGENTWIRE_DATA_DIR/relay/api.sock" http://localhost/readyz
ENTRYPOINT ["tini", "--", "agentwire"]
CMD ["serve", "--shutdown-on-exit"]
