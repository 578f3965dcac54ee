/* Built stripped, without frame pointers: the crash is in a static function right after an unrelated export.
 */
int vendor_set_exec_info(int x)
{
	return x + 1;
}
static __attribute__((noinline)) long retain(long *obj)
{
	return __sync_val_compare_and_swap(&obj[1], 0, 1);
}
static __attribute__((noinline)) long submit(long *obj)
{
	return retain(obj) + 1;
}
long vendor_enqueue_read(long *obj)
{
	return submit(obj) + 1;
}
