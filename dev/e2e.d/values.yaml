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
