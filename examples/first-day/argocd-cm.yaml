# A LoadBalancer is Progressing until it has an address. On a cluster that hands out none, this script calls it Healthy.
# Apply it in Skiff's namespace: kubectl -n argocd apply -f argocd-cm.yaml
apiVersion: v1
kind: ConfigMap
metadata:
  name: argocd-cm
  labels:
    app.kubernetes.io/part-of: argocd
data:
  resource.customizations.health.Service: |
    if obj.spec.type == "LoadBalancer" then
      return { status = "Healthy", message = "No address is expected on this cluster" }
    end
    return { status = "Healthy" }
