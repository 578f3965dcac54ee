# For the tests that run real container runtimes, in a guest with systemd.

# prepare_images: leaves a build context for each image in images/, made of this machine's files.
prepare_images() {
	local python
	python=$(realpath /usr/bin/python3)
	mkdir -p images/{memtrace/build,api/root,pause}
	cp "$E2E/../../packaging/Containerfile" images/memtrace
	cp "$BUILD/memtrace-static" images/memtrace/build
	# shellcheck disable=SC2046 # one path a word
	cp -rL --parents "$python" $(ldd "$python" | grep -o '/[^ ]*') "/usr/lib/${python##*/}"/{encodings,os.py} images/api/root
	cp "$E2E/../workloads/python/service.py" images/api/root
	printf '%s\n' 'FROM scratch' 'COPY root /' "ENTRYPOINT [\"$python\", \"-S\", \"/service.py\"]" >images/api/Containerfile
	cp /bin/busybox images/pause
	printf '%s\n' 'FROM scratch' 'COPY busybox /sleep' 'ENTRYPOINT ["/sleep", "9999"]' >images/pause/Containerfile
}

# in_runtime_guest <<'EOF': runs the script there, in this folder, once Podman has built the images.
in_runtime_guest() {
	local root
	root=$("$E2E/../lab/debian-root" podman,crun,containerd,runc,containernetworking-plugins,iproute2,kmod,busybox-static)
	{
		cat <<-'EOF'
			set -ex
			cd /out
			await() { for _ in $(seq 200); do "$@" && return; sleep 1; done; false; }
			systemctl stop containerd
			# The root is an overlay, on which the runtimes cannot lay their own.
			for folder in containers containerd kubelet; do mkdir -p /var/lib/$folder && mount -t tmpfs $folder /var/lib/$folder; done
			for image in images/*; do podman build -q --network none -t "${image##*/}" "$image"; done
		EOF
		cat
	} >script
	OUT=$PWD GUEST_S=1200 GUEST_MB=3072 GUEST_APPEND=systemd_root=$root "$E2E/../lab/guest" 6.12 'bash /out/script' 3>&-
}

# A filter over the service's OOM kill.
# shellcheck disable=SC2034 # for the tests
NAMES_LIMIT_AND_LINE='.cause == "cgroup" and .evidence.limit_bytes == 67108864
	and any(.keepers[0].stack[]; .function == "remember" and .file == "/service.py" and .line == 8)'
