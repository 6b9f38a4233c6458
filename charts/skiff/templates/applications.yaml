{{- range $kind, $entries := dict "AppProject" .Values.projects "Application" .Values.applications }}
{{- range $name, $entry := $entries }}
{{- if $entry }}
---
apiVersion: argoproj.io/v1alpha1
kind: {{ $kind }}
metadata:
  name: {{ quote $name }}
  namespace: {{ $.Release.Namespace | quote }}
  {{- /* Deleting an Application can delete all that it deployed. */}}
  {{- $annotations := dict "helm.sh/resource-policy" "keep" }}
  {{- $labels := dict }}
  {{- /*
  Helm refuses a kind that the cluster does not serve yet, unless it is a hook. The marks let the next upgrade adopt
  it as an ordinary resource. With no cluster, Helm knows no kinds at all, and no hook is made.
  */}}
  {{- $serves := $.Capabilities.APIVersions }}
  {{- if and ($serves.Has "v1/Namespace") (not ($serves.Has (printf "argoproj.io/v1alpha1/%s" $kind))) }}
  {{- $_ := set $annotations "helm.sh/hook" "post-install,post-upgrade" }}
  {{- $_ := set $annotations "helm.sh/hook-weight" (ternary "0" "1" (eq $kind "AppProject")) }}
  {{- $_ := set $annotations "meta.helm.sh/release-name" $.Release.Name }}
  {{- $_ := set $annotations "meta.helm.sh/release-namespace" $.Release.Namespace }}
  {{- $_ := set $labels "app.kubernetes.io/managed-by" "Helm" }}
  {{- end }}
  {{- with merge $labels ($entry.labels | default dict) }}
  labels:
    {{- toYaml . | nindent 4 }}
  {{- end }}
  annotations:
    {{- merge $annotations ($entry.annotations | default dict) | toYaml | nindent 4 }}
  {{- with $entry.finalizers }}
  finalizers:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  {{- toYaml $entry.spec | nindent 2 }}
{{- end }}
{{- end }}
{{- end }}
