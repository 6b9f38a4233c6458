# Stands in for the public Rust image. The build context is the folder of a Rust toolchain.
ARG BASE
FROM $BASE
RUN apt-get update && \
    DEBIAN_FRONTEND=noninteractive apt-get install -qqy --no-install-recommends curl gcc libc6-dev make
COPY bin/cargo bin/rustc /usr/local/bin/
COPY lib /usr/local/lib
