// Small programs, chosen by the first argument. A comment "at NAME" marks a line that a test expects.
package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"syscall"
	"time"
)

const mib = 1 << 20

type account struct{ balance int }

var (
	scenarios = map[string]func(){}
	kept      [][]byte
	nobody    *account
)

func (a *account) credit(amount int) {
	a.balance += amount // at credit
}

//go:noinline
func settle() {
	nobody.credit(5) // at settle
}

func survive() {
	defer func() { _ = recover() }()
	settle()
}

// The main goroutine keeps its thread, so that the work is done on another.
func elsewhere(work func()) {
	runtime.LockOSThread()
	go work()
	select {}
}

// While the panic waits, another goroutine takes the thread for good.
func settleAndMove() {
	runtime.GOMAXPROCS(1)
	defer func() {
		taken := make(chan bool)
		go func() {
			runtime.LockOSThread()
			taken <- true
			select {}
		}()
		<-taken
	}()
	settle()
}

// The runtime's handler reports the signal, and aborts from the stack for signals.
//
//go:noinline
func quit() {
	runtime.LockOSThread()
	debug.SetTraceback("crash")
	_ = syscall.Tgkill(os.Getpid(), syscall.Gettid(), syscall.SIGQUIT) // at quit
}

//go:noinline
func readUnmapped() {
	block, _ := mapBlock(0)
	_ = syscall.Munmap(block) // at unmap
	os.Exit(int(block[0]))    // at readUnmapped
}

func limitAddresses(extra uint64) {
	text, _ := os.ReadFile("/proc/self/statm")
	pages := uint64(0)
	for i := 0; text[i] != ' '; i++ {
		pages = pages*10 + uint64(text[i]-'0')
	}
	limit := pages*4096 + extra
	if syscall.Setrlimit(syscall.RLIMIT_AS, &syscall.Rlimit{Cur: limit, Max: limit}) != nil {
		os.Exit(99)
	}
}

//go:noinline
func hoard() {
	kept = append(kept, make([]byte, 64*mib)) // at hoard
}

//go:noinline
func exhaust() {
	// More than the runtime reserves for itself, so that the program is the main holder.
	limitAddresses(3000 * mib)
	for {
		hoard() // at exhaust
	}
}

// Puts its callers further from the system call than any look at the top of the stack reaches.
//
//go:noinline
func mapBlock(depth int) ([]byte, error) {
	var padding [200]byte
	if depth > 0 {
		block, err := mapBlock(depth - 1)
		runtime.KeepAlive(&padding)
		return block, err
	}
	return syscall.Mmap(-1, 0, 32*mib, syscall.PROT_READ, syscall.MAP_PRIVATE|syscall.MAP_ANON)
}

// Its frame is as large as keep's.
//
//go:noinline
func borrow() ([]byte, error) {
	return mapBlock(3)
}

//go:noinline
func keep() ([]byte, error) {
	return mapBlock(3) // at keep
}

// Were they one site, the busy caller would use up its stacks.
func twoCallers() {
	limitAddresses(400 * mib)
	for {
		for i := 0; i < 1000; i++ {
			if block, err := borrow(); err == nil {
				_ = syscall.Munmap(block)
			}
		}
		if _, err := keep(); err != nil {
			os.Exit(1)
		}
	}
}

//go:noinline
func descend(depth int) int { // at descend
	return descend(depth+1) + 1 // at recursion
}

func deepen() {
	debug.SetMaxStack(1 << 30)
	limitAddresses(200 * mib)
	descend(0)
}

//go:noinline
func fill(block []byte) {
	for i := 0; i < len(block); i += 4096 {
		block[i] = 1 // at fill
	}
}

func touch() {
	block := make([]byte, 64*mib)
	fill(block) // at touch
	kept = append(kept, block)
	// As an OOM daemon would, so that the report says who touched the memory.
	kill := "printf earlyoom >/proc/self/comm; kill -9 $PPID"
	_, _ = syscall.ForkExec("/bin/sh", []string{"sh", "-c", kill}, nil)
	time.Sleep(time.Minute)
}

func main() {
	for name, run := range map[string]func(){
		"nil":            settle,
		"nil_elsewhere":  func() { elsewhere(settle) },
		"nil_moves":      settleAndMove,
		"unmapped":       func() { elsewhere(readUnmapped) },
		"overflow":       func() { debug.SetMaxStack(mib); descend(0) },
		"quit":           quit,
		"nil_aborts":     func() { debug.SetTraceback("crash"); settle() },
		"recovers":       survive,
		"recovers_exits": func() { survive(); os.Exit(2) },
		"recovers_fails": func() { survive(); panic("for another reason") },
		"exhaust":        func() { elsewhere(exhaust) },
		"two_callers":    twoCallers,
		"deepen":         deepen,
		"touch":          touch,
	} {
		scenarios[name] = run
	}
	scenarios[os.Args[1]]()
}
