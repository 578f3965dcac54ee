/* What a GPU driver reports, and what a process asks of it. */
#pragma once

#include <string.h>

#include "user/model/event/identity.h"
#include "user/model/event/log_line.h"

#define PCI_SIZE 16
#define UUID_SIZE 48

#define XID_EXCEPTION 13
#define XID_MMU_FAULT 31
#define XID_CHANNEL_STOPPED 43
#define XID_CHANNEL_REMOVED 45
#define XID_OFF_THE_BUS 79
#define XID_CONTAINED 94
#define XID_FIRST_NVLINK5 144
#define XID_LAST_NVLINK5 150
#define XID_RECOVERY_ACTION 154

#define SXID_SLOWDOWN_START 10004
#define SXID_SLOWDOWN_END 10005
#define SXID_THERMAL_SHUTDOWN 10006

/* The `detail` of an Intel fault that is not a bad address of the program's. */
#define INTEL_GLOBAL_TABLE "GGTT"
#define INTEL_NO_MEMORY "ENOMEM"

enum gpu_source {
	GPU_XID,
	GPU_SXID, /* an NVSwitch's */
	GPU_OFF_THE_BUS, /* said without an Xid */
	GPU_UVM, /* a page fault that NVIDIA's UVM could not service */
	GPU_AMD,
	GPU_INTEL,
};

/* What an NVSwitch's or an NVLink's line calls the error. */
enum gpu_grade {
	GPU_UNGRADED,
	GPU_NONFATAL,
	GPU_FATAL,
};

/* UvmEventFatalReason. */
enum uvm_reason {
	UVM_NO_REASON,
	UVM_INVALID_ADDRESS,
	UVM_INVALID_PERMISSIONS,
	UVM_INVALID_FAULT_TYPE,
	UVM_OUT_OF_MEMORY,
	UVM_INTERNAL_ERROR,
	UVM_INVALID_OPERATION,
	UVM_REASONS,
};

/* One error, however many lines it took. All text is clean. */
struct gpu_event {
	struct log_place place;
	enum gpu_source source;
	unsigned xid;
	uint64_t reports; /* how many times the driver said so: one Xid 13 is several */
	char pci[PCI_SIZE];
	uint32_t host_pid;
	uint32_t host_tid;
	char name[NAME_SIZE]; /* NVIDIA's is that of the thread that opened the GPU */
	char thread[NAME_SIZE];
	bool names_channel; /* without one, the pid may be that of whoever was calling the driver */
	bool is_fragment; /* an SXid's later lines without its first; they are no report of their own */
	bool by_cpu;
	bool has_address;
	enum gpu_grade grade;
	unsigned previous_xid;
	enum uvm_reason uvm_reason;
	uint32_t amd_vmid; /* of the header */
	uint32_t amd_status; /* a register whose layout is not known from its own line */
	uint64_t address;
	char engine[24];
	char fault_type[48];
	char access_type[32];
	char detail[96]; /* the reason of an exception, or the recovery asked for */
	char raw[640];
};

/* How a process names one of the driver's objects. A client is an object too, and its own client. */
struct gpu_handle {
	uint32_t client; /* 0 if unknown */
	uint32_t object;
};

/* A successful call, or one that failed for want of memory. */
struct gpu_call {
	enum call call;
	bool out_of_memory;
	bool unconfirmed; /* this driver's status could not be read */
	uint64_t start;
	uint64_t bytes; /* 0 if unknown */
	struct gpu_handle handle; /* of what is allocated, pinned, mapped or released */
	uint32_t parent; /* what it is allocated under, which stands for a card */
	char uuid[UUID_SIZE]; /* empty unless the call names one card */
};

static inline bool gpu_event_has_number(const struct gpu_event *event)
{
	return event->source == GPU_XID || event->source == GPU_SXID;
}

static inline bool gpu_event_is_nvidias(const struct gpu_event *event)
{
	return event->source != GPU_AMD && event->source != GPU_INTEL;
}

static inline bool gpu_event_is_xid(const struct gpu_event *event, unsigned xid)
{
	return event->source == GPU_XID && event->xid == xid;
}

/* Its Xid, or the one that it is like. */
static inline unsigned gpu_event_xid(const struct gpu_event *event)
{
	return gpu_event_has_number(event)	  ? event->xid
	       : event->source == GPU_OFF_THE_BUS ? XID_OFF_THE_BUS
						  : XID_MMU_FAULT;
}

/* These say in their text whether they are fatal. */
static inline bool gpu_link_error_is_mild(const struct gpu_event *event)
{
	return event->source == GPU_XID && event->xid >= XID_FIRST_NVLINK5 &&
	       event->xid <= XID_LAST_NVLINK5 && event->grade == GPU_NONFATAL;
}

/* These describe the error first, and only then name the channel and its owner. */
static inline bool gpu_event_takes_lines(const struct gpu_event *event)
{
	return gpu_event_is_xid(event, XID_EXCEPTION) || gpu_event_is_xid(event, XID_CONTAINED);
}

static inline bool gpu_asks_for_recovery(const struct gpu_event *event)
{
	return gpu_event_is_xid(event, XID_RECOVERY_ACTION) && event->detail[0] &&
	       strcmp(event->detail, "None") != 0;
}

/* An ioctl of NVIDIA's. */
struct gpu_call_event {
	struct event header;
	bool opens_uvm;
	bool matters; /* it changed a range or a block, or failed for want of memory */
	struct gpu_call call;
};

/* An Xid as the driver's own function saw it, which knows no owner. */
struct xid_event {
	struct event header;
	unsigned xid;
	char pci[PCI_SIZE];
	char text[640]; /* clean */
};

/* A whole error, once its lines and the probes' news of it have been joined. */
struct gpu_report_event {
	struct event header;
	const struct gpu_event *report;
};
