#!/usr/bin/env bats
# packaging/daemonset.yaml on a real cluster of one node. The kubelet and containerd run in the guest. The control
# plane would crawl there, so it runs on this machine's loopback.
load ../e2e/helpers
load images

free_port() {
	python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])'
}

# kubeconfig SERVER
kubeconfig() {
	jq -n --arg server "$1" '{apiVersion: "v1", kind: "Config", "current-context": "lab",
		clusters: [{name: "lab", cluster: {server: $server, "insecure-skip-tls-verify": true}}],
		users: [{name: "lab", user: {token: env.TOKEN}}], contexts: [{name: "lab", context: {cluster: "lab", user: "lab"}}]}'
}

# serve COMMAND...
serve() {
	"$@" &>"${1##*/}.log" 3>&- &
	echo $! >>servers
}

start_control_plane() {
	local store peer
	store=http://127.0.0.1:$(free_port) peer=http://127.0.0.1:$(free_port)
	openssl genrsa -out key.pem
	echo "$TOKEN,lab,lab,system:masters" >tokens
	serve "$("$E2E/../lab/runtime" etcd)/bin/etcd" --listen-client-urls "$store" --advertise-client-urls "$store" \
		--listen-peer-urls "$peer"
	serve "$SERVER/bin/kube-apiserver" --bind-address 127.0.0.1 --secure-port "$PORT" --etcd-servers "$store" \
		--cert-dir certificates --token-auth-file tokens --anonymous-auth=false --service-account-issuer lab \
		--service-account-key-file key.pem --service-account-signing-key-file key.pem --advertise-address 10.0.2.100 \
		--endpoint-reconciler-type none --disable-admission-plugins ServiceAccount
	for _ in {1..100}; do ! kubectl get namespace kube-system || break; sleep 1; done
	serve "$SERVER/bin/kube-scheduler" --kubeconfig here.conf --secure-port 0 --leader-elect=false
	serve "$SERVER/bin/kube-controller-manager" --kubeconfig here.conf --secure-port 0 --leader-elect=false \
		--controllers daemonset-controller
}

kubectl() {
	"$CLIENT/bin/kubectl" --kubeconfig here.conf --cache-dir cache "$@"
}

setup_file() {
	cd "$BATS_FILE_TMPDIR" || return
	SERVER=$("$E2E/../lab/runtime" kubernetes-server) CLIENT=$("$E2E/../lab/runtime" kubernetes-client) PORT=$(free_port)
	export TOKEN=$SRANDOM$SRANDOM
	kubeconfig "https://127.0.0.1:$PORT" >here.conf
	kubeconfig "https://10.0.2.100:$PORT" >node.conf
	start_control_plane
	sed 's|image: memtrace|image: localhost/memtrace|' "$E2E/../../packaging/daemonset.yaml" | kubectl -n kube-system apply -f -
	kubectl create namespace shop
	(
		until [ -e monitoring ]; do sleep 1; done
		kubectl -n shop run web-1 --image localhost/api --restart Never --overrides '{"spec": {"nodeName": "node", "containers": [{
			"name": "api", "image": "localhost/api", "imagePullPolicy": "Never", "resources": {"limits": {"memory": "64Mi"}}}]}}'
	) 3>&- &
	echo $! >>servers
	prepare_images
	cp "$BATS_TEST_DIRNAME/node.bash" .
	GUEST_PORT_OUT=$PORT in_runtime_guest <<<"KUBELET=/host$SERVER/bin/kubelet; . ./node.bash" ||
		{ kubectl describe pods -A | tail -n 60 && tail -n 30 kubelet.log && false; }
	kubectl -n shop get pod web-1 -o json >pod.status
	keep_json
}

teardown_file() {
	xargs kill -9 <"$BATS_FILE_TMPDIR/servers" 2>/dev/null || true
}

setup() {
	cd "$BATS_FILE_TMPDIR" || return
}

@test "Kubernetes: a Python pod's OOM kill has its names, its limit and its line" {
	expect 'one | .status.containerStatuses[0].state.terminated.reason == "OOMKilled"' pod.status
	expect "death | (.process | .pod_namespace == \"shop\" and .pod_name == \"web-1\" and .container_name == \"api\"
		and .pod_uid == $(jq .metadata.uid pod.status)) and $NAMES_LIMIT_AND_LINE"
}

@test "Kubernetes: the node's textfile has the death" {
	says 'memtrace_deaths_total{kind="oom_kill",cause="cgroup",workload="shop/web-1/api"} 1' memtrace.prom
}
