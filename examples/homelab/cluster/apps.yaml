# One Application for each folder of apps/. The app and its namespace are named after the folder.
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata:
  name: apps
spec:
  goTemplate: true
  goTemplateOptions:
    - missingkey=error
  generators:
    - git:
        repoURL: https://git.example.com/homelab.git
        revision: main
        directories:
          - path: apps/*
  template:
    metadata:
      name: "{{ .path.basenameNormalized }}"
    spec:
      project: homelab
      source:
        repoURL: https://git.example.com/homelab.git
        targetRevision: main
        path: "{{ .path.path }}"
      destination:
        server: https://kubernetes.default.svc
        namespace: "{{ .path.basenameNormalized }}"
      syncPolicy:
        automated:
          prune: true
          selfHeal: true
        syncOptions:
          - CreateNamespace=true
