package jobtest

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/mullion/mullion/internal/command/publish"
	"github.com/mullion/mullion/internal/engine"
	"github.com/mullion/mullion/internal/read"
	"github.com/mullion/mullion/internal/read/timeformat"
	"github.com/mullion/mullion/pipelines"
	"github.com/mullion/mullion/pipelines/job"
	"github.com/mullion/mullion/transforms/spec"
	"github.com/mullion/mullion/transforms/windows"
)

// The members that make an item of a test's events something other than an event.
const (
	watermarkMember = "_watermark"
	messageMember   = "_message"
)

// testArrival reads an item of events: a move of the watermark, or a message.
func testArrival(plan *engine.Plan, item job.Object) (a pipelines.Arrival, err error) {
	timing := plan.Spec.Time
	members := membersOf(item)
	if when, ok := members[watermarkMember]; ok {
		if len(members) > 1 {
			return a, errors.New("a _watermark is not an event; give it an item of its own")
		}
		a.Watermark, err = testTime(timing, when)
		return a, err
	}
	if attributes, ok := members[read.AttributesName]; ok {
		a.Message.Attributes = map[string]string{}
		for name, value := range membersOf(job.Object(attributes)) {
			a.Message.Attributes[name] = jsonText(value)
		}
	}
	if when, ok := members[read.PublishedName]; ok {
		a.Message.Published, err = testTime(timing, when)
	} else if !timing.IsInPayload() && timing.Attribute == "" && plan.Spec.Payload == "" && members != nil {
		err = errors.New("the job goes by publish time; add it to the event, as in _published: 2026-01-31T12:00:00Z")
	}
	if err != nil {
		return a, err
	}
	a.Message.Data, err = testPayload(plan, contentOf(item))
	return a, err
}

// contentOf returns an item's _message if it has nothing else but metadata, and otherwise the item.
func contentOf(item job.Object) job.Object {
	members := membersOf(item)
	maps.DeleteFunc(members, func(name string, _ json.RawMessage) bool {
		return name == read.AttributesName || name == read.PublishedName
	})
	if content, ok := members[messageMember]; ok && len(members) == 1 {
		return job.Object(content)
	}
	return item
}

// testPayload encodes an event for the job's format, if it has one. Text and envelopes are sent as they are.
func testPayload(plan *engine.Plan, content job.Object) ([]byte, error) {
	payload := []byte(jsonText(json.RawMessage(content)))
	envelopeMember, _, _ := strings.Cut(plan.Spec.Payload, ".")
	_, isEnvelope := membersOf(content)[envelopeMember]
	if plan.Format == nil || content[0] == '"' || isEnvelope {
		return payload, nil
	}
	encoded, err := plan.Format.Encode(publish.WithoutMetadata(payload))
	if err != nil {
		return nil, fmt.Errorf("the event does not fit the schema: %w", err)
	}
	return append([]byte{}, encoded...), nil // With nil it would be a move of the watermark.
}

// testTime reads a time that is written as the events write theirs, or in RFC 3339.
func testTime(timing spec.Time, value json.RawMessage) (int64, error) {
	zone, _ := windows.LoadZone(timing.Zone) // Loading the job has checked the zone and the format.
	own, _ := timeformat.NewClock(timing.Format, zone)
	millis, err := own.Parse(jsonText(value))
	if standard, otherErr := time.Parse(time.RFC3339, jsonText(value)); err != nil && otherErr == nil {
		return standard.UnixMilli(), nil
	}
	return millis, err
}
