package emulate

import (
	"math/rand/v2"
	"slices"
	"time"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
)

// queue holds one subscription's unacked messages. A message's id is also its ack id.
type queue struct {
	topic       string
	ackDeadline time.Duration
	unacked     map[string]*delivery
	ready       []*delivery
	leases      []*lease
}

type delivery struct {
	message *pubsubpb.PubsubMessage // Nil once acked.
	lease   *lease                  // Nil unless a subscriber holds the message.
}

// lease covers the messages of one pull.
type lease struct {
	until      time.Time
	deliveries []*delivery
	held       int
}

func (d *delivery) moveTo(next *lease) {
	if d.lease != nil {
		d.lease.held--
	}
	if d.lease = next; next != nil {
		next.deliveries = append(next.deliveries, d)
		next.held++
	}
}

func (q *queue) add(message *pubsubpb.PubsubMessage) {
	d := &delivery{message: message}
	q.unacked[message.MessageId], q.ready = d, append(q.ready, d)
}

func (q *queue) newLease(length time.Duration) *lease {
	l := &lease{until: time.Now().Add(length)}
	q.leases = append(q.leases, l)
	return l
}

// pull leases up to limit messages: the oldest, or any if shuffle is not nil.
func (q *queue) pull(limit int, shuffle *rand.Rand) []*pubsubpb.ReceivedMessage {
	q.expire()
	var received []*pubsubpb.ReceivedMessage
	l, size := q.newLease(q.ackDeadline), 0
	for len(q.ready) > 0 && len(received) < limit {
		if shuffle != nil {
			other := shuffle.IntN(len(q.ready))
			q.ready[0], q.ready[other] = q.ready[other], q.ready[0]
		}
		if d := q.ready[0]; d.message != nil {
			if size += len(d.message.Data); size > maxMessageBytes {
				break
			}
			d.moveTo(l)
			received = append(received, &pubsubpb.ReceivedMessage{AckId: d.message.MessageId, Message: d.message})
		}
		q.ready[0], q.ready = nil, q.ready[1:]
	}
	return received
}

func (q *queue) expire() {
	now := time.Now()
	q.leases = slices.DeleteFunc(q.leases, func(l *lease) bool {
		if now.Before(l.until) {
			return l.held == 0
		}
		for _, d := range l.deliveries {
			if d.lease == l {
				d.moveTo(nil)
				q.ready = append(q.ready, d)
			}
		}
		return true
	})
}

// ack forgets a message and returns it, or nil if it was already acked.
func (q *queue) ack(id string) (message *pubsubpb.PubsubMessage) {
	if d := q.unacked[id]; d != nil {
		delete(q.unacked, id)
		d.moveTo(nil)
		message, d.message = d.message, nil
	}
	return message
}

func (q *queue) extend(ids []string, length time.Duration) {
	l := q.newLease(length)
	for _, id := range ids {
		if d := q.unacked[id]; d != nil && d.lease != nil {
			d.moveTo(l)
		}
	}
}
