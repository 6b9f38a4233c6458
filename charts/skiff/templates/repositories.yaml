{{- range $type, $entries := dict "repository" .Values.repositories "repo-creds" .Values.repoCreds }}
{{- range $name, $entry := $entries }}
{{- if $entry }}
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ include "skiff.name" $ }}-{{ $type }}-{{ $name }}
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    {{- /* With the instance label, an app that tracks by label would prune a Secret that is not in its Git. */}}
    app.kubernetes.io/name: skiff
    argocd.argoproj.io/secret-type: {{ $type }}
data:
  {{- range $key, $value := $entry }}
  {{ $key }}: {{ include "skiff.text" $value | b64enc | quote }}
  {{- end }}
{{- end }}
{{- end }}
{{- end }}
