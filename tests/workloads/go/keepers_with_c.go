package main

/*
#include <stdlib.h>

static void *kept;

__attribute__((noinline)) void keep_in_c(void)
{
	void **block = malloc(496);

	for (int i = 0; i < 62; i++)
		block[i] = kept; // at keep_in_c
	kept = block;
}
*/
import "C"

func init() {
	scenarios["in_c"] = func(size int) {
		forEachMiB(size, mib/512, func(int) {
			parse(0, 6)
			C.keep_in_c()
		})
	}
}
