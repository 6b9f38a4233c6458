apiVersion: v2
name: skiff
description: A drop-in replacement for Argo CD in one small binary
type: application
version: 0.1.0
appVersion: 0.1.0
# Without "-0", a version such as v1.30.2-eks-1 would count as a pre-release and be refused.
kubeVersion: ">=1.24.0-0"
keywords: [gitops, argocd]
