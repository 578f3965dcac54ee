# For scripts that drive memtrace on a terminal, after there.bash. The terminal is a tmux of their own.
export LANG=C.UTF-8
unset LC_ALL LC_CTYPE TMUX

# A guest's test folder cannot hold a socket.
socket=${MEMTRACE_GUEST:+/run/}tmux.socket

pane() {
	tmux -u -S "$socket" "$@"
}

# open_terminal WIDTH HEIGHT: with dash, which unlike bash does not mend the modes that a program leaves behind.
open_terminal() {
	tmux -u -S "$socket" -f /dev/null -D >/dev/null 2>&1 &
	until_true test -S "$socket"
	pane set -g default-terminal screen \; new-session -d -x "$1" -y "$2" env PS1='ready> ' dash -i
	shows '^ready>'
	read -r tty shell < <(pane display -p '#{pane_tty} #{pane_pid}')
	modes=$(stty -g -F "$tty")
}

press() {
	pane send-keys "$@"
}

# enter COMMAND: on a screen that has been wiped.
enter() {
	pane send-keys -R \; clear-history \; send-keys -l "$1" \; send-keys Enter
}

resize() {
	pane resize-window -x "$1" -y "$2"
}

screen_matches() {
	pane capture-pane -p >screen && grep -qzP -- "(?m)$1" screen
}

# shows PERL_REGEX: waits for it, and leaves what is on the screen in the file "screen".
shows() {
	until_true screen_matches "$1" || { cat screen && false; }
}

# lacks PERL_REGEX: the screen that `shows` saw last.
lacks() {
	! grep -qzP -- "(?m)$1" screen || { echo "unwanted: $1" && cat screen && false; }
}

# prompt_is_back: with the terminal as it was at first.
prompt_is_back() {
	shows 'ready>\s*\z'
	[ "$(pane display -p '#{alternate_on} #{cursor_flag} #{keypad_cursor_flag}')" = '0 1 0' ]
	[ "$(stty -g -F "$tty")" = "$modes" ]
}

signal_foreground() {
	kill "-$1" "$(pgrep -P "$shell")"
}

# dripping PERCENT [NAME]: starts a slow leak from that share of its RLIMIT_AS, as $target.
dripping() {
	cp "$W/growth" "${2:-growth}"
	"./${2:-growth}" drip "$1" &
	# shellcheck disable=SC2034 # for the caller
	target=$!
	until_true rm waiting
}
