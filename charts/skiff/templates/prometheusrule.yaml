{{- if (.Values.prometheusRule).enabled -}}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "skiff.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- merge dict (.Values.prometheusRule.labels | default dict) (include "skiff.labels" . | fromYaml) | toYaml | nindent 4 }}
spec:
  {{- .Files.Get "monitoring/alerts.yaml" | trim | nindent 2 }}
{{- end }}
