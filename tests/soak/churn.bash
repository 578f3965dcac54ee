# Runs in a guest for $minutes: every kind of arrival and death, with a line in "samples" after each round.
# shellcheck source=tests/e2e/there.bash
. "$E2E/there.bash"
: "${minutes:?}" "${bpftool:?}"

# Each round has programs and containers that memtrace has never seen.
churn() {
	local new=/run/round$1 group
	printf -v group 'docker-%012x%052x.scope' "$1" 0
	mkdir "$new" "/sys/fs/cgroup/$group"
	cp "$W"/{endings,leak32,libdrv32.so,pressure} "$new"
	echo 24M >"/sys/fs/cgroup/$group/memory.max"
	ends_with 139 in_cgroup "$group" "$new/endings" null
	ends_with 137 in_cgroup "$group" "$new/pressure" touch_unevictable 99
	ends_with 139 "$new/leak32"
	ends_with 139 "$W/load" failing_calls 2 200 20
	"$W/lifecycle" storms 10
	rm -r "$new"
	until_true rmdir "/sys/fs/cgroup/$group"
}

# swept_cgroups is left out: it is a cache that only eviction empties, in memory that is allocated at the start.
hash_maps() {
	local id
	for id in $(bpf_ids map "$tracer"); do
		"$bpftool" map show id "$id" | awk '$2 ~ /hash$/ && $4 != "swept_cgroups" { print $4 ":" $1 + 0 }'
	done
}

count_entries() {
	"$bpftool" -j map dump id "$1" | awk '{ count += gsub(/[{]"key":[[]/, "") } END { print count + 0 }'
}

sample() {
	local files=(/proc/"$tracer"/fd/*) entries='' map
	for map in $maps; do
		entries+="${entries:+,}\"${map%:*}\":$(count_entries "${map#*:}")"
	done
	echo "{\"round\":$1,\"seconds\":$SECONDS,\"files\":${#files[@]},\"entries\":{$entries}," \
		"\"resident_kib\":$(awk '/^VmRSS/ { print $2 }' "/proc/$tracer/status")}"
}

watch --all --textfile /run/m.prom --interval 1s 2>errors
maps=$(hash_maps)
SECONDS=0
for ((round = 1; SECONDS < minutes * 60; round++)); do
	churn "$round" >round.log 2>&1
	sample "$round" >>samples
done
stop_watching
cp /run/m.prom .
