/* Names of files and cgroups, copied while the process that has them is still alive. */
#pragma once

#include "bpf/lib/common.h"

#define PATH_STEPS 40
#define NAME_MAX 256

static __always_inline void path_begin(struct wire_path *path)
{
	path->length = 0;
	path->complete = false;
}

static __always_inline bool path_append(struct wire_path *path, const void *name)
{
	/* Read back from the record, so that the verifier sees each turn of a loop alike. */
	__u64 at = *(volatile __u32 *)&path->length;

	if (at > PATH_SIZE - NAME_MAX)
		return false;

	long size = bpf_probe_read_kernel_str(path->names + at, NAME_MAX, name);

	if (size <= 0)
		return false;
	path->length = at + size;
	return true;
}

static __always_inline void read_cgroup_path(struct cgroup *cgroup, struct wire_path *path)
{
	path_begin(path);
	for (int step = 0; step < PATH_STEPS && cgroup; step++) {
		struct cgroup_subsys_state *parent = BPF_CORE_READ(cgroup, self.parent);

		if (!parent) {
			path->complete = true;
			return;
		}
		if (!path_append(path, BPF_CORE_READ(cgroup, kn, name)))
			return;
		cgroup = BPF_CORE_READ(parent, cgroup);
	}
}

static __always_inline void read_cgroup(struct mem_cgroup *memcg, struct wire_cgroup *out)
{
	out->id = BPF_CORE_READ(memcg, css.cgroup, kn, id);
	out->limit = BPF_CORE_READ(memcg, memory.max) * PAGE_BYTES;
	out->charged = BPF_CORE_READ(memcg, memory.usage.counter) * PAGE_BYTES;
	read_cgroup_path(BPF_CORE_READ(memcg, css.cgroup), &out->path);
}

/* From the running process's root. */
static __always_inline void read_visible_path(struct path *file, struct wire_path *out)
{
	struct task_struct *task = current_task();
	struct dentry *root = BPF_CORE_READ(task, fs, root.dentry);
	struct mount *root_mount = mount_of(BPF_CORE_READ(task, fs, root.mnt));
	struct dentry *dentry = BPF_CORE_READ(file, dentry);
	struct mount *mount = mount_of(BPF_CORE_READ(file, mnt));

	path_begin(out);
	for (int step = 0; step < PATH_STEPS; step++) {
		if (dentry == root && mount == root_mount)
			break;
		if (dentry == BPF_CORE_READ(mount, mnt.mnt_root)) {
			struct mount *parent = BPF_CORE_READ(mount, mnt_parent);

			if (parent == mount)
				break;
			dentry = BPF_CORE_READ(mount, mnt_mountpoint);
			mount = parent;
			continue;
		}
		if (!path_append(out, BPF_CORE_READ(dentry, d_name.name)) || step == PATH_STEPS - 1)
			return;

		struct dentry *parent = BPF_CORE_READ(dentry, d_parent);

		if (parent == dentry) /* a memfd, for one, hangs from nothing */
			break;
		dentry = parent;
	}
	out->complete = true;
}

static __always_inline void read_file_name(struct file *file, char name[FILE_NAME_SIZE])
{
	name[0] = '\0';
	if (file)
		bpf_probe_read_kernel_str(name, FILE_NAME_SIZE,
					  BPF_CORE_READ(file, f_path.dentry, d_name.name));
}

static __always_inline struct file *file_of_descriptor(int fd)
{
	struct task_struct *task = current_task();
	struct fdtable *table = BPF_CORE_READ(task, files, fdt);

	if ((__u32)fd >= BPF_CORE_READ(table, max_fds))
		return NULL;
	return (struct file *)read_word((__u64)BPF_CORE_READ(table, fd) + 8ULL * (__u32)fd);
}

/* All zero for a NULL vma. */
static __always_inline void read_area(struct vm_area_struct *vma, struct area *area)
{
	struct mm_struct *mm = BPF_CORE_READ(vma, vm_mm);
	struct file *file = BPF_CORE_READ(vma, vm_file);
	__u64 stack = BPF_CORE_READ(mm, start_stack);

	area->start = BPF_CORE_READ(vma, vm_start);
	area->end = BPF_CORE_READ(vma, vm_end);
	area->vm_flags = BPF_CORE_READ(vma, vm_flags);
	area->traits = 0;
	/* By address: on overlayfs the mapped file is not mm->exe_file, but the one beneath it. */
	bool in_program =
		area->start < BPF_CORE_READ(mm, end_data) && area->end > BPF_CORE_READ(mm, start_code);

	if (file)
		area->traits = AREA_FILE | (in_program ? AREA_EXE : 0);
	else if (vma && area->start == (__u64)BPF_CORE_READ(mm, context.vdso))
		area->traits = AREA_VDSO;
	else if (area->start <= stack && stack < area->end)
		area->traits = AREA_STACK;
	read_file_name(file, area->name);
}
