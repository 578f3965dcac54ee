/* A short-lived process cannot wait for the loader, so only the first to map a runtime's file does. */
#include "bpf/probes/runtimes/uses.h"

__noinline int notice_runtime(__u64 vma_address)
{
	struct vm_area_struct *vma = (void *)vma_address;
	struct file *file = BPF_CORE_READ(vma, vm_file);
	struct path *path = visible_path(file);
	struct dentry *dentry = BPF_CORE_READ(path, dentry);
	struct task_struct *task = current_task();
	struct wire_runtime_file key = {
		.device = BPF_CORE_READ(dentry, d_sb, s_dev),
		.inode = BPF_CORE_READ(dentry, d_inode, i_ino),
		.size = BPF_CORE_READ(file, f_inode, i_size),
		.file_offset = BPF_CORE_READ(vma, vm_pgoff) * PAGE_BYTES,
		.user = BPF_CORE_READ(task, cred, fsuid.val),
	};
	struct wire_runtime_build *build = bpf_map_lookup_elem(&runtime_files, &key);
	__u32 host_pid = current_host_pid();
	struct process *process = find_process(host_pid);

	if (!build || !process || current_runtime_use())
		return 0;

	struct wire_runtime_use use = {build->id, BPF_CORE_READ(vma, vm_start) - build->code_address,
				       process->image.id};

	bpf_map_update_elem(&runtime_uses, &host_pid, &use, BPF_ANY);
	return 0;
}

__noinline int inherit_runtime(__u32 child_host_pid)
{
	struct wire_runtime_use *use = current_runtime_use();

	if (use)
		bpf_map_update_elem(&runtime_uses, &child_host_pid, use, BPF_ANY);
	return 0;
}
