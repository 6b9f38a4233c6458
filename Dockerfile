# The Skiff image, for linux/amd64 and linux/arm64. Rust is cross-compiled, so only the last stage's package
# installation needs emulation. Both base images must be of one Debian release, for their C libraries to agree.
ARG RUST_IMAGE=docker.io/library/rust:1.95-bookworm
ARG RUNTIME_IMAGE=docker.io/library/debian:bookworm-slim

FROM --platform=$BUILDPLATFORM $RUST_IMAGE AS build
ARG BUILDARCH
ARG TARGETARCH
RUN set -eu; \
    case "$TARGETARCH" in \
      amd64) cpu=x86_64 compiler=gcc-x86-64-linux-gnu ;; \
      arm64) cpu=aarch64 compiler=gcc-aarch64-linux-gnu ;; \
      *) echo "Skiff is built for amd64 and arm64, not for '$TARGETARCH'" >&2; exit 1 ;; \
    esac; \
    echo "$cpu-unknown-linux-gnu" >/rust-target; \
    if [ "$TARGETARCH" != "$BUILDARCH" ]; then \
      apt-get update; \
      apt-get install -y --no-install-recommends "$compiler" "libc6-dev-$TARGETARCH-cross"; \
      rustup target add "$(cat /rust-target)"; \
    fi
# zlib is linked in, so that a cross build needs no foreign library and the binary needs only glibc and libgcc.
ENV CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_LINKER=x86_64-linux-gnu-gcc \
    CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc \
    CARGO_INCREMENTAL=0 \
    LIBZ_SYS_STATIC=1
WORKDIR /skiff

# The dependencies, built against empty sources: this layer lasts until a manifest or the lock file changes.
ARG CARGO_PROFILE=release
COPY Cargo.toml Cargo.lock ./
COPY dev/bench/Cargo.toml dev/bench/
COPY dev/harness/Cargo.toml dev/harness/
RUN set -eu; \
    mkdir -p src tests/cluster dev/bench/src dev/demo dev/harness/src; \
    touch src/lib.rs tests/cluster/main.rs dev/bench/src/main.rs dev/demo/main.rs dev/harness/src/lib.rs; \
    cargo build --locked --lib --profile "$CARGO_PROFILE" --target "$(cat /rust-target)"

# COPY keeps modification times, and cargo would take an older lib.rs for the empty one that it has built.
COPY src src
RUN set -eu; \
    touch src/lib.rs; \
    cargo build --locked --bin skiff --profile "$CARGO_PROFILE" --target "$(cat /rust-target)"; \
    if [ "$CARGO_PROFILE" = dev ]; then folder=debug; else folder=$CARGO_PROFILE; fi; \
    install -D "target/$(cat /rust-target)/$folder/skiff" /out/skiff

FROM --platform=$BUILDPLATFORM $RUST_IMAGE AS tools
ARG TARGETARCH
ARG HELM_URL=https://get.helm.sh
ARG HELM_VERSION=4.2.4
ARG HELM_SHA256_AMD64=c306b46f719b0a4da32d0f78ee21bf90ce8d602f15b22ab753f0674d1670a7f3
ARG HELM_SHA256_ARM64=564de2191b881e9f71b5606b25345821ea1682f06ab90499d3ab22b530176da1
ARG KUSTOMIZE_URL=https://github.com/kubernetes-sigs/kustomize/releases/download
ARG KUSTOMIZE_VERSION=5.8.1
ARG KUSTOMIZE_SHA256_AMD64=029a7f0f4e1932c52a0476cf02a0fd855c0bb85694b82c338fc648dcb53a819d
ARG KUSTOMIZE_SHA256_ARM64=0953ea3e476f66d6ddfcd911d750f5167b9365aa9491b2326398e289fef2c142
WORKDIR /downloads
RUN set -eu; \
    case "$TARGETARCH" in \
      amd64) helm_sum=$HELM_SHA256_AMD64 kustomize_sum=$KUSTOMIZE_SHA256_AMD64 ;; \
      arm64) helm_sum=$HELM_SHA256_ARM64 kustomize_sum=$KUSTOMIZE_SHA256_ARM64 ;; \
    esac; \
    curl -fsSL --retry 3 -o helm.tar.gz "$HELM_URL/helm-v$HELM_VERSION-linux-$TARGETARCH.tar.gz"; \
    curl -fsSL --retry 3 -o kustomize.tar.gz \
      "$KUSTOMIZE_URL/kustomize/v$KUSTOMIZE_VERSION/kustomize_v${KUSTOMIZE_VERSION}_linux_$TARGETARCH.tar.gz"; \
    printf '%s  %s\n' "$helm_sum" helm.tar.gz "$kustomize_sum" kustomize.tar.gz | sha256sum --check --strict; \
    tar -xzf helm.tar.gz "linux-$TARGETARCH/helm"; \
    tar -xzf kustomize.tar.gz kustomize; \
    install -D -t /out "linux-$TARGETARCH/helm" kustomize

# The bare program: docker build --target binary --output DIR .
FROM scratch AS binary
COPY --from=build /out/skiff /skiff

FROM $RUNTIME_IMAGE AS runtime
# Plugins may run git, which by default refuses a mounted repository that another user owns.
RUN set -eu; \
    apt-get update; \
    DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends ca-certificates git openssh-client; \
    rm -rf /var/lib/apt/lists/* /var/cache/apt/*; \
    git config --system safe.directory '*'; \
    echo 'skiff:x:65532:' >>/etc/group; \
    echo 'skiff:x:65532:65532:Skiff:/tmp:/usr/sbin/nologin' >>/etc/passwd; \
    install -d -o 65532 -g 65532 /var/cache/skiff
COPY --from=tools /out/ /usr/local/bin/
COPY --from=build /out/ /usr/local/bin/
LABEL org.opencontainers.image.title="Skiff" \
      org.opencontainers.image.description="A drop-in replacement for Argo CD in one small binary" \
      org.opencontainers.image.licenses="Apache-2.0"
# Only /tmp and /var/cache/skiff need to be writable.
ENV HOME=/tmp \
    SKIFF_CACHE_DIR=/var/cache/skiff \
    SKIFF_LISTEN=0.0.0.0:8080
USER 65532:65532
EXPOSE 8080
ENTRYPOINT ["skiff"]
CMD ["run"]
