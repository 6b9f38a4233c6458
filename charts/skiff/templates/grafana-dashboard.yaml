{{- if (.Values.grafanaDashboard).enabled -}}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "skiff.name" . | trunc 55 | trimSuffix "-" }}-grafana
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- merge dict (.Values.grafanaDashboard.labels | default dict) (include "skiff.labels" . | fromYaml) | toYaml | nindent 4 }}
  {{- with .Values.grafanaDashboard.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
data:
  skiff.json: {{ .Files.Get "monitoring/dashboard.json" | quote }}
{{- end }}
