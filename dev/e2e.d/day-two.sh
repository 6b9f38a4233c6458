# shellcheck shell=bash
# The command line on pods that really run: their logs, a restart and a crash loop.

skiff_in_pod() { home exec deployment/skiff -- skiff "$@"; }

publish_talker() { # SCRIPT
  mkdir -p "$CHECKOUT/apps/talker"
  cat >"$CHECKOUT/apps/talker/deployment.yaml" <<YAML
apiVersion: apps/v1
kind: Deployment
metadata: {name: talker}
spec:
  selector: {matchLabels: {app: talker}}
  template:
    metadata: {labels: {app: talker}}
    spec:
      terminationGracePeriodSeconds: 1
      containers: [{name: main, image: "$BUSYBOX_IMAGE", command: [sh, -c, '$1']}]
YAML
  publish "Let the talker run: $1"
}

talker_application() {
  cat <<YAML
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: talker
  finalizers: [resources-finalizer.argocd.argoproj.io]
spec:
  project: default
  source: {repoURL: "$REPOSITORY_URL", path: apps/talker}
  destination: {server: "https://kubernetes.default.svc", namespace: web}
  syncPolicy: {automated: {selfHeal: true}}
YAML
}

# Prints what --follow shows in some seconds. timeout exits with 124 only if the command was still following.
follow_talker() { # SECONDS
  home exec deployment/skiff -- sh -c "timeout $1 skiff logs talker --follow --tail 0; test \$? = 124"
}

# The exit code of skiff status depends on what it finds, so only its output counts.
talker_status() { skiff_in_pod status talker --output json || true; }

read_logs() {
  step "skiff logs and skiff restart"
  check "a finished hook's log is shown" prints migrated skiff_in_pod logs web --resource Job:migrate
  publish_talker 'echo started; while sleep 1; do echo tick; done'
  talker_application | home apply --filename -
  await_synced talker
  within 30 "a running pod's log is shown" prints 'started?tick*' skiff_in_pod logs talker
  check "--follow shows new lines only" prints 'tick?tick*' follow_talker 6
  check "skiff restart names the workload" prints '*Deployment web/talker*' skiff_in_pod restart talker
  within 60 "the restart rolls out" prints '2 NewReplicaSetAvailable' field web deployment/talker \
    '{.status.observedGeneration} {.status.conditions[?(@.type=="Progressing")].reason}'
  await_synced talker
}

crash_loop() {
  step "A crash loop"
  publish_talker 'echo no database; exit 1'
  within "$SYNC_SECONDS" "skiff status calls the app Broken" prints '*"attention": "Broken"*' talker_status
  within 60 "the crashed run's log is shown" prints '*no database*' skiff_in_pod logs talker --previous
  home delete applications.argoproj.io/talker --timeout 2m
}
