# For workloads in which a comment "at NAME" marks a line that a test expects.

# at NAME: that line of the files in $SOURCES, as a jq filter that tests a frame.
at() {
	local file line
	IFS=: read -r file line _ < <(grep -sHnE "(//|#|/\*) at $1( \*/)?$" "$SOURCES"/*)
	echo "(.line == ${line:?no mark $1} and (\"/\" + (.file // \"\") | endswith(\"/${file##*/}\")))"
}

# leads_to FUNCTION [MARK]: a jq filter over a finding or a site, whose stack must have that function at that line.
leads_to() {
	echo "any(.stack[]?; .function == \"$1\" and $(at "${2:-${1##*.}}"))"
}
