package aggregate

import (
	"errors"
	"fmt"
	"reflect"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/runtime/graphx"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/typex"

	"github.com/mullion/mullion/internal/lineage"
	"github.com/mullion/mullion/transforms/record"
	"github.com/mullion/mullion/transforms/spec"
	"github.com/mullion/mullion/transforms/windows"
)

// ErrSlidingInput refuses events that Beam's sliding windows have copied, since each copy would count.
// A later beam.WindowInto does not undo the copying.
var ErrSlidingInput = errors.New("the events are in sliding windows, so each would count several times; " +
	"aggregate the collection as it was before beam.WindowInto gave it those")

var errNoScope = oneMistake("scope", "it is not valid; use the one that beam.NewPipelineWithRoot gives")

func oneMistake(path, format string, args ...any) error {
	return spec.Mistakes{{Path: path, Message: fmt.Sprintf(format, args...)}}
}

// isOwnStruct reports whether elements are structs whose fields are those of the events.
func isOwnStruct(element reflect.Type) bool {
	isMessage := element == reflect.TypeFor[record.Message]()
	return element.Kind() == reflect.Struct && !typex.IsComposite(element) && !isMessage
}

func checkElements(s beam.Scope, events beam.PCollection) error {
	if !s.IsValid() {
		return errNoScope
	}
	if !events.IsValid() {
		return oneMistake("events",
			"the PCollection is not valid; check the error of the call that should have made it")
	}
	if lineage.Of(s, events).Maker() == nil {
		return oneMistake("events", "the PCollection belongs to another pipeline than the scope")
	}
	switch element := events.Type().Type(); {
	case element == reflect.TypeFor[record.Message](), element == reflect.TypeFor[string]():
	case element == reflect.TypeFor[[]byte](), isOwnStruct(element):
	case element.Kind() == reflect.Pointer && element.Elem().Kind() == reflect.Struct:
		return oneMistake("events", "they are pointers; emit %s in place of %s", element.Elem(), element)
	default:
		return oneMistake("events", "events must be structs, record.Message, or JSON as []byte or string, not %s",
			events.Type())
	}
	return checkRegistered(events.Type().Type())
}

// checkRegistered refuses a type that Beam could not send to a worker. One that is not registered travels as the list
// of its fields, which serves only if they are all exported.
func checkRegistered(t reflect.Type) error {
	if _, err := graphx.EncodeType(t); err != nil {
		return oneMistake(t.String(), "Beam cannot send it to a worker; "+
			"call beam.RegisterType(reflect.TypeFor[%s]()) in an init function", t.Name())
	}
	return nil
}

// checkTime refuses a source of times that the elements do not have.
func checkTime(a spec.Aggregation, element reflect.Type, upstream lineage.Lineage) error {
	if a.Time.IsInPayload() || a.Payload != "" { // An envelope brings its own attributes and publish time.
		return nil
	}
	if a.Time.Attribute != "" && element != reflect.TypeFor[record.Message]() {
		return oneMistake("time.attribute", "only a record.Message has attributes, and the events are %s; "+
			"name the field that holds their time in Time.Field", element)
	}
	if a.Time.Attribute == "" && !isGlobal(a.Window) && upstream.LacksTimes() {
		return oneMistake("time.field", "no step has given the elements a timestamp; "+
			"name the field that holds their time, or emit them with a beam.EventTime")
	}
	return nil
}

func isGlobal(w windows.Window) bool { return w == windows.Global() }
