{{- if .Values.ingress.enabled -}}
{{- $paths := .Values.ingress.paths -}}
{{- if .Values.ingress.dashboard -}}
  {{- $own := include "skiff.paths" . | fromYaml -}}
  {{- range $own.exact }}{{ $paths = append $paths (dict "path" .) }}{{ end -}}
  {{- range $own.prefixes }}{{ $paths = append $paths (dict "path" . "pathType" "Prefix") }}{{ end -}}
  {{- /* Some versions of ingress-nginx refuse the whole Ingress for a dot in a path of the type Prefix. */ -}}
  {{- range $own.grpc }}{{ $paths = append $paths (dict "path" . "pathType" "ImplementationSpecific") }}{{ end -}}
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
