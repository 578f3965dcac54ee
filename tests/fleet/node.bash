# In the guest of kubernetes.bats: makes it a node, and waits for the DaemonSet to see a pod die.
modprobe -d "/host$MODULES" -a virtio_net veth
card=$(basename /sys/class/net/e*)
ip address add 10.0.2.15/24 dev "$card"
ip link set "$card" up

mkdir -p /etc/cni/net.d
cat >/etc/cni/net.d/lab.conflist <<'EOF'
{"cniVersion": "0.4.0", "name": "lab", "plugins": [{"type": "ptp", "ipam": {"type": "host-local", "subnet": "10.88.0.0/24"}}]}
EOF
rm -f /etc/cni/net.d/*podman*
cat >/etc/containerd/config.toml <<'EOF'
version = 2
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "localhost/pause:latest"
cni = {bin_dir = "/usr/lib/cni"}
[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
runtime_type = "io.containerd.runc.v2"
options = {SystemdCgroup = true}
EOF
systemctl start containerd
for image in memtrace api pause; do podman save "$image" | ctr -n k8s.io images import -; done

cat >/run/kubelet.yaml <<'EOF'
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
cgroupDriver: systemd
enableServer: false
healthzPort: 0
authentication: {webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
localStorageCapacityIsolation: false
makeIPTablesUtilChains: false
imageGCHighThresholdPercent: 100
evictionHard: {memory.available: 10Mi}
resolvConf: ""
EOF
"$KUBELET" --config /run/kubelet.yaml --kubeconfig node.conf --hostname-override node --node-ip 10.0.2.15 &>kubelet.log &

await grep -rqs '"ready"' /var/log/pods
touch monitoring
await grep -qs oom_kill.*shop /var/lib/prometheus/node-exporter/memtrace.prom
cp /var/lib/prometheus/node-exporter/memtrace.prom .
images/memtrace/build/memtrace-static show --json --workload shop/web-1/api >out.json
# For the kubelet to tell the API server.
sleep 20
