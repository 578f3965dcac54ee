// SPDX-License-Identifier: GPL-2.0
/* The resource manager. /proc/driver/nvidia/played has a line "CARD PID BYTES" for each allocation. */
#include "card.h"

#include <linux/proc_fs.h>
#include <linux/seq_file.h>
#include <linux/sizes.h>

#define MAJOR_NUMBER 195
#define CARDS 2
#define HOST CARDS

#define CLASS_VIDEO_MEMORY 0x40

/* A device's handle says which card it is. */
#define CARD_OF(device) ((device) % CARDS)

struct memory {
	struct list_head link;
	struct file *file; /* NULL once the handle has gone */
	u32 client, handle;
	int place;
	pid_t owner;
	u64 bytes;
	unsigned references;
};

struct alloc_parameters {
	u32 client, parent, handle, class;
	u64 __user *of_class;
	u64 rights;
	u32 size, flags, status;
};

struct alloc_memory_parameters {
	u32 client, parent, handle, class, flags;
	u64 address, limit;
	u32 status, padding;
	int fd;
};

struct free_parameters {
	u32 client, parent, handle, status;
};

static LIST_HEAD(memories);
static DEFINE_MUTEX(lock);
static u64 room[] = {8ULL * SZ_1G, 8ULL * SZ_1G, SZ_1G};

static void drop(struct memory *memory)
{
	if (--memory->references)
		return;
	room[memory->place] += memory->bytes;
	list_del(&memory->link);
	kfree(memory);
}

struct memory *played_hold(u32 client, u32 handle)
{
	struct memory *memory, *found = NULL;

	mutex_lock(&lock);
	list_for_each_entry(memory, &memories, link) if (memory->file && memory->client == client &&
							 memory->handle == handle) found = memory;
	if (found)
		found->references++;
	mutex_unlock(&lock);
	return found;
}
EXPORT_SYMBOL(played_hold);

void played_drop(struct memory *memory)
{
	mutex_lock(&lock);
	drop(memory);
	mutex_unlock(&lock);
}
EXPORT_SYMBOL(played_drop);

static u32 allocate(struct memory wanted)
{
	struct memory *memory =
		wanted.bytes <= room[wanted.place] ? kmemdup(&wanted, sizeof(wanted), GFP_KERNEL) : NULL;

	if (!memory)
		return NV_ERR_NO_MEMORY;
	memory->owner = current->tgid;
	memory->references = 1;
	room[memory->place] -= memory->bytes;
	list_add(&memory->link, &memories);
	return 0;
}

/* All that was made through `file`, or else what has that handle. */
static void release_handles(struct file *file, u32 client, u32 handle)
{
	struct memory *memory, *next;

	list_for_each_entry_safe(memory, next, &memories, link)
	{
		if (!memory->file ||
		    (file ? memory->file != file
			  : memory->client != client || (memory->handle != handle && client != handle)))
			continue;
		memory->file = NULL;
		drop(memory);
	}
}

static long on_ioctl(struct file *file, unsigned command, unsigned long address)
{
	union {
		struct alloc_parameters alloc;
		struct alloc_memory_parameters pin;
		struct free_parameters free;
	} p;
	u64 bytes;

	if (_IOC_SIZE(command) > sizeof(p) || copy_from_user(&p, (void __user *)address, _IOC_SIZE(command)))
		return -EINVAL;
	mutex_lock(&lock);
	if (command == _IOWR('F', 0x2b, struct alloc_parameters) && p.alloc.class == CLASS_VIDEO_MEMORY &&
	    !get_user(bytes, p.alloc.of_class + 8))
		p.alloc.status = allocate((struct memory){.file = file,
							  p.alloc.client,
							  p.alloc.handle,
							  CARD_OF(p.alloc.parent),
							  .bytes = bytes});
	else if (command == _IOWR('F', 0x27, struct alloc_memory_parameters))
		p.pin.status = allocate((struct memory){
			.file = file, p.pin.client, p.pin.handle, HOST, .bytes = p.pin.limit + 1});
	else if (command == _IOWR('F', 0x29, struct free_parameters))
		release_handles(NULL, p.free.client, p.free.handle);
	mutex_unlock(&lock);
	return copy_to_user((void __user *)address, &p, _IOC_SIZE(command)) ? -EFAULT : 0;
}

static int on_release(struct inode *inode, struct file *file)
{
	mutex_lock(&lock);
	release_handles(file, 0, 0);
	mutex_unlock(&lock);
	return 0;
}

static int describe(struct seq_file *out, void *unused)
{
	long card = (long)out->private;

	seq_printf(out, "Model: \t\t Played\nGPU UUID: \t GPU-%lx0010203-0405-0607-0809-0a0b0c0d0e0f\n",
		   0xa + card);
	seq_printf(out, "Bus Location: \t 0000:%02lx:00.0\nDevice Minor: \t %ld\n", 7 + card, card);
	return 0;
}

static int list_memories(struct seq_file *out, void *unused)
{
	struct memory *memory;

	mutex_lock(&lock);
	list_for_each_entry(memory, &memories, link)
		seq_printf(out, "%d %d %llu\n", memory->place, memory->owner, memory->bytes);
	mutex_unlock(&lock);
	return 0;
}

static const struct file_operations operations = {
	.owner = THIS_MODULE, .unlocked_ioctl = on_ioctl, .release = on_release};

static int __init start(void)
{
	struct proc_dir_entry *top = proc_mkdir("driver/nvidia", NULL), *cards = proc_mkdir("gpus", top);

	proc_create_single("played", 0444, top, list_memories);
	proc_create_single_data("information", 0444, proc_mkdir("0000:07:00.0", cards), describe, (void *)0);
	proc_create_single_data("information", 0444, proc_mkdir("0000:08:00.0", cards), describe, (void *)1);
	return register_chrdev(MAJOR_NUMBER, "nvidia", &operations);
}

static void __exit stop(void)
{
	unregister_chrdev(MAJOR_NUMBER, "nvidia");
	remove_proc_subtree("driver/nvidia", NULL);
}

module_init(start);
module_exit(stop);
MODULE_VERSION("610.43.02");
MODULE_LICENSE("GPL");
