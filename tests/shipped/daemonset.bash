# In a guest: plays the container runtime, for memtrace and for a workload.
# shellcheck source=/dev/null
. "$E2E/there.bash"
manifest=$E2E/../../packaging/daemonset.yaml
app=kubepods/pod0a1b2c3d-1111-2222-3333-444455556666/$ID
mkdir -p "/sys/fs/cgroup/$app" /sys/fs/cgroup/kubepods/monitor /run/image/{proc,sys,dev,old} /var/log/containers
echo +memory | tee /sys/fs/cgroup/kubepods{,/pod*}/cgroup.subtree_control >/dev/null
echo 64M >"/sys/fs/cgroup/$app/memory.max"
touch "/var/log/containers/web-1_shop_api-$ID.log"
cp "$BUILD/memtrace-static" /run/image/memtrace

run_image() {
	local path mode
	mount --bind /run/image /run/image
	cd /run/image || return
	mount -t proc proc proc
	mount -t sysfs -o ro sysfs sys
	while read -r path mode; do
		mkdir -p "$path" ".$path"
		mount --bind -o "${mode:-rw}" "$path" ".$path"
	done < <(sed -n 's/.*mountPath: \([^,}]*\)/\1 /; s/, readOnly: true}/ro/p; s/ }$//p' "$manifest" | grep ^/)
	mount -o remount,bind,ro /run/image
	mapfile -t arguments < <(sed -n 's/^ *- \(--.*\)/\1/p' "$manifest")
	ulimit -l 64
	exec python3 - "$(sed -n 's/.*add: \[\(.*\)\]/\1/p' "$manifest")" "${arguments[@]}" <<-'EOF'
		import ctypes, os, re, sys
		numbers = dict(re.findall(r"#define CAP_(\w+)\s+(\d+)", open("/usr/include/linux/capability.h").read()))
		kept = [int(numbers[name]) for name in sys.argv[1].split(", ")]
		libc, PR_CAPBSET_DROP, MNT_DETACH = ctypes.CDLL(None), 24, 2
		assert libc.pivot_root(b".", b"old") == 0 and libc.umount2(b"/old", MNT_DETACH) == 0
		for number in set(range(64)) - set(kept):
		    libc.prctl(PR_CAPBSET_DROP, number)
		os.execve("/memtrace", ["memtrace", *sys.argv[2:]], {})
	EOF
}

# Its files exist only in its own mount namespace, and it runs as nobody.
in_container() {
	in_cgroup "$app" unshare --mount --pid --fork --cgroup bash -c "mount -t tmpfs app /app
		cp $BUILD/workloads/{portable,pressure} /app
		exec sh -c 'setpriv --reuid 65534 /app/$*; true'"
}

export manifest
export -f run_image
(echo $BASHPID >/sys/fs/cgroup/kubepods/monitor/cgroup.procs &&
	exec unshare --mount --cgroup --net --ipc --uts bash -ec run_image) >out.json &
tracer=$!
until_true eval "grep -q ready out.json || ! kill -0 $tracer"
kill -0 $tracer
mkdir /app
in_container portable unchecked || true
in_container pressure creep 100 30 || true
until_true grep -q oom_kill out.json
stop_watching
cp /var/lib/prometheus/node-exporter/memtrace.prom .
