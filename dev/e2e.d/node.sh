#!/usr/bin/env bash
# Runs containerd and the kubelet in the current folder, as the first process of new mount and PID namespaces.
# Killing it therefore ends every container and drops every mount.
set -euo pipefail
(($$ == 1)) || { echo "dev/e2e runs this, in namespaces of its own" >&2; exit 2; }
address=$1

mount --make-rshared /
for folder in /run /var/log /var/lib/kubelet /var/lib/cni; do
  mkdir -p $folder
  mount -t tmpfs tmpfs $folder
done

# The kubelet changes these for the whole machine, so it gets copies.
for setting in /proc/sys/vm/{overcommit_memory,panic_on_oom} \
  /proc/sys/kernel/{panic,panic_on_oops,keys/root_maxkeys,keys/root_maxbytes}; do
  [[ -e $setting ]] || continue
  cat "$setting" >"/run/${setting##*/}"
  mount --bind "/run/${setting##*/}" "$setting"
done

containerd --config containerd.toml &>logs/containerd.log &
until [[ -S containerd.sock ]]; do sleep 0.2; done
for archive in pause.tar busybox.tar; do
  ctr --address containerd.sock --namespace k8s.io images import $archive
done
kubelet --config kubelet.yaml --kubeconfig kubeconfig --root-dir "$PWD/kubelet" --cert-dir "$PWD/kubelet-certs" \
  --hostname-override e2e --node-ip "$address" &>logs/kubelet.log &
wait
