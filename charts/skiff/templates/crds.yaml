{{- /*
Only a CRD that the cluster lacks is installed, so that an install over Argo CD's neither conflicts nor drops a field.
Skiff upgrades them itself. They are not in crds/, where Helm 4 would apply them over what is there.
*/}}
{{- range $path, $_ := .Files.Glob "files/*.yaml" }}
{{- $crd := $.Files.Get $path | fromYaml }}
{{- if not ($.Capabilities.APIVersions.Has (printf "argoproj.io/v1alpha1/%s" $crd.spec.names.kind)) }}
{{- $_ := set $crd.metadata "annotations" (dict "helm.sh/resource-policy" "keep") }}
---
{{ toYaml $crd }}
{{- end }}
{{- end }}
