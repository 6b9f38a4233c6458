# shellcheck shell=bash
# What a user does with Skiff, from installing it to removing it, and what must be seen at each step.

SKIFF_PODS=app.kubernetes.io/name=skiff
# A poll of Git and the hook, with room for a busy machine.
SYNC_SECONDS=120
DEFAULT_LIMIT=512Mi
# Enough for Skiff. kustomize takes about 180 MiB for the operator, and about 90 however low GOMEMLIMIT is.
LOW_LIMIT=80Mi

tell_story() {
  make_repository
  install_chart
  deploy_app
  look_inside_pods
  confine_plugin
  heal
  prune
  read_logs
  crash_loop
  kill_leader
  freeze_leader
  delete_leader
  upgrade_chart
  deploy_operator
  starve_operator
  uninstall_chart
}

home() { kube --namespace argocd "$@"; }
web() { kube --namespace web "$@"; }

# field NAMESPACE OBJECT JSONPATH
field() { kube --namespace "$1" get "$2" --output "jsonpath=$3"; }

# skiff_pods FIELD: prints that field of each of Skiff's pods.
skiff_pods() { home get pods --selector $SKIFF_PODS --output "jsonpath={.items[*]$1}"; }

lease_holder() { field argocd lease/skiff '{.spec.holderIdentity}'; }

leading_pod() { lease_holder | cut -d_ -f1; }

# Whether another pod than this one holds the Lease.
lease_left() { # POD
  local leader
  leader=$(leading_pod) || return
  echo "the Lease is held by '$leader'"
  [[ -n $leader && $leader != "$1" ]]
}

chart() { # VERB FLAG...
  helm "$1" skiff "$PROJECT/charts/skiff" --namespace argocd --wait --timeout 3m \
    --values "$PROJECT/dev/e2e.d/values.yaml" \
    --set "image.repository=${SKIFF_IMAGE%:*},image.tag=${SKIFF_IMAGE##*:}" "${@:2}"
}

await_synced() { # APP
  local commit paths='{.status.sync.revision} {.status.sync.status} {.status.health.status}'
  paths+=' {.status.operationState.phase}'
  commit=$(checkout rev-parse HEAD)
  within $SYNC_SECONDS "$1 is Synced and Healthy at ${commit:0:7}" \
    prints "$commit Synced Healthy Succeeded" field argocd "applications.argoproj.io/$1" "$paths"
}

# Shows that some replica still writes.
deploy_commit() { # NAME
  printf 'apiVersion: v1\nkind: ConfigMap\nmetadata: {name: %s}\n' "$1" >"$CHECKOUT/apps/web/$1.yaml"
  publish "Add $1"
  within $SYNC_SECONDS "a new commit is deployed" web get configmap "$1"
  await_synced web
}

await_page() {
  within 30 "the app's Service answers" prints welcome kube get --raw /api/v1/namespaces/web/services/web:80/proxy/
}

check_no_restarts() {
  check "neither replica has restarted" prints '0 0' skiff_pods '.status.containerStatuses[0].restartCount'
}

# Whether there are just two pods, both with this memory limit.
limited_to() { prints "$1 $1" skiff_pods '.spec.containers[0].resources.limits.memory'; }

install_chart() {
  step "helm install --wait"
  kube create namespace argocd
  kube label namespace argocd pod-security.kubernetes.io/enforce=restricted
  repository_volume | home apply --filename -
  chart install
  check "both replicas are ready" prints 2 field argocd deployment/skiff '{.status.readyReplicas}'
  check "they use the chart's ServiceAccount" prints 'skiff skiff' skiff_pods .spec.serviceAccountName
  check "they are limited to $DEFAULT_LIMIT" limited_to $DEFAULT_LIMIT
  within 30 "one of them leads" prints 'skiff-*_*' lease_holder
}

