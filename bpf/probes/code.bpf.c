/*
 * Tells the loader where code is mapped, at every level of detail.
 *
 * A process may be gone before its crash is read, so /proc is no help then. Each executable
 * mapping is sent as it is made, with two paths to its file: the process's own, and the one from
 * the root of its filesystem, which still leads there after its mount namespace has ended.
 */
#include "bpf/lib/paths.h"
#include "bpf/lib/ring.h"

/* A 64-bit loader cannot find the 32-bit vDSO in its own memory. */
char compat_vdso[WIRE_VDSO_SIZE];
__u32 compat_vdso_size;

static __always_inline void read_device_path(struct dentry *dentry, struct wire_path *out)
{
	path_begin(out);
	for (int step = 0; step < PATH_STEPS; step++) {
		struct dentry *parent = BPF_CORE_READ(dentry, d_parent);

		if (parent == dentry) {
			out->complete = true;
			return;
		}
		if (!path_append(out, BPF_CORE_READ(dentry, d_name.name)))
			return;
		dentry = parent;
	}
}

__noinline int send_file_mapping(__u64 vma_address, __u32 traits)
{
	struct vm_area_struct *vma = (void *)vma_address;
	struct file *file = BPF_CORE_READ(vma, vm_file);
	struct path *path = visible_path(file);
	struct dentry *dentry = BPF_CORE_READ(path, dentry);
	struct process *process = find_process(current_host_pid());
	struct wire_mapping *record = ring_reserve(sizeof(*record), URGENCY_NEEDED);

	if (!record)
		return count_loss(process);
	fill_header(&record->header, WIRE_MAPPING, process);
	read_area(vma, &record->area);
	record->area.traits |= traits | AREA_PATHS;
	record->file_offset = BPF_CORE_READ(vma, vm_pgoff) * PAGE_BYTES;
	record->device = BPF_CORE_READ(dentry, d_sb, s_dev);
	record->inode = BPF_CORE_READ(dentry, d_inode, i_ino);
	record->file_size = BPF_CORE_READ(file, f_inode, i_size);
	read_visible_path(path, &record->path);
	read_device_path(dentry, &record->device_path);
	/* At once, so that the loader can open the file while it is still there. */
	ring_send_now(record);
	return 0;
}

__noinline int send_mapping(__u64 vma_address, __u32 traits)
{
	const __u64 size = __builtin_offsetof(struct wire_mapping, file_offset);
	struct vm_area_struct *vma = (void *)vma_address;
	struct process *process = find_process(current_host_pid());
	bool code = BPF_CORE_READ(vma, vm_flags) & VM_EXEC;

	if (code && BPF_CORE_READ(vma, vm_file)) {
		notice_runtime(vma_address);
		return send_file_mapping(vma_address, traits);
	}
	if (!process || !(traits & AREA_LAYOUT) || !(code || process->full_detail))
		return 0;

	struct wire_mapping *record = ring_reserve(size, URGENCY_NEEDED);

	if (!record)
		return count_loss(process);
	fill_header(&record->header, WIRE_MAPPING, process);
	read_area(vma, &record->area);
	record->area.traits |= traits;
	ring_send_batched(record, size);
	return 0;
}

/* Lists the running process's mappings: those that exec made come from no system call. */
__noinline int send_layout(void)
{
	__u64 mm = current_mm(), address = 0;

	for (int i = 0; i < LISTED_MAPPINGS_CAP; i++) {
		struct vm_area_struct *vma = (void *)find_area(mm, address);

		if (!vma)
			break;
		send_mapping((__u64)vma, AREA_LAYOUT);
		address = BPF_CORE_READ(vma, vm_end);
	}
	return 0;
}

__noinline int keep_compat_vdso(__u64 mm_address)
{
	struct mm_struct *mm = (void *)mm_address;

	/* Only x86 has it, and only there are 32-bit stacks unwound. */
	if (!bpf_core_type_exists(struct vdso_image) || compat_vdso_size ||
	    BPF_CORE_READ(mm, task_size) > COMPAT_ADDRESS_SPACE)
		return 0;

	const struct vdso_image *image = BPF_CORE_READ(mm, context.vdso_image);
	__u64 size = BPF_CORE_READ(image, size);
	void *data = BPF_CORE_READ(image, data);

	if (size <= WIRE_VDSO_SIZE && !bpf_probe_read_kernel(compat_vdso, size, data))
		compat_vdso_size = size;
	return 0;
}
