# shellcheck shell=bash
# A one-node cluster of local processes, in a network namespace that has no route out.

NETWORK=skiff-e2e
HOST_ADDRESS=10.214.0.1
NODE_ADDRESS=10.214.0.2
POD_RANGE=10.244.0.0/24

export KUBECONFIG=$WORK/kubeconfig KUBECACHEDIR=$WORK/kubectl
export HELM_CACHE_HOME=$WORK/helm HELM_CONFIG_HOME=$WORK/helm HELM_DATA_HOME=$WORK/helm
# These would send helm to another cluster.
unset "${!HELM_KUBE@}"
export no_proxy=127.0.0.1,$NODE_ADDRESS,${no_proxy:-${NO_PROXY:-}}
export NO_PROXY=$no_proxy

kube() { timeout --foreground 60 kubectl "$@"; }

containers() { timeout --foreground 300 ctr --address "$WORK/containerd.sock" --namespace k8s.io "$@"; }

has_cluster() { [[ -e $WORK/pids ]]; }

start_cluster() {
  step "Starting Kubernetes $KUBE_VERSION"
  cd "$WORK" || return
  mkdir logs
  make_network
  start_control_plane
  start_node
}

load_image() { containers images import "$1" >&2; }

# A session of its own lets the process outlive the terminal when the cluster is kept.
spawn() { # NAME COMMAND...
  setsid nsenter --net=/run/netns/$NETWORK "${@:2}" </dev/null &>"logs/$1.log" 9>&- &
  echo $! >>pids
  disown
}

make_network() {
  ip netns add $NETWORK
  ip link add $NETWORK type veth peer name eth0 netns $NETWORK
  ip address add $HOST_ADDRESS/30 dev $NETWORK
  ip link set $NETWORK up
  ip -n $NETWORK address add $NODE_ADDRESS/30 dev eth0
  ip -n $NETWORK link set eth0 up
  ip -n $NETWORK link set lo up
  # The kubelet trusts every caller, so the machine's other users may reach only the API server.
  nsenter --net=/run/netns/$NETWORK iptables -A INPUT -i eth0 -p tcp ! --dport 6443 -j DROP
}

write_credentials() {
  local token
  token=$(openssl rand -hex 16)
  openssl genrsa -out accounts.key 2048 2>/dev/null
  echo "$token,admin,admin,system:masters" >tokens.csv
  install -m 600 /dev/null kubeconfig
  cat >kubeconfig <<YAML
apiVersion: v1
kind: Config
current-context: e2e
contexts:
  - name: e2e
    context: {cluster: e2e, user: admin}
clusters:
  - name: e2e
    cluster:
      server: https://$NODE_ADDRESS:6443
      certificate-authority: $WORK/certs/apiserver.crt
users:
  - name: admin
    user: {token: "$token"}
YAML
}

start_control_plane() {
  write_credentials
  spawn etcd etcd --data-dir etcd --unsafe-no-fsync \
    --listen-client-urls http://127.0.0.1:2379 --advertise-client-urls http://127.0.0.1:2379 \
    --listen-peer-urls http://127.0.0.1:2380 --initial-advertise-peer-urls http://127.0.0.1:2380 \
    --initial-cluster default=http://127.0.0.1:2380
  spawn apiserver kube-apiserver --etcd-servers http://127.0.0.1:2379 --cert-dir certs --secure-port 6443 \
    --bind-address $NODE_ADDRESS --advertise-address $NODE_ADDRESS --service-cluster-ip-range 10.96.0.0/16 \
    --token-auth-file tokens.csv --authorization-mode RBAC --kubelet-preferred-address-types InternalIP \
    --service-account-issuer https://kubernetes.default.svc \
    --service-account-key-file accounts.key --service-account-signing-key-file accounts.key
  within 120 "the API server is ready" kube get --raw /readyz
  spawn controller-manager kube-controller-manager --kubeconfig kubeconfig --leader-elect=false --secure-port 0 \
    --service-account-private-key-file accounts.key --root-ca-file certs/apiserver.crt
  spawn scheduler kube-scheduler --kubeconfig kubeconfig --leader-elect=false --secure-port 0
  within 120 "the controller manager works" kube get serviceaccount default
}

