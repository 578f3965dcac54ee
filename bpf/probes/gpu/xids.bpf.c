/*
 * NVIDIA's driver calls nv_report_error() once for each Xid, just after logging it, and even when
 * it is set not to log. The running task is an interrupt thread or a bystander, so the record
 * names nobody: only the log line has the owner's pid, and the loader joins the two.
 */
#include "bpf/lib/ring.h"

SEC("kprobe")
int BPF_KPROBE(on_xid, struct pci_dev *device, __u32 xid, const char *format, __u64 arguments)
{
	struct wire_xid *record = ring_reserve(sizeof(*record), URGENCY_NEEDED);

	if (!record)
		return count_loss(NULL);
	fill_header(&record->header, WIRE_XID, NULL);
	record->header.host_pid = 0;
	record->xid = xid;
	record->domain = pci_domain(device);
	record->bus = BPF_CORE_READ(device, bus, number);
	record->slot = BPF_CORE_READ(device, devfn) >> 3;
	/* The firmware's text comes ready-made, as the one argument of "%s". */
	if (bpf_probe_read_kernel_str(record->text, sizeof(record->text), format) == sizeof("%s") &&
	    record->text[0] == '%' && record->text[1] == 's')
		bpf_probe_read_kernel_str(record->text, sizeof(record->text),
					  (void *)first_variadic_argument(arguments));
	ring_send_now(record);
	return 0;
}
