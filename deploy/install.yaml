# Skiff for the namespace argocd. dev/generate writes this file from charts/skiff.
# Apply deploy/namespace and crds first. They are kept apart, so that deleting this file deletes no Application.
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: skiff
  namespace: "argocd"
  labels:
    app.kubernetes.io/name: skiff
    app.kubernetes.io/instance: "skiff"
    app.kubernetes.io/version: "0.1.0"
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: skiff-cm
  namespace: "argocd"
  labels:
    app.kubernetes.io/name: skiff
    app.kubernetes.io/instance: "skiff"
    app.kubernetes.io/version: "0.1.0"
    app.kubernetes.io/part-of: argocd
  annotations:
    helm.sh/resource-policy: keep
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: skiff-argocd
  labels:
    app.kubernetes.io/name: skiff
    app.kubernetes.io/instance: "skiff"
    app.kubernetes.io/version: "0.1.0"
rules:
  - apiGroups:
    - '*'
    resources:
    - '*'
    verbs:
    - '*'
  - nonResourceURLs:
    - '*'
    verbs:
    - '*'
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: skiff-argocd
  labels:
    app.kubernetes.io/name: skiff
    app.kubernetes.io/instance: "skiff"
    app.kubernetes.io/version: "0.1.0"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: skiff-argocd
subjects:
  - kind: ServiceAccount
    name: skiff
    namespace: "argocd"
---
apiVersion: v1
kind: Service
metadata:
  name: skiff
  namespace: "argocd"
  labels:
    app.kubernetes.io/name: skiff
    app.kubernetes.io/instance: "skiff"
    app.kubernetes.io/version: "0.1.0"
spec:
  type: ClusterIP
  selector:
    app.kubernetes.io/name: skiff
    app.kubernetes.io/instance: "skiff"
  ports:
    - name: http
      port: 8080
      targetPort: http
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: skiff
  namespace: "argocd"
  labels:
    app.kubernetes.io/name: skiff
    app.kubernetes.io/instance: "skiff"
    app.kubernetes.io/version: "0.1.0"
spec:
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: skiff
      app.kubernetes.io/instance: "skiff"
  template:
    metadata:
      labels:
        app.kubernetes.io/instance: skiff
        app.kubernetes.io/name: skiff
        app.kubernetes.io/version: 0.1.0
    spec:
      serviceAccountName: skiff
      enableServiceLinks: false
      securityContext:
        fsGroup: 65532
        runAsGroup: 65532
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: skiff
          image: "skiff:0.1.0"
          imagePullPolicy: IfNotPresent
          command: [skiff, run]
          env:
            - name: SKIFF_CACHE_DIR
              value: /var/cache/skiff
            - name: SKIFF_DASHBOARD
              value: "on"
            - name: SKIFF_LISTEN
              value: 0.0.0.0:8080
            - name: SKIFF_LOG_FORMAT
              value: text
            - name: SKIFF_LOG_LEVEL
              value: info
            - name: SKIFF_MEMORY_LIMIT
              valueFrom:
                resourceFieldRef:
                  divisor: "1"
                  resource: limits.memory
            - name: SKIFF_OBSERVE
              value: "false"
            - name: SKIFF_PRUNE_GUARD
              value: "true"
            - name: SKIFF_SERVICE_ACCOUNT
              value: skiff
            - name: SKIFF_SYNC_TIMEOUT
              value: "0"
            - name: SKIFF_SYNC_WAVE_DELAY
              value: 2s
            - name: SKIFF_UPGRADE_CRDS
              value: "true"
          ports:
            - name: http
              containerPort: 8080
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            failureThreshold: 6
            periodSeconds: 10
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            failureThreshold: 3
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            limits:
              memory: 512Mi
            requests:
              cpu: 10m
              memory: 48Mi
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop:
              - ALL
            readOnlyRootFilesystem: true
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - name: cache
              mountPath: /var/cache/skiff
            - name: tmp
              mountPath: /tmp
      volumes:
        - name: cache
          emptyDir: {}
        - name: tmp
          emptyDir: {}
