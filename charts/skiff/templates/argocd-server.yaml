{{- if (.Values.argocdServer).enabled -}}
{{- $labels := dict "app.kubernetes.io/name" "argocd-server" "app.kubernetes.io/component" "server" "app.kubernetes.io/part-of" "argocd" -}}
apiVersion: v1
kind: Service
metadata:
  name: {{ .Values.argocdServer.name | default "argocd-server" }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- /* Under Skiff's own name, the ServiceMonitor would scrape each pod twice. */}}
    {{- merge $labels (include "skiff.labels" . | fromYaml) | toYaml | nindent 4 }}
  {{- with .Values.argocdServer.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ .Values.argocdServer.type | default "ClusterIP" }}
  selector:
    {{- include "skiff.selector" . | nindent 4 }}
  ports:
    {{- /* The one port tells TLS from plain text by itself. */}}
    - {name: http, port: 80, targetPort: http}
    - {name: https, port: 443, targetPort: http}
{{- end }}
