{{- if (.Values.httpRoute).enabled -}}
{{- $own := include "skiff.paths" . | fromYaml -}}
{{- $matches := list -}}
{{- range $own.exact }}{{ $matches = append $matches (dict "path" (dict "type" "Exact" "value" .)) }}{{ end -}}
{{- range concat $own.prefixes $own.grpc }}{{ $matches = append $matches (dict "path" (dict "type" "PathPrefix" "value" .)) }}{{ end -}}
{{- if not .Values.httpRoute.parentRefs }}{{ fail "httpRoute.enabled needs httpRoute.parentRefs" }}{{ end -}}
apiVersion: gateway.networking.k8s.io/v1
kind: HTTPRoute
metadata:
  name: {{ include "skiff.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "skiff.labels" . | nindent 4 }}
  {{- with .Values.httpRoute.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  parentRefs:
    {{- toYaml .Values.httpRoute.parentRefs | nindent 4 }}
  {{- with .Values.httpRoute.hostnames }}
  hostnames:
    {{- toYaml . | nindent 4 }}
  {{- end }}
  rules:
    {{- /* Before version 1.2 of the Gateway API, a rule holds at most 8 matches. */}}
    {{- range chunk 8 $matches }}
    - backendRefs:
        - {name: {{ include "skiff.name" $ }}, port: {{ $.Values.service.port }}}
      matches:
        {{- toYaml . | nindent 8 }}
    {{- end }}
{{- end }}
