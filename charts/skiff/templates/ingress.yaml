{{- if .Values.ingress.enabled -}}
{{- $paths := .Values.ingress.paths -}}
{{- if .Values.ingress.dashboard -}}
  {{- /* The prefix / would let /metrics through too. */ -}}
  {{- range list "/" "/login" }}{{ $paths = append $paths (dict "path" .) }}{{ end -}}
  {{- range list "/apps" "/sets" "/api" "/assets" }}{{ $paths = append $paths (dict "path" . "pathType" "Prefix") }}{{ end -}}
{{- end -}}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: {{ include "skiff.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "skiff.labels" . | nindent 4 }}
  {{- with .Values.ingress.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  {{- with .Values.ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- with .Values.ingress.tls }}
  tls:
    {{- toYaml . | nindent 4 }}
  {{- end }}
  rules:
    - http:
        paths:
          {{- range $paths }}
          - path: {{ quote .path }}
            pathType: {{ .pathType | default "Exact" }}
            backend:
              service:
                name: {{ include "skiff.name" $ }}
                port:
                  name: http
          {{- end }}
      {{- with .Values.ingress.host }}
      host: {{ quote . }}
      {{- end }}
{{- end }}
