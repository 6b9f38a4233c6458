# Wave -1 must be healthy before wave 0 is applied.
apiVersion: v1
kind: Service
metadata:
  name: web
  annotations:
    argocd.argoproj.io/sync-wave: "-1"
spec:
  type: ClusterIP
  selector:
    app: web
  ports:
    - port: 80
