package stream

import (
	"time"

	"github.com/mullion/mullion/internal/read/timeformat"
	"github.com/mullion/mullion/transforms/record"
)

// attributeDisorder is how far, in milliseconds, the times in attributes may be out of order. Dataflow allows the same.
const attributeDisorder = 10_000

// Pulled is some messages with their timestamps.
type Pulled struct {
	Messages []record.Message
	Times    []int64
	// Untimed lists the places of those whose time attribute could not be read. They have their publish time.
	Untimed []int
	// WasJudged says that an earlier run has counted or rejected their events, as far as the settled windows go.
	WasJudged bool
}

// stamper finds a message's timestamp.
type stamper struct {
	// attribute is empty for publish time.
	attribute string
	clock     timeformat.Clock
}

func newStamper(attribute string) *stamper {
	clock, _ := timeformat.NewClock("unix_ms", time.UTC) // The format is a known one.
	return &stamper{attribute: attribute, clock: clock.OrStandard()}
}

// wait is how far the watermark stays behind the timestamps.
func (s *stamper) wait() int64 {
	if s.attribute == "" {
		return staleAge
	}
	return attributeDisorder
}

func (s *stamper) stamp(messages []record.Message) Pulled {
	pulled := Pulled{Messages: messages, Times: make([]int64, len(messages))}
	for i := range messages {
		m := &messages[i]
		pulled.Times[i] = m.Published
		if s.attribute == "" {
			continue
		}
		at, err := s.clock.Parse(m.Attributes[s.attribute])
		if err != nil {
			pulled.Untimed = append(pulled.Untimed, i)
			continue
		}
		pulled.Times[i] = at
	}
	return pulled
}

// believedTime is a message's timestamp, but no later than its publish time: a sender's clock may be far ahead.
func (p *Pulled) believedTime(i int) int64 { return min(p.Times[i], p.Messages[i].Published) }

func (p *Pulled) newest() int64 {
	newest := int64(-record.Forever)
	for i := range p.Messages {
		newest = max(newest, p.believedTime(i))
	}
	return newest
}
