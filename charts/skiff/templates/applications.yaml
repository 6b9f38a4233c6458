{{- range $kind, $entries := dict "AppProject" .Values.projects "Application" .Values.applications }}
{{- range $name, $entry := $entries }}
{{- if $entry }}
---
apiVersion: argoproj.io/v1alpha1
kind: {{ $kind }}
metadata:
  name: {{ quote $name }}
  namespace: {{ $.Release.Namespace | quote }}
  {{- with $entry.labels }}
  labels:
    {{- toYaml . | nindent 4 }}
  {{- end }}
  annotations:
    {{- /* Deleting an Application can delete all that it deployed. */}}
    {{- merge (dict "helm.sh/resource-policy" "keep") ($entry.annotations | default dict) | toYaml | nindent 4 }}
  {{- with $entry.finalizers }}
  finalizers:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  {{- toYaml $entry.spec | nindent 2 }}
{{- end }}
{{- end }}
{{- end }}
