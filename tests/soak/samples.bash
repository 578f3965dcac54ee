# For a soak that leaves a JSON line in the file "samples" after each round.

# stays_flat FIELD SLACK: the last quarter's median against the second's, as caches fill in the first.
stays_flat() {
	local medians
	medians=$(jq -sc "[range(4) as \$i | .[length * \$i / 4 | floor:length * (\$i + 1) / 4 | floor]
		| map(.$1) | sort | .[length / 2 | floor]]" samples)
	echo "# $1, by quarter of $(wc -l <samples) rounds: $medians" >&3
	jq -e ".[0] > 0 and .[3] <= .[1] + $2" <<<"$medians"
}
