# shellcheck shell=bash
# The Git repository that the app is deployed from, and the volume that brings it to Skiff's pods.

EXAMPLE=$PROJECT/examples/first-day
CHECKOUT=$WORK/checkout
REPOSITORY_URL=file:///repos/platform.git

checkout() {
  GIT_CONFIG_GLOBAL=/dev/null GIT_CONFIG_NOSYSTEM=1 \
    git -C "$CHECKOUT" -c user.name=e2e -c user.email=e2e@example.com "$@"
}

publish() { # MESSAGE
  checkout add --all
  checkout commit --quiet --message "$1"
  checkout push --quiet "$WORK/repos/platform.git" main
}

make_repository() {
  mkdir "$CHECKOUT"
  checkout init --quiet --initial-branch main
  checkout init --quiet --initial-branch main --bare "$WORK/repos/platform.git"
  cp -r "$EXAMPLE/apps" "$CHECKOUT/"
  sed -i "s|image: .*|image: $BUSYBOX_IMAGE|" "$CHECKOUT"/apps/web/*.yaml
  # Timestamps count whole seconds, so the hook must take several for the order to show.
  sed -i 's|command: .*|command: [sh, -c, "sleep 4; echo migrated"]|' "$CHECKOUT/apps/web/migrate.yaml"
  publish "Add the web app"
}

# Prints one of the example's files, pointed at this repository.
example() { sed "s|https://git.example.com/platform.git|$REPOSITORY_URL|" "$EXAMPLE/$1"; }

# The restricted Pod Security level forbids a hostPath in a pod, but not one behind a claim.
repository_volume() {
  cat <<YAML
apiVersion: v1
kind: PersistentVolume
metadata: {name: repos}
spec:
  accessModes: [ReadOnlyMany]
  capacity: {storage: 1Gi}
  hostPath: {path: $WORK/repos, type: Directory}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: repos}
spec:
  accessModes: [ReadOnlyMany]
  resources: {requests: {storage: 1Gi}}
  storageClassName: ""
  volumeName: repos
YAML
}
