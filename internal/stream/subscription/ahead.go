package subscription

import (
	"context"

	"github.com/mullion/mullion/internal/memory"
)

const (
	// aheadBytes of messages may wait for the reader, so that pulling goes on while it stores a step.
	aheadBytes = 64 << 20
	// messageBytes is what a message takes in memory beside its data, and what an empty answer counts for.
	messageBytes = 160
)

func (p Pull) size() int {
	size := messageBytes
	for i := range p.Messages {
		size += messageBytes + len(p.Messages[i].Data)
	}
	return size
}

// readAhead passes answers on in order, through a queue that is bounded by bytes.
func readAhead(ctx context.Context, answers <-chan Pull, pulls chan<- Pull) {
	var queue []Pull
	size, limit := 0, memory.Afford(aheadBytes)
	for {
		from, to := answers, pulls
		var next Pull
		if size >= limit {
			from = nil
		}
		if len(queue) == 0 {
			to = nil
		} else {
			next = queue[0]
		}
		select {
		case <-ctx.Done():
			return
		case answer := <-from:
			isProbe := len(answer.Messages) == 0 && !answer.Interrupted && answer.Err == nil
			if !isProbe || len(queue) == 0 { // A probe that has waited says nothing of the present.
				queue = append(queue, answer)
				size += answer.size()
			}
		case to <- next:
			queue[0] = Pull{}
			queue = queue[1:]
			size -= next.size()
		}
	}
}
