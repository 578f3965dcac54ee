// More scenarios for failures.go, which make it a cgo program.
package main

/*
#include <stdlib.h>

// It moves Go's own thread-local variable from its usual place.
__thread long blocks_taken[4];

__attribute__((noinline)) void scribble(int *place)
{
	*place = 1; // at scribble
}

__attribute__((noinline)) int take_block(void)
{
	void *volatile block = malloc(8 << 20); // at take_block

	blocks_taken[0]++;
	return block != NULL;
}
*/
import "C"

import "os"

//go:noinline
func crashInC() {
	C.scribble(nil) // at crashInC
}

//go:noinline
func leakInC() {
	limitAddresses(1000 * mib)
	for C.take_block() != 0 { // at leakInC
	}
	os.Exit(1)
}

func init() {
	scenarios["crash_in_c"] = crashInC
	scenarios["leak_in_c"] = leakInC
}
