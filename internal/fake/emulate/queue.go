package emulate

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
)

// queue holds one subscription's unacked messages. A message's id is also its ack id,
// except that exactly-once delivery adds the number of the attempt.
type queue struct {
	settings     *pubsubpb.Subscription
	ackDeadline  time.Duration
	unacked      map[string]*delivery
	ready        []*delivery
	leases       []*lease
	redeliveries int
	// deadLetter takes a message that has had all the attempts of a dead-letter policy.
	deadLetter func(*pubsubpb.PubsubMessage)
}

type delivery struct {
	message  *pubsubpb.PubsubMessage // Nil once acked.
	lease    *lease                  // Nil unless a subscriber holds the message.
	attempts int32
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
	d.lease = next
	if next != nil {
		next.deliveries = append(next.deliveries, d)
		next.held++
	}
}

func (q *queue) add(message *pubsubpb.PubsubMessage) {
	d := &delivery{message: message}
	q.unacked[message.MessageId] = d
	q.ready = append(q.ready, d)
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
	l := q.newLease(q.ackDeadline)
	size := 0
	for len(q.ready) > 0 && len(received) < limit {
		if shuffle != nil {
			other := shuffle.IntN(len(q.ready))
			q.ready[0], q.ready[other] = q.ready[other], q.ready[0]
		}
		if d := q.ready[0]; d.message != nil {
			size += len(d.message.Data)
			if size > maxMessageBytes {
				break
			}
			d.moveTo(l)
			received = append(received, q.deliver(d))
		}
		q.ready[0] = nil // The array outlives its place in the queue.
		q.ready = q.ready[1:]
	}
	return received
}

func (q *queue) deliver(d *delivery) *pubsubpb.ReceivedMessage {
	d.attempts++
	if d.attempts > 1 {
		q.redeliveries++
	}
	received := &pubsubpb.ReceivedMessage{AckId: q.ackID(d), Message: d.message}
	if q.settings.DeadLetterPolicy != nil {
		received.DeliveryAttempt = d.attempts
	}
	return received
}

func (q *queue) ackID(d *delivery) string {
	if q.settings.EnableExactlyOnceDelivery {
		return d.message.MessageId + ":" + strconv.Itoa(int(d.attempts))
	}
	return d.message.MessageId
}

// resolve returns the message ids behind ack ids. Exactly-once delivery leaves out those whose lease has ended.
func (q *queue) resolve(ackIDs []string) (ids, expired []string) {
	if !q.settings.EnableExactlyOnceDelivery {
		return ackIDs, nil
	}
	q.expire()
	for _, ackID := range ackIDs {
		id, _, _ := strings.Cut(ackID, ":")
		d := q.unacked[id]
		if d != nil && (d.lease == nil || q.ackID(d) != ackID) {
			expired = append(expired, ackID)
		} else {
			ids = append(ids, id)
		}
	}
	return ids, expired
}

func (q *queue) expire() {
	now := time.Now()
	q.leases = slices.DeleteFunc(q.leases, func(l *lease) bool {
		if now.Before(l.until) {
			return l.held == 0
		}
		for _, d := range l.deliveries {
			if d.lease == l {
				q.takeBack(d)
			}
		}
		return true
	})
}

func (q *queue) takeBack(d *delivery) {
	policy := q.settings.DeadLetterPolicy
	if policy != nil && d.attempts >= policy.MaxDeliveryAttempts {
		q.deadLetter(q.ack(d.message.MessageId))
		return
	}
	d.moveTo(nil)
	q.ready = append(q.ready, d)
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
