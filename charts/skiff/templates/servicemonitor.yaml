{{- if .Values.serviceMonitor.enabled -}}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "skiff.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- merge dict (.Values.serviceMonitor.labels | default dict) (include "skiff.labels" . | fromYaml) | toYaml | nindent 4 }}
spec:
  selector:
    matchLabels:
      {{- include "skiff.selector" . | nindent 6 }}
  endpoints:
    - port: http
      path: /metrics
      interval: {{ quote .Values.serviceMonitor.interval }}
      relabelings:
        - {action: replace, targetLabel: job, replacement: argocd-metrics}
      {{- with .Values.serviceMonitor.relabelings }}
        {{- toYaml . | nindent 8 }}
      {{- end }}
{{- end }}
