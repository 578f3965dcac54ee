// limits SCENARIO: ends in one of Go's fatal errors. A comment marks each line that a test expects.
package main

import (
	"os"
	"runtime/debug"
)

var kept [][]byte

//go:noinline
func descend(depth int) int {
	return descend(depth+1) + 1 // at go_recursion
}

//go:noinline
func fill() {
	for {
		kept = append(kept, make([]byte, 64<<20)) // at go_heap
	}
}

func main() {
	switch os.Args[1] {
	case "stack":
		debug.SetMaxStack(16 << 20)
		descend(0)
	case "heap":
		fill()
	case "deadlock":
		select {}
	default:
		panic("the password is hunter2")
	}
}
