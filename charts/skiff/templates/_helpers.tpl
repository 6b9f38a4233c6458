{{/* The name of the Deployment and of what belongs to it. */}}
{{- define "skiff.name" -}}
{{- $fromRelease := ternary .Release.Name (printf "%s-skiff" .Release.Name) (contains "skiff" .Release.Name) -}}
{{- .Values.fullnameOverride | default $fromRelease | trunc 63 | trimSuffix "-" -}}
{{- end -}}

{{- define "skiff.serviceAccountName" -}}
{{- .Values.serviceAccount.name | default (include "skiff.name" .) -}}
{{- end -}}

{{- define "skiff.image" -}}
{{- .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion -}}
{{- end -}}

{{- define "skiff.selector" -}}
app.kubernetes.io/name: skiff
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{/* Helm adds managed-by when it installs. Written here, it would be untrue in plain manifests. */}}
{{- define "skiff.labels" -}}
{{ include "skiff.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
{{- end -}}

{{/* A scalar as text. toString would spell 1234567 as 1.234567e+06. */}}
{{- define "skiff.text" -}}
{{- if kindIs "string" . }}{{ . }}{{ else }}{{ toJson . }}{{ end -}}
{{- end -}}

{{/* YAML reads a bare on or off as a boolean. */}}
{{- define "skiff.mode" -}}
{{- if kindIs "bool" .mode }}{{ ternary "on" "off" .mode }}{{ else }}{{ .mode | default "" }}{{ end -}}
{{- end -}}

{{- define "skiff.dashboardMode" -}}
{{- include "skiff.mode" .Values.dashboard -}}
{{- end -}}

{{/* The paths of the dashboard and the API, by how they match. The prefix / would let /metrics through too. */}}
{{- define "skiff.paths" -}}
exact: [/, /login]
prefixes: [/apps, /sets, /pulls, /api, /assets, /auth, /applications]
grpc:
  - /account.AccountService
  - /application.ApplicationService
  - /cluster.ClusterService
  - /cluster.SettingsService
  - /project.ProjectService
  - /repository.RepositoryService
  - /session.SessionService
  - /version.VersionService
{{- end -}}

{{/* The container's variables. Server-side apply refuses a name that is listed twice, so extraEnv replaces. */}}
{{- define "skiff.env" -}}
{{- if and .Values.dashboard.proxyHeader (empty .Values.dashboard.trustedProxies) -}}
  {{- fail "dashboard.proxyHeader needs dashboard.trustedProxies" -}}
{{- end -}}
{{- $own := dict
  "SKIFF_LISTEN" (ternary "[::]:8080" "0.0.0.0:8080" .Values.ipv6)
  "SKIFF_CACHE_DIR" "/var/cache/skiff"
  "SKIFF_SERVICE_ACCOUNT" (include "skiff.serviceAccountName" .)
  "SKIFF_UPGRADE_CRDS" .Values.crds.upgrade
  "SKIFF_APPLICATION_NAMESPACES" (join "," .Values.applicationNamespaces)
  "SKIFF_OBSERVE" .Values.observe
  "SKIFF_PRUNE_GUARD" .Values.pruneGuard
  "SKIFF_SYNC_WAVE_DELAY" .Values.syncWaveDelay
  "SKIFF_SYNC_TIMEOUT" .Values.syncTimeout
  "SKIFF_DASHBOARD" (include "skiff.dashboardMode" .)
  "SKIFF_DASHBOARD_PROXY_HEADER" (.Values.dashboard.proxyHeader | default "")
  "SKIFF_DASHBOARD_TRUSTED_PROXIES" (join "," .Values.dashboard.trustedProxies)
  "SKIFF_API" (include "skiff.mode" (.Values.api | default dict))
  "SKIFF_METRICS_THROUGH_PROXIES" (ternary "false" "" ((.Values.argocdServer | default dict).enabled | default false))
  "SKIFF_LOG_FORMAT" .Values.log.format
  "SKIFF_LOG_LEVEL" .Values.log.level
  "SKIFF_METRICS_APPLICATION_LABELS" (join "," .Values.metrics.applicationLabels)
  "SKIFF_METRICS_APPLICATION_CONDITIONS" (join "," .Values.metrics.applicationConditions)
-}}
{{- /* Skiff would read the limit from its cgroup, but not every node shows a container those files. */ -}}
{{- if ((.Values.resources).limits).memory -}}
  {{- $_ := set $own "SKIFF_MEMORY_LIMIT" (dict "resourceFieldRef" (dict "resource" "limits.memory" "divisor" "1")) -}}
{{- end -}}
{{- range .Values.extraEnv }}{{ $own = omit $own .name }}{{ end -}}
{{- $env := list -}}
{{- range $name, $value := $own -}}
  {{- if kindIs "map" $value -}}
    {{- $env = append $env (dict "name" $name "valueFrom" $value) -}}
  {{- else -}}
    {{- with include "skiff.text" $value }}{{ $env = append $env (dict "name" $name "value" .) }}{{ end -}}
  {{- end -}}
{{- end -}}
{{- concat $env (.Values.extraEnv | default list) | toYaml -}}
{{- end -}}
