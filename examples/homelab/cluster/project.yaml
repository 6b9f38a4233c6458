# What the apps may deploy, from where and to where.
apiVersion: argoproj.io/v1alpha1
kind: AppProject
metadata:
  name: homelab
  annotations:
    # Ahead of the apps that name it.
    argocd.argoproj.io/sync-wave: "-1"
spec:
  sourceRepos:
    - https://git.example.com/homelab.git
    - https://stefanprodan.github.io/podinfo
  destinations:
    - server: https://kubernetes.default.svc
      namespace: "*"
  # CreateNamespace=true needs this. Add the other cluster-scoped kinds that your charts bring, such as CRDs.
  clusterResourceWhitelist:
    - group: ""
      kind: Namespace
