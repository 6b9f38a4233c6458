{{- if .Values.rbac.create -}}
{{- /* Releases in two namespaces may have one name. */ -}}
{{- $name := printf "%s-%s" (include "skiff.name" .) .Release.Namespace -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  labels:
    {{- include "skiff.labels" . | nindent 4 }}
rules:
  {{- toYaml .Values.rbac.rules | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}
  labels:
    {{- include "skiff.labels" . | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ $name }}
subjects:
  - kind: ServiceAccount
    name: {{ include "skiff.serviceAccountName" . }}
    namespace: {{ .Release.Namespace | quote }}
{{- end }}
