# Skiff's namespace. It is kept apart from install.yaml, since deleting it deletes every Application.
apiVersion: v1
kind: Namespace
metadata:
  name: argocd
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
