package server

import (
	"context"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

const (
	heapLook = 5 * time.Second
	// A server that allocates less than quietBytes between two looks is idle.
	quietBytes = 4 << 20
	// spareBytes is how much garbage and free heap an idle server may keep.
	spareBytes = 3 << 20
)

// heap is a reading of the Go heap, in bytes.
type heap struct{ allocated, live, held int64 }

func readHeap() heap {
	samples := []metrics.Sample{
		{Name: "/gc/heap/allocs:bytes"}, {Name: "/gc/heap/live:bytes"},
		{Name: "/memory/classes/heap/objects:bytes"}, {Name: "/memory/classes/heap/free:bytes"},
	}
	metrics.Read(samples)
	value := func(i int) int64 { return int64(samples[i].Value.Uint64()) }
	return heap{allocated: value(0), live: value(1), held: value(2) + value(3)}
}

// tendHeap gives memory back when the server is idle, which Go would take minutes to do, and then only in part.
func tendHeap(ctx context.Context) {
	before := readHeap()
	for ticker := time.Tick(heapLook); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticker:
		}
		now := readHeap()
		if now.allocated-before.allocated < quietBytes && now.held-now.live > spareBytes {
			debug.FreeOSMemory()
		}
		before = now
	}
}
