# shellcheck shell=bash
# An app the size of kube-prometheus-stack: a chart with 4.4 MB of CRDs and a generated password, behind Kustomize.

OPERATOR=$CHECKOUT/apps/operator
OPERATOR_GROUP=operator.example.com
OPERATOR_CRDS=10

# Sections of fields with a description each, which is what fills the CRDs of real operators.
operator_crd() { # NUMBER
  local section field
  cat <<YAML
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: part$1s.$OPERATOR_GROUP}
spec:
  group: $OPERATOR_GROUP
  names: {kind: Part$1, plural: part$1s}
  scope: Namespaced
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
YAML
  for section in {1..59}; do
    printf '%12s%s\n' '' "section$section:" '' '  type: object' '' '  properties:'
    for field in {1..42}; do
      printf '%16s%s\n' '' "field$field:" '' '  type: string' '' '  maxLength: 253' \
        '' "  description: Field $field of section $section tells how a part of kind $1 runs."
    done
  done
}

# The chart is vendored, in the folder where Kustomize looks before it downloads one.
write_operator() {
  local chart=$OPERATOR/charts/operator number
  mkdir -p "$chart"/{crds,templates}
  echo '{apiVersion: v2, name: operator, version: 1.0.0}' >"$chart/Chart.yaml"
  echo 'edition: unset' >"$chart/values.yaml"
  for ((number = 1; number <= OPERATOR_CRDS; number++)); do operator_crd $number >"$chart/crds/part$number.yaml"; done
  cat >"$chart/templates/all.yaml" <<YAML
apiVersion: v1
kind: Secret
metadata: {name: admin}
data:
  password: {{ randAlphaNum 24 | b64enc | quote }}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
data:
  edition: {{ .Values.edition | quote }}
YAML
  cat >"$OPERATOR/kustomization.yaml" <<YAML
helmCharts:
  - {name: operator, releaseName: operator, namespace: operator, includeCRDs: true, valuesFile: values.yaml}
YAML
}

publish_operator() { # EDITION
  echo "edition: $1" >"$OPERATOR/values.yaml"
  publish "Deploy the operator's $1 edition"
}

operator_application() {
  cat <<YAML
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: operator}
spec:
  project: default
  source: {repoURL: "$REPOSITORY_URL", targetRevision: main, path: apps/operator}
  destination: {server: "https://kubernetes.default.svc", namespace: operator}
  syncPolicy:
    automated: {prune: true, selfHeal: true}
    syncOptions: [CreateNamespace=true, ServerSideApply=true]
YAML
}
