# An example of the image with a team's toolchains. Every instance can use what is under /usr.
FROM agentwire

RUN apt-get update \
    && apt-get install --yes --no-install-recommends libsqlite3-dev \
    && rm -rf /var/lib/apt/lists/*

COPY --from=docker.io/library/rust:1.95-trixie /usr/local/rustup/toolchains/* /usr/local/
