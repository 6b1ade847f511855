package protobuf

import (
	"bytes"
	"fmt"
	"strconv"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/anypb"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/fieldmaskpb"
	"google.golang.org/protobuf/types/known/structpb"
	"google.golang.org/protobuf/types/known/timestamppb"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/mullion/mullion/internal/read"
)

const (
	wellKnownPackage = "google.protobuf"
	nullValue        = wellKnownPackage + ".NullValue"
	anyValue         = wellKnownPackage + ".Value"
)

// form says how a message reads.
type form uint8

const (
	objectForm form = iota
	timestampForm
	durationForm
	// wrapperForm reads as the one field that it has.
	wrapperForm
)

func (m *messageType) isTime() bool { return m.form == timestampForm || m.form == durationForm }

// wellKnown returns nil for a name that needs nothing special.
func wellKnown(name protoreflect.Name) (proto.Message, form) {
	switch name {
	case "Timestamp":
		return new(timestamppb.Timestamp), timestampForm
	case "Duration":
		return new(durationpb.Duration), durationForm
	case "Any":
		return new(anypb.Any), objectForm
	case "FieldMask":
		return new(fieldmaskpb.FieldMask), objectForm
	}
	for _, wrapper := range []proto.Message{
		new(structpb.Struct), new(structpb.Value), new(structpb.ListValue),
		new(wrapperspb.DoubleValue), new(wrapperspb.FloatValue), new(wrapperspb.BoolValue),
		new(wrapperspb.Int32Value), new(wrapperspb.Int64Value),
		new(wrapperspb.UInt32Value), new(wrapperspb.UInt64Value),
		new(wrapperspb.StringValue), new(wrapperspb.BytesValue),
	} {
		if proto.MessageName(wrapper).Name() == name {
			return wrapper, wrapperForm
		}
	}
	return nil, objectForm
}

// recognise sets a message's form. It fails for one that has a well-known type's full name and other fields.
// A Pub/Sub schema cannot import, so a copy of Timestamp or Duration counts as the real one.
func (m *messageType) recognise() (ok bool) {
	known, form := wellKnown(m.descriptor.Name())
	if known == nil {
		return true
	}
	isAlike := hasSameFields(m.descriptor, known.ProtoReflect().Descriptor())
	if m.descriptor.FullName().Parent() == wellKnownPackage {
		m.form = form
		m.generated = known.ProtoReflect().Type()
		return isAlike
	}
	if isAlike && (form == timestampForm || form == durationForm) {
		m.form = form
	}
	return true
}

func hasSameFields(a, b protoreflect.MessageDescriptor) bool {
	if a.Fields().Len() != b.Fields().Len() {
		return false
	}
	for i := range a.Fields().Len() {
		if !isSameField(a.Fields().Get(i), b.Fields().Get(i)) {
			return false
		}
	}
	return true
}

func isSameField(a, b protoreflect.FieldDescriptor) bool {
	return a.Name() == b.Name() && a.Number() == b.Number() && a.Kind() == b.Kind() &&
		a.IsList() == b.IsList() && a.IsMap() == b.IsMap() && isInOneof(a) == isInOneof(b)
}

func isInOneof(f protoreflect.FieldDescriptor) bool {
	return f.ContainingOneof() != nil && !f.ContainingOneof().IsSynthetic()
}

const (
	earliestSecond = -62135596800
	latestSecond   = 253402300799
	nanosInSecond  = int32(time.Second)
	nanosInMilli   = int32(time.Millisecond)
)

func giveTimestamp(out read.Scalars, p *read.Place, row int, seconds int64, nanos int32) error {
	if seconds < earliestSecond || seconds > latestSecond || nanos < 0 || nanos >= nanosInSecond {
		return fmt.Errorf("a Timestamp of %d seconds and %d nanos is out of range", seconds, nanos)
	}
	out.Time(p, row, seconds*1000+int64(nanos/nanosInMilli), nanos%nanosInMilli)
	return nil
}

// giveDuration spells it as ProtoJSON does, with 0, 3, 6 or 9 decimal places.
func giveDuration(out read.Scalars, p *read.Place, row int, seconds int64, nanos int32) error {
	if !(&durationpb.Duration{Seconds: seconds, Nanos: nanos}).IsValid() {
		return fmt.Errorf("a Duration of %d seconds and %d nanos is out of range", seconds, nanos)
	}
	var buffer [32]byte
	text := buffer[:0]
	if seconds < 0 || nanos < 0 {
		text = append(text, '-')
	}
	text = strconv.AppendInt(text, max(seconds, -seconds), 10)
	point := len(text)
	text = strconv.AppendInt(text, int64(nanosInSecond+max(nanos, -nanos)), 10) // The leading 1 keeps the zeros.
	text[point] = '.'
	for range 3 {
		text = bytes.TrimSuffix(text, []byte("000"))
	}
	out.Text(p, row, string(bytes.TrimSuffix(text, []byte(".")))+"s")
	return nil
}
