# Runs under memtrace: each line "NAME COMMAND..." of the file "commands", one after the other.
exec 4<all.json 5<> <(:)
unfinished=

# Each command starts with the ring empty, so that no test depends on its neighbours. Built-ins only,
# as any process started here would be traced too.
await_summary() {
	local line
	while kill -0 $PPID; do
		while IFS= read -r line <&4; do
			line=$unfinished$line unfinished=
			[[ $line != *'"type":"process",'*'"process":{"pid":'"$1",* ]] || return 0
		done
		unfinished+=$line
		read -r -t 0.05 <&5
	done
	exit 1
}

while read -r name command; do
	(echo $BASHPID >"$name.pid" && eval "exec $command") >"$name.log" 2>&1 </dev/null 4<&- 5<&-
	echo $? >"$name.status"
	read -r pid <"$name.pid"
	await_summary "$pid"
done <commands