write_node_configuration() {
  mkdir cni
  cat >cni/10-e2e.conflist <<JSON
{
  "cniVersion": "1.0.0",
  "name": "e2e",
  "plugins": [{
    "type": "bridge",
    "bridge": "cni0",
    "isDefaultGateway": true,
    "ipam": {"type": "host-local", "subnet": "$POD_RANGE", "dataDir": "$WORK/ipam"}
  }]
}
JSON
  cat >containerd.toml <<TOML
version = 2
root = "$WORK/containerd"
grpc.address = "$WORK/containerd.sock"

[plugins."io.containerd.internal.v1.opt"]
path = "$WORK/opt"

[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "$PAUSE_IMAGE"
restrict_oom_score_adj = true
cni = { bin_dir = "/usr/lib/cni", conf_dir = "$WORK/cni" }
TOML
  # The node shares a machine: it manages no cgroup but its containers', and takes no full disk for its own problem.
  cat >kubelet.yaml <<YAML
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix://$WORK/containerd.sock
podLogsDir: $WORK/pod-logs
volumePluginDir: $WORK/volume-plugins
resolvConf: ""
cgroupDriver: cgroupfs
cgroupsPerQOS: false
enforceNodeAllocatable: []
failSwapOn: false
imageGCHighThresholdPercent: 100
evictionHard: {nodefs.available: "0%", imagefs.available: "0%"}
authentication:
  anonymous: {enabled: true}
  webhook: {enabled: false}
authorization: {mode: AlwaysAllow}
YAML
}

start_node() {
  write_node_configuration
  spawn node unshare --mount --pid --fork --mount-proc --kill-child bash "$PROJECT/dev/e2e.d/node.sh" $NODE_ADDRESS
  within 120 "the node is ready" kube wait --for condition=Ready node/e2e --timeout 1s
  # The zeros keep it from changing the machine's connection tracking.
  spawn proxy kube-proxy --kubeconfig kubeconfig --hostname-override e2e --cluster-cidr $POD_RANGE \
    --conntrack-max-per-core 0 --conntrack-tcp-timeout-established 0 --conntrack-tcp-timeout-close-wait 0
  within 60 "pods have a route to the API server" routes_to_api_server
}

routes_to_api_server() { nsenter --net=/run/netns/$NETWORK iptables-save -t nat | grep -F "$NODE_ADDRESS:6443"; }

print_logs() {
  local log pod
  for log in "$WORK"/logs/*.log; do show tail -n 12 "$log" | cut -c -300; done
  kube get --raw /readyz --request-timeout 5s &>/dev/null || return 0
  show kube get pods,jobs,deployments,leases,persistentvolumeclaims --all-namespaces --output wide
  show kube get events --all-namespaces --sort-by .metadata.creationTimestamp
  show kube get applications.argoproj.io --all-namespaces --output yaml
  # The kubelet's files hold the logs of restarted containers too.
  for pod in "$WORK"/pod-logs/*/*/*.log; do [[ ! -s $pod ]] || show tail -n 60 "$pod"; done
}

show() {
  printf '\n--- %s\n' "$*"
  "$@" 2>&1
}

# A recorded id may by now be another process's, but not one inside the cluster's network.
running_processes() { ip netns pids $NETWORK 2>/dev/null | grep -Fxf "$WORK/pids"; }

stop_processes() {
  local pid attempt
  for pid in $(running_processes); do kill -KILL "$pid" || true; done
  for ((attempt = 0; attempt < 100; attempt++)); do
    [[ -n $(ip netns pids $NETWORK 2>/dev/null) ]] || break
    sleep 0.1
  done
}

# A killed container leaves an empty cgroup that bears its id.
remove_cgroups() {
  local task
  # One that is still dying holds its cgroup.
  sleep 1
  for task in "$WORK"/containerd/io.containerd.runtime.v2.task/k8s.io/*; do
    [[ ! -d $task ]] || find /sys/fs/cgroup -depth -type d -name "${task##*/}" -delete || true
  done
}

remove_cluster() {
  if has_cluster; then
    stop_processes
    remove_cgroups
  fi
  [[ ! -e /sys/class/net/$NETWORK ]] || ip link delete $NETWORK
  [[ ! -e /run/netns/$NETWORK ]] || ip netns delete $NETWORK
  rm -rf --one-file-system "$WORK"
}
