{{- $data := dict -}}
{{- range $key, $value := .Values.config -}}
  {{- if not (kindIs "invalid" $value) }}{{ $_ := set $data $key (include "skiff.text" $value) }}{{ end -}}
{{- end -}}
{{- range $name, $spec := .Values.plugins -}}
  {{- if $spec }}{{ $_ := set $data (print "plugin." $name) (toYaml $spec) }}{{ end -}}
{{- end -}}
apiVersion: v1
kind: ConfigMap
metadata:
  name: skiff-cm
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "skiff.labels" . | nindent 4 }}
    app.kubernetes.io/part-of: argocd
  annotations:
    {{- /* During an uninstall, a pod that outlived its settings would sync by other rules. */}}
    helm.sh/resource-policy: keep
{{- with $data }}
data:
  {{- range $key, $text := . }}
  {{ quote $key }}: {{ toJson $text }}
  {{- end }}
{{- end }}
