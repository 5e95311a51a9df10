package agent

import (
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"strconv"
	"sync"

	"github.com/pfstest/pfstest/internal/cluster/role"
)

var loading sync.Once

// LoadRole is a process of busy threads.
var LoadRole = role.Define("load", spin)

// startLoad starts, once, a process of busy threads that lasts as long as this one.
func startLoad(threads int) {
	if threads == 0 {
		return
	}
	loading.Do(func() {
		if err := LoadRole.Command(strconv.Itoa(threads)).Start(); err != nil {
			fmt.Fprintln(os.Stderr, "pfstest: cannot start the CPU load:", err)
		}
	})
}

func spin() {
	threads, _ := strconv.Atoi(os.Args[2])
	runtime.GOMAXPROCS(threads + 1)
	for range threads {
		go func() {
			for {
				rand.Uint64()
			}
		}()
	}
	select {}
}
