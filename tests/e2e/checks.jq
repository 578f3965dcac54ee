# Over the array of all lines of a trace.
def findings: map(select(.type == "finding"));
def findings($kind): findings | map(select(.kind == $kind));
def findings($kind; $cause): findings($kind) | map(select(.cause == $cause));
def alarms: findings | map(select(.severity != "notice"));
def one: if length == 1 then .[0] else error("expected one, found \(length)") end;
def death: findings | map(select(.severity == "critical")) | one;
def no_death: all(findings[]; .severity != "critical");
def failure($cause): findings("map_failed"; $cause) | if length > 0 then last else error("no \($cause)") end;
def behind_death: death.caused_by as $id | findings | map(select(.id == $id)) | one;
def total($id): map(select(.id == $id) | .count) | max;
def summaries: map(select(.type == "process"));
def events: map(select(.type == "event"));

# Over a finding or a site.
def functions: [.stack[]?.function];
def through($function): functions | index($function) != null;
def held_by($function): .sites[0] | through($function);

# Over an address. Exact up to 2^53.
def number: ltrimstr("0x") | explode | reduce .[] as $digit (0; . * 16 + $digit - (if $digit > 57 then 87 else 48 end));

# Over a finding.
def levels: [.history.samples[].value];
def mapped_bytes: [.layout.ranges[].bytes] | add;
def drawn_for($site): [.layout.ranges[] | select(.site == $site).bytes] | add;
def gaps: .layout | [.start, (.ranges[] | .start, .end), .end | number] | [range(0; length; 2) as $i | .[$i + 1] - .[$i]];
def at_address: (.layout.address | number) as $address
	| [.layout.near[] | select((.start | number) <= $address and $address < (.end | number))];
def holder_of($range): (.sites // .layout.sites)[$range.site];
def has_sound_history: [.history.samples[].age_ms] | . == (sort | reverse) and last == 0;
def has_sound_layout: ((.sites // .layout.sites) | length) as $sites
	| (.layout.ranges == null or all(gaps[]; . >= 0)) and all(.layout | .ranges[]?, .near[]?; (.site // -1) < $sites)
	and all(.layout.ranges[]?; .bytes > 0 and .bytes + (.largest_gap_bytes // 0) <= (.end | number) - (.start | number));

# Over the array of all lines.
def has_sound_pictures: findings | any(.[]; .history and .layout)
	and all(.[]; (.history == null or has_sound_history) and (.layout == null or has_sound_layout));
