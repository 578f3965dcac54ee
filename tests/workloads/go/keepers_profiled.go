// The linker turns the heap profile off, unless a program can reach it.
package main

import (
	"os"
	"runtime/pprof"
)

func init() {
	scenarios["profile"] = func(int) { _ = pprof.WriteHeapProfile(os.Stdout) }
}
