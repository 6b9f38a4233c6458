# A chart from someone else's repository, with values from yours.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: podinfo
  # Removing this file then removes what the chart deployed.
  finalizers:
    - resources-finalizer.argocd.argoproj.io
spec:
  project: homelab
  sources:
    - repoURL: https://stefanprodan.github.io/podinfo
      chart: podinfo
      targetRevision: 6.7.1
      helm:
        # The chart's test pods have random names, so they would differ in each render.
        skipTests: true
        valueFiles:
          - $homelab/values/podinfo.yaml
    # With a ref and no path, this source deploys nothing. It only gives $homelab its meaning.
    - repoURL: https://git.example.com/homelab.git
      targetRevision: main
      ref: homelab
  destination:
    server: https://kubernetes.default.svc
    namespace: podinfo
  syncPolicy:
    automated:
      prune: true
      selfHeal: true
    syncOptions:
      - CreateNamespace=true