deploy_app() {
  step "The example app: a PreSync Job, then a Deployment"
  local migrated created
  example project.yaml | home apply --filename -
  example application.yaml | home apply --filename -
  await_synced web
  check "the Job ran" prints migrated web logs job/migrate
  migrated=$(field web job/migrate '{.status.completionTime}')
  created=$(field web deployment/web '{.metadata.creationTimestamp}')
  check "the Job ended ($migrated) before the Deployment was created ($created)" in_order "$migrated" "$created"
  await_page
}

in_order() { [[ -n $1 && ! $1 > $2 ]]; }

look_inside_pods() {
  step "Inside the pods"
  local pods pod
  pods=$(skiff_pods .metadata.name)
  for pod in $pods; do
    check "skiff doctor passes in $pod" home exec "$pod" -- skiff doctor
  done
  local shell=(home exec "$pod" -- sh -ec)
  check "the user is 65532:65532" prints 'uid=65532(skiff) gid=65532(skiff) *' "${shell[@]}" id
  check "the root is read-only" "${shell[@]}" 'grep -E "^[^ ]+ / [^ ]+ ro," /proc/mounts'
  check "helm renders a chart" prints '*kind: Deployment*' \
    "${shell[@]}" 'cd /tmp; helm create chart; helm template chart'
  check "kustomize builds the app" prints '*name: banner*' "${shell[@]}" \
    "cd /tmp; git clone --quiet $REPOSITORY_URL git; cd git/apps/web; kustomize create --autodetect; kustomize build"
}

reader_application() { # FILE
  cat <<YAML
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: reader}
spec:
  project: default
  source:
    repoURL: "$REPOSITORY_URL"
    path: apps/web
    plugin: {name: reader, env: [{name: FILE, value: "$1"}]}
  destination: {server: "https://kubernetes.default.svc", namespace: web}
YAML
}

confine_plugin() {
  step "A plugin in the sandbox"
  local token=/var/run/secrets/kubernetes.io/serviceaccount/token
  check "skiff doctor finds Landlock" prints '*Landlock confines*' home exec deployment/skiff -- skiff doctor
  check "Skiff's user can read the token" home exec deployment/skiff -- test -r $token
  reader_application /etc/passwd | home apply --filename -
  within 60 "the plugin renders" prints read field argocd applications.argoproj.io/reader '{.status.resources[*].name}'
  reader_application $token | home apply --filename -
  within 60 "it cannot read the token" prints "*$token: Permission denied*" comparison_error reader
  home delete applications.argoproj.io/reader
}

heal() {
  step "Self-heal"
  local text
  text=$(field web configmap/banner '{.data.text}')
  web patch configmap banner --type merge --patch '{"data": {"text": "Changed by hand"}}'
  within 60 "a change by hand is undone" prints "$text" field web configmap/banner '{.data.text}'
  await_synced web
}

prune() {
  step "Prune"
  rm "$CHECKOUT/apps/web/banner.yaml"
  publish "Remove the banner"
  within $SYNC_SECONDS "what left Git is deleted" prints '' web get configmap banner --ignore-not-found --output name
  await_synced web
  check_no_restarts
}

signal_pod() { # POD SIGNAL
  local container
  container=$(field argocd "pod/$1" '{.status.containerStatuses[0].containerID}')
  containers tasks kill --signal "$2" "${container#containerd://}"
}

await_both_ready() {
  within 60 "both replicas are ready" prints 'true true' skiff_pods '.status.containerStatuses[0].ready'
}

# Deleting the pod, even by force, would send SIGTERM first. The restarted container may go on leading, under the
# name that it finds in its cache volume.
kill_leader() {
  step "A leader killed with SIGKILL"
  local pod
  pod=$(leading_pod)
  signal_pod "$pod" SIGKILL
  within 60 "it is restarted" prints 1 field argocd "pod/$pod" '{.status.containerStatuses[0].restartCount}'
  deploy_commit after-kill
  await_both_ready
}

