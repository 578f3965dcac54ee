// keepers SCENARIO MIB: programs that grow by that much, while other code makes far more garbage.
// A comment "at NAME" marks a line that a test expects.
package main

import (
	"encoding/json"
	"math/rand"
	"os"
	"runtime"
	"strconv"
	"sync"
	"time"
)

const mib = 1 << 20

type session struct {
	next *session
	data [62]uint64
}

var (
	sessions  *session
	scratch   [8]*session
	journal   []uint64
	table     [][]byte
	documents []interface{}
)

//go:noinline
func parse(slot, count int) {
	for i := 0; i < count; i++ {
		scratch[slot] = &session{}
	}
}

func newSession(next *session) *session {
	return &session{next: next} // at newSession
}

//go:noinline
func remember(list **session) {
	*list = newSession(*list) // at remember
}

// Each MiB takes a little time, as the profile can only be read while the process runs.
func forEachMiB(size, steps int, step func(int)) {
	for done := 0; done < size; done++ {
		for i := 0; i < steps; i++ {
			step(i)
		}
		time.Sleep(4 * time.Millisecond)
	}
}

//go:noinline
func serve(size int) {
	forEachMiB(size, mib/512, func(int) {
		parse(0, 6)
		remember(&sessions) // at serve
	})
}

func onGoroutines(size int) {
	var lists [4]*session
	var group sync.WaitGroup
	for slot := range lists {
		group.Add(1)
		go func(slot int) {
			defer group.Done()
			forEachMiB(size/len(lists), mib/512, func(int) {
				parse(slot, 6)
				remember(&lists[slot])
			})
		}(slot)
	}
	group.Wait()
	runtime.KeepAlive(&lists)
}

//go:noinline
func decode() *session {
	return &session{} // at decode
}

// One line makes both the garbage and what is kept.
func keepSome(size int) {
	forEachMiB(size, 8*mib/512, func(i int) {
		if decoded := decode(); i%8 == 0 {
			decoded.next, sessions = sessions, decoded
		}
	})
}

//go:noinline
func appendEntry(entry int) {
	journal = append(journal, uint64(entry)) // at appendEntry
}

func growSlice(size int) {
	forEachMiB(size, mib/8, func(i int) {
		parse(0, i%64/63)
		appendEntry(i)
	})
}

//go:noinline
func storeDocument() {
	var document interface{}
	text := `{"user": {"name": "someone", "tags": ["a", "b", {"deep": [1, 2, 3]}]}, "items": [{"id": 1}, {"id": 2}]}`
	if json.Unmarshal([]byte(text), &document) == nil { // at storeDocument
		documents = append(documents, document)
	}
}

func keepDocuments(size int) {
	forEachMiB(size, mib/2048, func(int) {
		parse(0, 16)
		storeDocument()
	})
}

// With so few collections, the heap grows though nothing is kept.
func churn(size int) {
	var group sync.WaitGroup
	for slot := range scratch {
		group.Add(1)
		go func(slot int) {
			defer group.Done()
			forEachMiB(size, mib/512, func(int) { parse(slot, 2) })
		}(slot)
	}
	group.Wait()
}

//go:noinline
func render(size int) []byte {
	page := make([]byte, size)
	for i := 0; i < size; i += 4096 {
		page[i] = 1
	}
	return page
}

// The garbage is in large objects of many sizes, one of which is alive at most collections.
func buffers(size int) {
	forEachMiB(size, mib/512, func(i int) {
		if i%512 == 0 {
			render(rand.Intn(4 * mib))
		}
		remember(&sessions)
	})
}

func await(file string) {
	for _, err := os.Stat(file); err != nil; _, err = os.Stat(file) {
		time.Sleep(10 * time.Millisecond)
	}
}

//go:noinline
func loadTable(size int) {
	for i := 0; i < size*mib/4096; i++ {
		table = append(table, make([]byte, 4096)) // at loadTable
		table[i][0] = 1
	}
}

// It has a large table, and has leaked, before anyone looks.
func attached(size int) {
	loadTable(2 * size)
	for _, cue := range [][2]string{{"waiting", "go"}, {"grown", "end"}} {
		serve(size)
		_ = os.WriteFile(cue[0], nil, 0o600)
		await(cue[1])
	}
}

var scenarios = map[string]func(int){"serve": serve, "goroutines": onGoroutines, "some": keepSome,
	"slice": growSlice, "documents": keepDocuments, "churn": churn, "buffers": buffers, "attached": attached}

func main() {
	size, _ := strconv.Atoi(os.Args[2])
	scenarios[os.Args[1]](size)
}
