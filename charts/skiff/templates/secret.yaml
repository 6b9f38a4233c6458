{{- with (.Values.notifications).url }}
apiVersion: v1
kind: Secret
metadata:
  name: skiff-secret
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    {{- /* With the instance label, an app that tracks by label would prune a Secret that is not in its Git. */}}
    app.kubernetes.io/name: skiff
data:
  notifications.url: {{ b64enc . | quote }}
{{- end }}
