// Fills and drops maps, so that the heap grows and the collector works.
package main

import (
	"fmt"
	"strconv"
)

func main() {
	total := 0
	for round := 0; round < 12; round++ {
		index := map[string][]*int{}
		for i := 0; i < 400_000; i++ {
			key, value := "key"+strconv.Itoa(i%50_000), i
			index[key] = append(index[key], &value)
		}
		total += len(index)
	}
	fmt.Println(total)
}
