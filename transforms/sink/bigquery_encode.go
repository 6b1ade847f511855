package sink

import (
	"cmp"
	"iter"
	"math"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"cloud.google.com/go/bigquery"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/types/descriptorpb"

	"github.com/mullion/mullion/transforms/record"
)

// describe returns the protobuf message whose field n is column n, counting from 1.
func describe(fields bigquery.Schema) *descriptorpb.DescriptorProto {
	message := &descriptorpb.DescriptorProto{Name: new("Row")}
	for i, f := range fields {
		message.Field = append(message.Field, &descriptorpb.FieldDescriptorProto{
			Name:   new(f.Name),
			Number: new(int32(i + 1)),
			Type:   new(cmp.Or(protoTypes[f.Type], descriptorpb.FieldDescriptorProto_TYPE_STRING)),
			Label:  new(descriptorpb.FieldDescriptorProto_LABEL_OPTIONAL),
		})
	}
	return message
}

// protoRow encodes one row of such a message, a column at a time.
type protoRow struct {
	data  []byte
	field protowire.Number
}

func (p *protoRow) reset() { p.data, p.field = p.data[:0], 0 }

func (p *protoRow) null() { p.field++ }

func (p *protoRow) tag(wire protowire.Type) []byte {
	p.field++
	return protowire.AppendTag(p.data, p.field, wire)
}

func (p *protoRow) integer(n int64) {
	p.data = protowire.AppendVarint(p.tag(protowire.VarintType), uint64(n))
}

func (p *protoRow) flag(b bool) { p.integer(int64(protowire.EncodeBool(b))) }

func (p *protoRow) text(s string) { p.data = protowire.AppendString(p.tag(protowire.BytesType), s) }

func (p *protoRow) values(values ...record.Value) {
	for _, v := range values {
		switch v.Kind() {
		case record.Null:
			p.null()
		case record.Int, record.Bool:
			p.integer(v.Int())
		case record.Timestamp: // One too large to be microseconds stays out of range, and is refused.
			p.integer(max(-record.Forever, min(v.Int(), record.Forever))*1000 + int64(v.Nanos()/1000))
		case record.Float:
			p.data = protowire.AppendFixed64(p.tag(protowire.Fixed64Type), math.Float64bits(v.Float()))
		default:
			p.text(v.Text())
		}
	}
}

// encodeRows yields rows in the order of t.fields, each in a buffer that it reuses.
// It notes in misfits, by the row's number from 0, why a value had to be left out.
func (t Table) encodeRows(schema record.Schema, batches []record.Batch, misfits map[int]string) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		var p protoRow
		number := 0
		for _, batch := range batches {
			for row := range schema.Rows(batch.Rows) {
				p.reset()
				p.values(row.Bounds())
				p.values(row.Values[:len(schema.Keys)]...)
				p.integer(row.Events)
				p.flag(row.Partial)
				p.flag(row.Deleted)
				if !t.Direct {
					p.text(t.Run)
					p.flag(t.Backfill)
					p.integer(nextWriteTime())
				}
				for i, v := range row.Values[len(schema.Keys):] {
					stored, misfit := fit(v, schema.Measures[i])
					p.values(stored)
					if misfit != "" {
						misfits[number] = misfit
					}
				}
				number++
				if !yield(p.data) {
					return
				}
			}
		}
	}
}

// encodeRejects yields rows in the order of rejectFields, each in a buffer that it reuses.
func encodeRejects(batches []record.Batch) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		var p protoRow
		for _, batch := range batches {
			for _, reject := range batch.Rejects {
				parts, now := splitReject(reject), nextWriteTime()
				for i, part := range parts {
					p.reject(part, i+1, len(parts), now)
					if !yield(p.data) {
						return
					}
				}
			}
		}
	}
}

func (p *protoRow) reject(reject record.Reject, part, parts int, micros int64) {
	payload := string(reject.Payload)
	p.reset()
	p.text(reject.Cause)
	p.text(reject.Reason)
	p.text(reject.Origin)
	p.text(validText(payload))
	if utf8.ValidString(payload) {
		p.null()
	} else {
		p.text(payload)
	}
	p.integer(int64(part))
	p.integer(int64(parts))
	p.integer(micros)
	for _, detail := range reject.Details() {
		p.values(detail.Value)
	}
}

var lastWriteTime atomic.Int64

// nextWriteTime returns the time in microseconds, but always more than it last returned.
// A row keeps its time through retries, so the view sees writes in the order they were meant.
func nextWriteTime() int64 {
	for {
		last := lastWriteTime.Load()
		if next := max(time.Now().UnixMicro(), last+1); lastWriteTime.CompareAndSwap(last, next) {
			return next
		}
	}
}