# As when its node is cut off: the leader neither renews the Lease nor frees it.
freeze_leader() {
  step "A leader that stops answering"
  local pod
  pod=$(leading_pod)
  signal_pod "$pod" SIGSTOP
  within 40 "the other replica takes the Lease" lease_left "$pod"
  signal_pod "$pod" SIGCONT
  deploy_commit after-freeze
  check "the old leader has not taken it back" lease_left "$pod"
  await_both_ready
}

delete_leader() {
  step "A leader whose pod is deleted"
  local pod
  pod=$(leading_pod)
  home delete pod "$pod" --wait=false
  # A Lease that nobody frees has at least 10 s left.
  within 8 "the Lease is handed over before it runs out" lease_left "$pod"
  within 60 "the pod is replaced" prints '' home get pod "$pod" --ignore-not-found --output name
}

upgrade_chart() {
  step "helm upgrade"
  chart upgrade --set-string podAnnotations.upgraded=yes
  within 60 "only the two new pods are left" prints 'yes:yes:' home get pods --selector $SKIFF_PODS \
    --output 'jsonpath={range .items[*]}{.metadata.annotations.upgraded}:{end}'
  deploy_commit after-upgrade
  check "a new pod leads" prints yes field argocd "pod/$(leading_pod)" '{.metadata.annotations.upgraded}'
  check_no_restarts
}

operator_password() { field operator secret/admin '{.data.password}'; }

comparison_error() { # APP
  field argocd "applications.argoproj.io/$1" '{.status.conditions[?(@.type=="ComparisonError")].message}'
}

await_operator() { # EDITION
  await_synced operator
  check "its $1 edition is live" prints "$1" field operator configmap/settings '{.data.edition}'
}

count_operator_crds() { kube get customresourcedefinitions --output name | grep -cF ".$OPERATOR_GROUP"; }

deploy_operator() {
  step "A chart with 4.4 MB of CRDs, under the default memory limit"
  write_operator
  publish_operator first
  operator_application | home apply --filename -
  await_operator first
  check "its CRDs are installed" prints "$OPERATOR_CRDS" count_operator_crds
  check "it has a password" prints '?*' operator_password
  check_no_restarts
}

starve_operator() {
  step "A memory limit that is too low for that chart"
  local password
  password=$(operator_password)
  chart upgrade --set resources.limits.memory=$LOW_LIMIT
  within 60 "only pods limited to $LOW_LIMIT are left" limited_to $LOW_LIMIT
  # No earlier render can stand in for this edition.
  publish_operator second
  within $SYNC_SECONDS "the operator's error names the value to raise" \
    prints '*resources.limits.memory*' comparison_error operator
  deploy_commit while-starved
  check "the other app has no such error" prints '' comparison_error web
  check "the password is unchanged" prints "$password" operator_password
  check_no_restarts

  step "The default memory limit again"
  chart upgrade
  within 60 "only pods limited to $DEFAULT_LIMIT are left" limited_to $DEFAULT_LIMIT
  await_operator second
  check "the error is gone" prints '' comparison_error operator
  check "the password has outlived the new render" prints "$password" operator_password
  check_no_restarts
}

# Prints the identity of all that must outlive Skiff, and whether it is being deleted.
survivors() {
  local columns=(--no-headers --output 'custom-columns=:.metadata.name,:.metadata.uid,:.metadata.deletionTimestamp')
  kube get customresourcedefinitions {applications,appprojects}.argoproj.io "${columns[@]}"
  home get applications.argoproj.io/web appprojects.argoproj.io/platform "${columns[@]}"
  web get deployment/web service/web configmap/after-upgrade "${columns[@]}"
  web get pods --selector app=web "${columns[@]}"
}

uninstall_chart() {
  step "helm uninstall"
  survivors >"$WORK/before"
  helm uninstall skiff --namespace argocd --wait --timeout 2m
  within 60 "Skiff is gone" prints '' home get deployments,pods,services --selector $SKIFF_PODS --output name
  survivors >"$WORK/after"
  check "the CRDs, the project, the Application and the app's pods are untouched" diff "$WORK/before" "$WORK/after"
  await_page
}
