# shellcheck shell=bash
# What the Dockerfile takes from the internet, or stand-ins for it: base images, and the helm and kustomize archives.

LOCAL_RUNTIME_IMAGE=localhost/e2e-debian:base
BUILD_FLAGS=()
TOOL_SERVER=

# buildah on a store of its own. The namespaces take its mounts and child processes away when it ends.
builder() {
  unshare --mount --pid --fork --mount-proc --kill-child \
    buildah --root "$CACHE/store" --runroot "$WORK/buildah" "$@"
}

has_image() { builder inspect --type image "$1" &>/dev/null; }

# Adds to BUILD_FLAGS whatever the Dockerfile needs in order to build on this machine.
choose_base() {
  if [[ ${SKIFF_E2E_LOCAL_BASE:-} != 1 ]] && ! has_image "$LOCAL_RUNTIME_IMAGE" && pull_public_images; then return; fi
  local rust_image
  rust_image=localhost/e2e-rust:$(rustc --version | cut -d' ' -f2)
  has_image "$LOCAL_RUNTIME_IMAGE" || make_debian_image
  has_image "$rust_image" || make_rust_image "$rust_image"
  BUILD_FLAGS+=(--build-arg "RUNTIME_IMAGE=$LOCAL_RUNTIME_IMAGE" --build-arg "RUST_IMAGE=$rust_image")
  serve_tools
}

pull_public_images() {
  local argument image
  for argument in RUNTIME_IMAGE RUST_IMAGE; do
    image=$(dockerfile_default $argument)
    step "Pulling $image"
    has_image "$image" || builder pull --retry 0 "$image" >&2 || return
  done
}

# Other makers' sources are left out: their keys would be missing in the image.
debian_sources() {
  # shellcheck disable=SC2016
  apt-get indextargets --format 'deb $(REPO_URI) $(RELEASE) main' 'Created-By: Packages' 'Origin: Debian' | sort -u
}

make_debian_image() {
  step "Making a Debian base image from this machine's apt sources"
  local suite container
  suite=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
  [[ -n $(debian_sources) ]] || apt-get update -qq >&2
  debian_sources >"$WORK/sources.list"
  [[ -s $WORK/sources.list ]] || die "apt has no Debian source to make a base image from"
  apt-config dump | sed -n '/^Acquire::\(Check-\|https\?::\)/p' >"$WORK/apt.conf"
  unshare --mount mmdebstrap --variant minbase --aptopt "$WORK/apt.conf" \
    --dpkgopt 'path-exclude=/usr/share/doc/*' --dpkgopt 'path-exclude=/usr/share/locale/*' \
    "$suite" "$WORK/debian.tar" "$WORK/sources.list" </dev/null >&2
  container=$(builder from scratch)
  builder add --quiet "$container" "$WORK/debian.tar" /
  builder config --env PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin "$container"
  builder commit --quiet --rm "$container" "$LOCAL_RUNTIME_IMAGE" >/dev/null
}

make_rust_image() { # NAME
  step "Making a Rust base image from this machine's toolchain"
  builder bud --isolation chroot --pull-never --build-arg "BASE=$LOCAL_RUNTIME_IMAGE" --tag "$1" \
    --file "$PROJECT/dev/e2e.d/rust.Dockerfile" "$(rustc --print sysroot)" >&2
}

# pack PROGRAM MEMBER ARCHIVE: archives an installed program as its maker does, and prints the archive's SHA-256.
pack() {
  if [[ ! -e $3 ]]; then
    mkdir -p "$(dirname "$3")"
    tar -C "$TOOLS/bin" --transform "s|.*|$2|" -c "$1" | gzip -1 >"$3.part"
    mv "$3.part" "$3"
  fi
  sha256sum <"$3" | cut -d' ' -f1
}

serve_tools() {
  local folder=$TOOLS/archives port=18480 arch helm_sum kustomize_sum
  arch=$(dpkg --print-architecture)
  helm_sum=$(pack helm "linux-$arch/helm" "$folder/helm-v$HELM_VERSION-linux-$arch.tar.gz")
  kustomize_sum=$(pack kustomize kustomize \
    "$folder/kustomize/v$KUSTOMIZE_VERSION/kustomize_v${KUSTOMIZE_VERSION}_linux_$arch.tar.gz")
  # The address is part of a layer's cache key, so the port is the same whenever it can be.
  while is_listening $port; do port=$((port + 1)); done
  busybox httpd -f -p 127.0.0.1:$port -h "$folder" 9>&- &
  TOOL_SERVER=$!
  within 10 "helm and kustomize are served on loopback" is_listening $port
  BUILD_FLAGS+=(
    --build-arg "HELM_URL=http://127.0.0.1:$port" --build-arg "HELM_SHA256_${arch^^}=$helm_sum"
    --build-arg "KUSTOMIZE_URL=http://127.0.0.1:$port" --build-arg "KUSTOMIZE_SHA256_${arch^^}=$kustomize_sum"
  )
}

is_listening() { [[ -n $(ss -Hltn "sport = :$1") ]]; }

stop_serving_tools() {
  [[ -z $TOOL_SERVER ]] || kill "$TOOL_SERVER" 2>/dev/null || true
  TOOL_SERVER=
}
