# No image is published. Build one, and load it into your nodes or push it to a registry of your own.
image:
  repository: skiff
  # Empty means the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
# For example: [{name: my-registry}]
imagePullSecrets: []

# One replica leads. The others stand by, and take over when it goes.
replicas: 1
# The Deployment's strategy. Use {type: Recreate} with a cache volume that only one pod can mount.
strategy: {}

# The name of the Deployment, Service and ServiceAccount. Empty means the release's name, with "-skiff" added unless it
# holds "skiff" already.
fullnameOverride: ""

# ---- What to deploy

# Applications to create, by name. Each has a `spec`, and may have `labels`, `annotations` and `finalizers`.
# Helm never deletes them: one that you remove here stays until you delete it with kubectl.
applications: {}
#  root:
#    spec:
#      project: default
#      source: {repoURL: https://git.example.com/me/home.git, path: apps}
#      destination: {server: https://kubernetes.default.svc, namespace: argocd}
#      syncPolicy:
#        automated: {prune: true, selfHeal: true}

# AppProjects to create, in the same form. Skiff makes the project `default` by itself.
projects: {}
#  platform:
#    spec:
#      sourceRepos: [https://git.example.com/me/home.git]
#      destinations: [{server: https://kubernetes.default.svc, namespace: "*"}]

# Credentials for single repositories, by name. Each becomes a Secret with these keys, and goes with the release.
repositories: {}
#  home:
#    url: https://git.example.com/me/home.git
#    username: me
#    password: a-token
#    # Plans on pull requests: github, gitlab or gitea. forgeToken and forgeApiUrl override the login and the address.
#    forge: gitea

# The same, for all repositories whose address starts with `url`.
repoCreds: {}

# ---- How Skiff behaves

# Keys of argocd-cm. They go into the ConfigMap skiff-cm and win over the same keys of argocd-cm, which the chart
# leaves alone. With --set, escape the dots: --set 'config.timeout\.reconciliation=60s'
config: {}
#  timeout.reconciliation: 60s

# The specs of ConfigManagementPlugins, by name. Their commands run in a sandbox in Skiff's container.
# readPaths opens more files to a plugin. `unconfined: true` turns its sandbox off, as a kernel without Landlock needs.
plugins: {}
#  greeter:
#    discover: {fileName: "*.tpl"}
#    generate: {command: [sh, -c, 'sed "s/WHO/$ARGOCD_ENV_WHO/" *.tpl']}

crds:
  # The chart leaves installed CRDs alone. With this, Skiff creates missing ones and adds missing fields.
  upgrade: true

# Namespaces besides the release's whose Applications Skiff manages: globs or /regex/, such as [team-*].
# An app's project must also list its namespace in sourceNamespaces.
applicationNamespaces: []

# Compare and log, and write nothing: for running beside Argo CD.
observe: false
# Hold back an automated sync's risky prunes until they are approved.
pruneGuard: true
# The pause after a wave with custom resources.
syncWaveDelay: 2s
# End a sync that takes longer, retries included. 0 means never.
syncTimeout: 0

notifications:
  # Where news of apps goes: an address of ntfy, Telegram, Pushover, Gotify, Slack, Discord or a plain webhook, such as
  # https://ntfy.sh/a-long-random-topic, or one on each line. With it, the chart makes the Secret skiff-secret. If you
  # keep that Secret yourself, leave this empty and add the key notifications.url to it.
  url: ""

dashboard:
  # "on", "read-only" or "off". The password is generated into the Secret skiff-dashboard, unless you supply a hash.
  mode: "on"
  # For a single sign-on proxy, which takes the place of the password. Set both or neither.
  # The header in which the proxy names the user, such as X-Forwarded-User.
  proxyHeader: ""
  # The proxy's addresses or networks. Whoever connects from one of them can claim any name.
  # Without proxyHeader, only their X-Forwarded-For is believed, as that of private addresses always is.
  trustedProxies: []

api:
  # Argo CD's API, for the argocd program and REST clients: "on", "read-only" or "off". Empty follows dashboard.mode.
  # Accounts and sign-on are keys of `config` or argocd-cm, and roles are in argocd-rbac-cm.
  mode: ""

log:
  # text or json
  format: text
  # error, warn, info or debug
  level: info

metrics:
  # Labels of Applications to report in argocd_app_labels.
  applicationLabels: []
  # Condition types to report in argocd_app_condition.
  applicationConditions: []

# ---- Rights

