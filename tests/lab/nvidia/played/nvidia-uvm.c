// SPDX-License-Identifier: GPL-2.0
/* UVM. Every call but these three succeeds, as its status starts at 0 and is left alone. */
#include "card.h"

#define UVM_MAP_EXTERNAL_ALLOCATION 33
#define UVM_FREE 34
#define UVM_UNMAP_EXTERNAL 66

struct map_parameters {
	u64 base, length, offset;
	struct {
		u8 uuid[16];
		u32 attributes[5];
	} cards[256];
	u64 card_count;
	int control_fd;
	u32 client, handle, status;
};

struct mapping {
	struct list_head link;
	struct file *file;
	u64 base;
	struct memory *memory;
};

static LIST_HEAD(mappings);
static DEFINE_MUTEX(lock);
static int major;

static void unmap(struct file *file, u64 base, u64 length)
{
	struct mapping *mapping, *next;

	mutex_lock(&lock);
	list_for_each_entry_safe(mapping, next, &mappings, link)
	{
		if (mapping->file != file || mapping->base - base >= length)
			continue;
		played_drop(mapping->memory);
		list_del(&mapping->link);
		kfree(mapping);
	}
	mutex_unlock(&lock);
}

static long map(struct file *file, u64 base, struct map_parameters __user *parameters)
{
	struct mapping *mapping = kzalloc(sizeof(*mapping), GFP_KERNEL | __GFP_NOFAIL);
	u32 client, handle;

	if (!get_user(client, &parameters->client) && !get_user(handle, &parameters->handle))
		*mapping = (struct mapping){.file = file, base, played_hold(client, handle)};
	if (!mapping->memory) {
		kfree(mapping);
		return put_user(NV_ERR_INVALID_ARGUMENT, &parameters->status);
	}
	mutex_lock(&lock);
	list_add(&mapping->link, &mappings);
	mutex_unlock(&lock);
	return 0;
}

static long on_ioctl(struct file *file, unsigned command, unsigned long address)
{
	u64 range[2];

	if (copy_from_user(range, (void __user *)address, sizeof(range)))
		return -EFAULT;
	if (command == UVM_FREE || command == UVM_UNMAP_EXTERNAL)
		unmap(file, range[0], command == UVM_FREE ? 1 : range[1]);
	return command == UVM_MAP_EXTERNAL_ALLOCATION ? map(file, range[0], (void __user *)address) : 0;
}

static int on_release(struct inode *inode, struct file *file)
{
	unmap(file, 0, U64_MAX);
	return 0;
}

static const struct file_operations operations = {
	.owner = THIS_MODULE, .unlocked_ioctl = on_ioctl, .release = on_release};

static int __init start(void)
{
	major = register_chrdev(0, "nvidia-uvm", &operations);
	return min(major, 0);
}

static void __exit stop(void)
{
	unregister_chrdev(major, "nvidia-uvm");
}

module_init(start);
module_exit(stop);
MODULE_LICENSE("GPL");
