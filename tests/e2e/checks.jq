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
