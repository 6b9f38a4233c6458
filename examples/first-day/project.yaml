# What the apps of this project may deploy, from where and to where.
# Apply it in Skiff's namespace: kubectl -n argocd apply -f project.yaml
apiVersion: argoproj.io/v1alpha1
kind: AppProject
metadata:
  name: platform
spec:
  sourceRepos:
    - https://git.example.com/platform.git
  destinations:
    - server: https://kubernetes.default.svc
      namespace: web
  # CreateNamespace=true needs this.
  clusterResourceWhitelist:
    - group: ""
      kind: Namespace
  namespaceResourceBlacklist:
    - group: ""
      kind: ResourceQuota
    - group: ""
      kind: LimitRange
