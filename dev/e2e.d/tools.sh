# shellcheck shell=bash
# The programs that the test needs.

# The default of one of the Dockerfile's build arguments.
dockerfile_default() { sed -n "s/^ARG $1=//p" "$PROJECT/Dockerfile"; }

KUBE_VERSION=1.34.3
HELM_VERSION=$(dockerfile_default HELM_VERSION)
KUSTOMIZE_VERSION=$(dockerfile_default KUSTOMIZE_VERSION)
TOOLS=$CACHE/tools-$KUBE_VERSION-$HELM_VERSION-$KUSTOMIZE_VERSION

install_packages() {
  local missing=() package
  has apt-get || die "this needs Debian"
  for package in buildah busybox-static containernetworking-plugins git iproute2 iptables mmdebstrap openssl; do
    [[ $(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  # Docker's packages hold these two as well, and installing Debian's would remove them.
  has containerd || missing+=(containerd)
  has runc || missing+=(runc)
  ((${#missing[@]} > 0)) || return 0
  step "Installing ${missing[*]}"
  apt-get update -qq >&2
  DEBIAN_FRONTEND=noninteractive apt-get install -qqy --no-remove --no-install-recommends "${missing[@]}" >&2
}

install_tools() {
  local conda
  PATH=$TOOLS/bin:$PATH
  [[ ! -e $TOOLS/complete ]] || return 0
  step "Installing Kubernetes $KUBE_VERSION, etcd, helm and kustomize in $TOOLS"
  conda=$(command -v micromamba || command -v mamba || command -v conda) || die "put micromamba, mamba or conda on PATH"
  rm -rf "$TOOLS"
  "$conda" create --yes --quiet --override-channels --channel conda-forge --prefix "$TOOLS" etcd=3.4.16 \
    kubernetes-{server,client,node}="$KUBE_VERSION" kubernetes-helm="${HELM_VERSION%.*}" kustomize="$KUSTOMIZE_VERSION" >&2
  touch "$TOOLS/complete"
}
