# What the end-to-end test sets, besides the image. All else, the memory limit included, is the chart's default.
replicas: 2
image:
  pullPolicy: Never
config:
  kustomize.buildOptions: --enable-helm
extraVolumes:
  - name: repos
    persistentVolumeClaim: {claimName: repos, readOnly: true}
extraVolumeMounts:
  - {name: repos, mountPath: /repos, readOnly: true}
plugins:
  # Prints a ConfigMap only if it can read the file that the app names. It shows none of the file.
  reader:
    generate:
      command: [sh, -ec]
      args:
        - |
          cat "$ARGOCD_ENV_FILE" >/dev/null
          printf 'apiVersion: v1\nkind: ConfigMap\nmetadata: {name: read}\n'
