package publish

import (
	"slices"
	"strconv"

	"github.com/mullion/mullion/internal/engine"
	"github.com/mullion/mullion/internal/read"
	"github.com/mullion/mullion/transforms/record"
)

// attributeReader finds, in an event, the attributes that a job reads.
type attributeReader struct {
	reader *read.Reader
	// sources has one for each of the reader's fields. The first that has a value gives the attribute.
	sources []string
}

func newAttributeReader(plans []*engine.Plan) *attributeReader {
	a := &attributeReader{}
	var fields []read.Field
	add := func(attribute string, field read.Field) {
		a.sources = append(a.sources, attribute)
		fields = append(fields, field)
	}
	var names []string
	for _, plan := range plans {
		names = append(names, plan.Attributes()...)
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		add(name, read.Field{Path: read.AttributesName + "." + name, Kind: record.String})
		for _, plan := range plans {
			if name == plan.Spec.Time.Attribute {
				add(name, timeField(plan))
			}
		}
		add(name, read.Field{Path: name, Kind: record.String})
	}
	a.reader = read.NewReader(read.NewQuery(read.Request{Fields: fields}))
	return a
}

// timeField returns where an event has the time that its attribute must carry.
func timeField(plan *engine.Plan) read.Field {
	if plan.Spec.Time.IsInPayload() && len(plan.Unnest) == 0 {
		return plan.Fields[0]
	}
	path := plan.Spec.Time.Attribute
	if plan.Spec.Time.Field != "" && plan.Fields[0].List == nil {
		path = plan.Spec.Time.Field
	}
	return read.Field{Path: path, Kind: record.Timestamp, Clock: plan.Query.Clock}
}

// of takes an event that the reader has scanned.
func (a *attributeReader) of(event int32) map[string]string {
	if len(a.sources) == 0 {
		return nil
	}
	attributes := map[string]string{}
	for field, name := range a.sources {
		v, err := a.reader.Value(field, event)
		_, isKnown := attributes[name]
		switch {
		case err != nil || v.IsNull() || isKnown:
		case v.Kind() == record.Timestamp:
			attributes[name] = strconv.FormatInt(v.Int(), 10)
		default:
			attributes[name] = v.Clone().Text()
		}
	}
	return attributes
}
