package pipelines

import (
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mullion/mullion/internal/stream"
	"github.com/mullion/mullion/transforms/record"
)

// Monitor lets other goroutines follow a run. The zero value is ready.
type Monitor struct {
	lock      sync.Mutex
	status    Status
	bytesRead *atomic.Int64
	stream    *stream.Stream
}

// Status is a run's progress.
type Status struct {
	// Tally counts what has reached the sinks.
	record.Tally
	// Example is one of the rejects, if there are any.
	Example record.Reject
	// Bytes of TotalBytes of the input files have been read. The total is zero if it is not known.
	Bytes, TotalBytes int64

	// Streaming says that messages are being read. The rest is for streams.
	Streaming bool
	// Watermark is zero until it first moves.
	Watermark time.Time
	// Open is how many windows, counted for each key, are open. Above some thousands it is an estimate.
	Open int64
	// Stalled is how long the job has been waiting for Pub/Sub or for a sink.
	Stalled time.Duration
	// Unfinished says that a stop left some rows unwritten, to be quick.
	Unfinished bool
}

// Status returns the progress so far.
func (m *Monitor) Status() Status {
	m.lock.Lock()
	defer m.lock.Unlock()
	status := m.status
	if m.bytesRead != nil {
		status.Bytes = m.bytesRead.Load()
	}
	if m.stream != nil {
		now := m.stream.Status()
		status.Streaming = true
		status.Watermark, status.Open = now.Watermark, now.Open
		status.Stalled, status.Unfinished = time.Since(now.Healthy), now.Unfinished
	}
	return status
}

func (m *Monitor) add(batch record.Batch) {
	m.lock.Lock()
	defer m.lock.Unlock()
	m.status.Add(batch.Tally)
	if m.status.Example.Cause == "" && len(batch.Rejects) > 0 {
		m.status.Example = batch.Rejects[0]
	}
}

func (m *Monitor) followFiles(names []string, bytesRead *atomic.Int64) {
	m.lock.Lock()
	defer m.lock.Unlock()
	for _, name := range names {
		if info, err := os.Stat(name); err == nil {
			m.status.TotalBytes += info.Size()
		}
	}
	m.bytesRead = bytesRead
}

func (m *Monitor) followStream(s *stream.Stream) {
	m.lock.Lock()
	defer m.lock.Unlock()
	m.stream = s
}
