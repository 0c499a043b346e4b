FROM localhost/stand-in-debian
RUN apt-get update && apt-get install --yes --no-install-recommends ca-certificates g++ make && rm -rf /var/lib/apt/lists/*
COPY rust /usr/local/rustup/toolchains
RUN ln -s /usr/local/rustup/toolchains/*/bin/* /usr/local/bin
