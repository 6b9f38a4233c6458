# An overlay: the base, with this cluster's version and size.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../bases/whoami
images:
  - name: traefik/whoami
    newTag: v1.10.3
replicas:
  - name: whoami
    count: 2
