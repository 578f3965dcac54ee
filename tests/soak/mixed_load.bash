# mixed_load.bash TREE...: in the guest. Each tree is a package's /usr.
# shellcheck source=/dev/null
. "$E2E/there.bash"
cp -r "$@" /
busybox ip link set lo up

build_package() {
	local source
	mkdir -p /tmp/package/{DEBIAN,usr/lib}
	cd /tmp/package/usr/lib || return
	for source in "$E2E"/../../user/base/*.c; do echo "$source"; done |
		xargs -P 2 -n 1 gcc -O2 -g -D_GNU_SOURCE -I"$E2E/../.." -c
	ar qcs libbase.a ./*.o
	printf '%s\n' 'Package: base' 'Version: 1' 'Architecture: amd64' 'Maintainer: memtrace' 'Description: test' >../../DEBIAN/control
	dpkg-deb -Zxz --build /tmp/package /tmp/base.deb
}

run_database() {
	local as=(setpriv --reuid=nobody --regid=nogroup --clear-groups) bin=/usr/lib/postgresql/15/bin
	install -d -o nobody /tmp/data
	cd /tmp/data || return
	"${as[@]}" $bin/initdb --no-sync .
	"${as[@]}" $bin/pg_ctl -D . -t 600 -o '-k /tmp -h ""' start
	"${as[@]}" $bin/pgbench -h /tmp -i postgres
	"${as[@]}" $bin/pgbench -h /tmp -c 4 -t 150 postgres
	"${as[@]}" $bin/pg_ctl -D . -t 600 stop
}

run_browser() {
	"$M" report "$E2E/../fixtures/schema-1.jsonl" -o /tmp/page.html
	chromium --headless --no-sandbox --disable-gpu --user-data-dir=/tmp/profile --screenshot=/out/page.png /tmp/page.html
}

run_suite() {
	cd /tmp || return
	# Some of Python's tests time out under emulation.
	python3 -m unittest -k kill -k terminate -k timeout -k signal -k abort -k zombie test.test_subprocess || true
	gdb -batch -ex starti -ex kill /bin/true
	stress-ng --vm 1 --vm-bytes 32M --fork 1 --kill 1 --malloc 1 --malloc-max 64 --timeout 20
}

watch --all --textfile out.prom
for job in build_package:build run_database:database run_browser:browser run_suite:suite; do
	cgroup=/sys/fs/cgroup/${job#*:}.service
	mkdir "$cgroup" && echo 1536M >"$cgroup/memory.max"
	(echo 0 >"$cgroup/cgroup.procs" && "${job%:*}") &>"${job#*:}.log" &
	jobs+=($!)
done
wait "${jobs[@]}" || true
stop_watching
