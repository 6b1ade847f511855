package read

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/mullion/mullion/internal/column"
	"github.com/mullion/mullion/internal/mistake"
	"github.com/mullion/mullion/internal/read/numeral"
	"github.com/mullion/mullion/internal/read/timeformat"
	"github.com/mullion/mullion/transforms/record"
)

func (o *Opener) takeID(opened *Opened, columns []*column.Column, place int) {
	for _, ids := range columns[idField : camelIDField+1] {
		if !ids.Nulls[place] {
			opened.ID = ids.Text(place)
		}
	}
}

func (o *Opener) takePublishTime(opened *Opened) {
	for _, field := range [...]int{publishedField, camelPublishedField} {
		at, err := o.publishTime(o.tokenOf(field, opened.Event), &o.fields[field])
		if err != nil {
			opened.PublishedErr = fieldError(o.fields[field].Path, err)
		} else if !at.IsNull() {
			opened.Published = at.Int()
		}
	}
}

// publishTime also takes a number, since only one unit makes that a time at which a message could have been published.
func (o *Opener) publishTime(t token, field *Field) (record.Value, error) {
	if t.kind <= nullToken || t.kind == brokenToken || binaryTimes.has(t.kind) {
		return o.convert(t, field)
	}
	text := o.textOf(o.spelt(t))
	if numeral.IsJSON(text) {
		count := numeral.Canonical(text)
		clock, _ := timeformat.NewClock(timeformat.GuessUnit(count), time.UTC) // No unit can be refused.
		at, err := clock.Read(count)
		if err == nil && timeformat.IsRecent(at.Int()) {
			return at, nil
		}
	} else if at, err := o.convert(t, field); err == nil {
		return at, nil
	}
	return record.Value{}, fmt.Errorf("%s is not a publish time; write it as RFC 3339, "+
		"or as seconds, milliseconds, microseconds or nanoseconds since 1970", mistake.Quote(o.textOf(o.spelt(t))))
}

func (o *Opener) takeAttributes(opened *Opened, columns []*column.Column, place int) {
	ownAttributes := len(o.attributes) - len(schemaAttributes)
	for i, values := range columns[firstAttributeField:] {
		if t := o.tokenOf(firstAttributeField+i, opened.Event); t.kind == brokenToken && i < ownAttributes {
			opened.Err = cmp.Or(opened.Err, o.errors[t.Start])
		}
		if values.Nulls[place] {
			continue
		}
		if opened.Attributes == nil {
			opened.Attributes = map[string]string{}
		}
		opened.Attributes[o.attributes[i]] = strings.Clone(values.Text(place))
	}
}

// AllAttributes returns the attributes that Open gave for an envelope, together with those that were not wanted.
func (o *Opener) AllAttributes(event int32, wanted map[string]string) map[string]string {
	var members map[string]json.RawMessage
	object, _ := o.detail(allAttributesField, event)    // What cannot be read is not kept.
	_ = json.Unmarshal([]byte(object.Text()), &members) // It leaves no members if it fails.
	all := map[string]string{}
	for name, member := range members {
		if value := itemValue(string(member)); !value.IsNull() {
			all[name] = value.Text()
		}
	}
	maps.Copy(all, wanted)
	return all
}

// detail returns a copy of a field that few envelopes are asked for.
func (o *Opener) detail(field int, event int32) (record.Value, error) {
	v, err := o.convert(o.tokenOf(field, event), &o.fields[field])
	if err != nil {
		return record.Value{}, fieldError(o.fields[field].Path, err)
	}
	return v.Clone(), nil
}
