/* NVIDIA's "NVRM: Xid" lines, in the wordings of drivers 418 to 595. */
#pragma once

#include "user/model/event.h"

/* `line` is untrusted. Leaves the event's time at zero. */
bool xid_parse_line(const char *line, struct xid_event *event);

/* The same from the driver's own function, which knows no owner. */
void xid_from_wire(const struct wire_xid *record, struct xid_event *event);