serviceAccount:
  create: true
  # Empty means the Deployment's name.
  name: ""
  annotations: {}

rbac:
  # Make a ClusterRole with these rules, and bind the ServiceAccount to it.
  create: true
  # Skiff applies whatever Git holds, so these equal cluster-admin. AppProjects set the limits for each app.
  rules:
    - apiGroups: ["*"]
      resources: ["*"]
      verbs: ["*"]
    - nonResourceURLs: ["*"]
      verbs: ["*"]

# ---- Network

# Listen on [::] in place of 0.0.0.0, for a cluster whose pods have IPv6 addresses.
ipv6: false

# Serves the dashboard, the API, /healthz, /readyz, /metrics and /api/webhook.
service:
  type: ClusterIP
  port: 8080
  annotations: {}

# A second Service under Argo CD's name, with ports 80 and 443, for the Ingresses and routes that you have.
# If Argo CD's is still there, delete it first. TLS is served with the Secret argocd-server-tls.
# Such routes pass every path, so /metrics is then refused to requests that come through a proxy.
argocdServer:
  enabled: false
  name: argocd-server
  type: ClusterIP
  annotations: {}

# Lets your Git server's webhooks, and if you like browsers, reach Skiff. Syncing needs no Ingress.
ingress:
  enabled: false
  className: ""
  # Empty means any host.
  host: ""
  # Let the dashboard and the API through as well. Set `tls` too, or the password travels in the clear.
  dashboard: false
  # The routes to let through. /metrics names every app and repository and asks for no password, so add it, or the
  # prefix /, only behind authentication.
  paths:
    - path: /api/webhook
      pathType: Exact
  annotations: {}
  # For example: [{hosts: [skiff.example.com], secretName: skiff-tls}]
  tls: []

# A route of the Gateway API to the dashboard, the API and webhooks, and not to /metrics.
httpRoute:
  enabled: false
  # For example: [{name: home, namespace: gateway, sectionName: https}]
  parentRefs: []
  hostnames: []
  annotations: {}

# Has the Prometheus operator scrape /metrics. Its CRDs must be installed first.
serviceMonitor:
  enabled: false
  interval: 30s
  # The labels by which your Prometheus selects ServiceMonitors, such as {release: kube-prometheus-stack}.
  labels: {}
  # The series get the job argocd-metrics, which rules made for Argo CD select. These come after that.
  relabelings: []

# Alerts on Skiff, its apps, clusters and repositories, for the Prometheus operator.
prometheusRule:
  enabled: false
  # The labels by which your Prometheus selects rules.
  labels: {}

# A Grafana dashboard, in a ConfigMap for Grafana's sidecar.
grafanaDashboard:
  enabled: false
  labels:
    grafana_dashboard: "1"
  annotations: {}

# ---- The pod

# Helm, Kustomize and plugins run in this container, and share a budget that Skiff takes from the memory limit.
resources:
  requests:
    cpu: 10m
    memory: 48Mi
  limits:
    memory: 512Mi

cache:
  # The volume for clones and charts, such as {emptyDir: {sizeLimit: 2Gi}}. Empty means a plain emptyDir.
  # Losing it costs one fetch for each repository. Keep it on disk: `medium: Memory` counts against the memory limit.
  volume: {}

# Variables for the container. One that the chart also sets is replaced.
extraEnv: []
#  - {name: HTTPS_PROXY, value: http://proxy.example.com:3128}
#  - {name: NO_PROXY, value: ".svc,.cluster.local,192.168.0.0/16"}

# The example makes a repository on the node readable as file:///repos/home.git. User 65532 must be able to read it, and
# the namespace must allow hostPath volumes, which the baseline and restricted Pod Security levels do not.
extraVolumes: []
#  - name: repos
#    hostPath: {path: /srv/git, type: Directory}
extraVolumeMounts: []
#  - {name: repos, mountPath: /repos, readOnly: true}

podAnnotations: {}
podLabels: {}
nodeSelector: {}
tolerations: []
affinity: {}
priorityClassName: ""

# These two meet the restricted Pod Security level.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  seccompProfile:
    type: RuntimeDefault
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]

# The timing of the probes of /healthz and /readyz. The timeouts allow for a small node under load.
livenessProbe:
  periodSeconds: 10
  timeoutSeconds: 5
  failureThreshold: 6
readinessProbe:
  periodSeconds: 5
  timeoutSeconds: 5
  failureThreshold: 3
