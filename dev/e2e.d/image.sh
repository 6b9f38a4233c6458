# shellcheck shell=bash
# The images that the node runs, as archives.

SKIFF_IMAGE=localhost/skiff:e2e
SKIFF_ARCHIVE=$CACHE/skiff.tar
PAUSE_IMAGE=localhost/pause:e2e
BUSYBOX_IMAGE=localhost/busybox:e2e

make_skiff_image() {
  # An interrupted build leaves its containers in the store.
  builder rm --all >/dev/null
  if [[ -n ${SKIFF_E2E_IMAGE:-} ]]; then
    adopt_image "$SKIFF_E2E_IMAGE"
  elif [[ -n ${SKIFF_E2E_BINARY:-} ]]; then
    wrap_binary "$SKIFF_E2E_BINARY"
  else
    build_image
  fi
  save_image "$SKIFF_IMAGE" "$SKIFF_ARCHIVE"
  builder rmi --prune >/dev/null
}

# Gives the image in an archive the name that the test installs.
adopt_image() { # ARCHIVE
  step "Reading $1"
  local id format=oci-archive
  [[ -f $1 ]] || die "SKIFF_E2E_IMAGE names $1, which is no file"
  if tar -tf "$1" manifest.json &>/dev/null; then format=docker-archive; fi
  id=$(builder pull --quiet "$format:$(realpath "$1")")
  builder tag "$id" "$SKIFF_IMAGE"
}

# A build context that is named after the Dockerfile's compiling stage takes that stage's place.
wrap_binary() { # PROGRAM
  [[ -f $1 ]] || die "SKIFF_E2E_BINARY names $1, which is no file"
  install -D "$1" "$WORK/prebuilt/out/skiff"
  choose_base
  step "Building the image around $1"
  builder bud "${BUILD_FLAGS[@]}" --isolation chroot --pull-never --build-context "build=$WORK/prebuilt" \
    --tag "$SKIFF_IMAGE" "$PROJECT" >&2
  stop_serving_tools
}

build_image() {
  local profile=${SKIFF_E2E_PROFILE:-release}
  has cargo || die "put cargo on PATH, or name a ready image archive in SKIFF_E2E_IMAGE"
  vendor_crates
  choose_base
  step "Building the image with the $profile profile"
  BUILD_FLAGS+=(--isolation chroot --layers --pull-never --build-arg "CARGO_PROFILE=$profile")
  # The tag keeps the compiler's layers from being pruned.
  builder bud "${BUILD_FLAGS[@]}" --target build --tag "localhost/skiff-build:$profile" "$PROJECT" >&2
  builder bud "${BUILD_FLAGS[@]}" --tag "$SKIFF_IMAGE" "$PROJECT" >&2
  stop_serving_tools
}

# This machine's cargo fetches the crates, with its own mirrors, proxies and certificates. The build finds them
# through /.cargo, which cargo reads because it is above the working folder.
vendor_crates() {
  local folder=$CACHE/cargo
  BUILD_FLAGS+=(--volume "$folder:/.cargo:ro")
  if cmp --silent "$PROJECT/Cargo.lock" "$folder/Cargo.lock"; then return; fi
  step "Fetching the crates"
  rm -rf "$folder"
  mkdir "$folder"
  (cd "$PROJECT" && cargo vendor --quiet --locked --respect-source-config "$folder/vendor")
  # Build scripts run again when their files look newer than the cached layer.
  find "$folder/vendor" -exec touch --date 2020-01-01 {} +
  cat >"$folder/config.toml" <<TOML
[source]
crates-io.replace-with = "vendored"
vendored.directory = "/.cargo/vendor"
TOML
  cp "$PROJECT/Cargo.lock" "$folder/"
}

save_image() { # NAME ARCHIVE
  rm -f "$2"
  builder push --quiet "$1" "docker-archive:$2:$1"
}

# One image holds each pod's namespaces open. The other stands in for the example's images, and serves one page.
make_busybox_images() {
  step "Making the busybox images"
  local root=$WORK/busybox applet container
  mkdir -p "$root"/{bin,www}
  cp /bin/busybox "$root/bin/"
  for applet in sh echo sleep httpd; do ln -s busybox "$root/bin/$applet"; done
  echo welcome >"$root/www/index.html"
  container=$(builder from scratch)
  builder copy --quiet "$container" "$root" /
  builder config --env PATH=/bin --cmd 'sleep 2147483647' "$container"
  builder commit --quiet "$container" $PAUSE_IMAGE >/dev/null
  builder config --cmd 'httpd -f -p 80 -h /www' "$container"
  builder commit --quiet --rm "$container" $BUSYBOX_IMAGE >/dev/null
  save_image $PAUSE_IMAGE "$WORK/pause.tar"
  save_image $BUSYBOX_IMAGE "$WORK/busybox.tar"
}
