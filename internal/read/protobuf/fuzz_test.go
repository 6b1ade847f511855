package protobuf

import (
	"encoding/json"
	"errors"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/mullion/mullion/internal/read"
)

// checker compares the decoder with dynamicpb.
type checker struct {
	schema *Schema
	// parts reads single values, and wholes the messages, maps and lists around them.
	parts, wholes             *probe
	partDecoder, wholeDecoder read.Decoder
}

var (
	partPaths = strings.Fields(`device_id i32 i64 u32 u64 s32 s64 f32 f64 sf32 sf64 single wide flag raw level maybe
		main_item.sku main_item.parts: items:unit_price items:parts: items[1].sku counts: readings: tags: labels.a
		labels.k8s.pod by_id.-4.unit_price by_id.0.sku word thing.sku at took wrapped extra.e legacy.size legacy.loose:
		legacy.inner.code child.took child.items:sku`)
	wholePaths = strings.Fields(`main_item items counts readings tags labels by_id thing extra anything legacy child`)
)

func newChecker(t testing.TB) *checker {
	schema := everything(t)
	return &checker{schema, newProbe(partPaths...), newProbe(wholePaths...), schema.NewDecoder(), schema.NewDecoder()}
}

// check returns whether the message was well formed.
func (c *checker) check(t *testing.T, wire []byte) bool {
	parts, err := c.parts.read(c.partDecoder, wire)
	if err != nil && isOwnRule(err) {
		return false // The library also panics at some map keys of the wrong wire type.
	}
	message := dynamicpb.NewMessage(c.schema.root.descriptor)
	libraryErr := proto.Unmarshal(wire, message)
	switch {
	case err == nil && libraryErr != nil:
		t.Fatalf("%q was read, but the library says %v", wire, libraryErr)
	case err != nil && libraryErr == nil:
		t.Fatalf("%q was refused with %v, but the library reads it", wire, err)
	case err != nil:
		return false
	}
	var o oracle
	event := o.message(message)
	if o.isOdd {
		return true
	}
	plain, err := json.Marshal(event)
	must(t, err)
	want, err := c.parts.read(nil, plain)
	if err != nil {
		return true // As JSON it is too deep.
	}
	for i, path := range partPaths {
		if parts[i] != want[i] {
			t.Fatalf("in %q, %s is %q, want %q", wire, path, parts[i], want[i])
		}
	}
	wholes, err := c.wholes.read(c.wholeDecoder, wire)
	must(t, err)
	want, err = c.wholes.read(nil, plain)
	must(t, err)
	for i, path := range wholePaths {
		if wholes[i] != want[i] && !isSameJSON(wholes[i], want[i]) {
			t.Fatalf("in %q, %s is %q, want %q", wire, path, wholes[i], want[i])
		}
	}
	return true
}

// isOwnRule reports whether the decoder is stricter than the library on purpose.
func isOwnRule(err error) bool {
	return errors.Is(err, errOtherType) || errors.Is(err, read.ErrTooDeep) ||
		strings.Contains(err.Error(), "where the schema has") || strings.Contains(err.Error(), "looks like JSON")
}

func isSameJSON(a, b string) bool {
	var x, y any
	return json.Unmarshal([]byte(a), &x) == nil && json.Unmarshal([]byte(b), &y) == nil && reflect.DeepEqual(x, y)
}

// seeds returns messages as the library writes them.
func seeds(t testing.TB, schema *Schema) (wires [][]byte) {
	for _, event := range slices.Sorted(maps.Keys(values)) {
		for _, wrapped := range []string{event, `{"child": ` + event + `}`} {
			message := dynamicpb.NewMessage(schema.root.descriptor)
			must(t, proto.Unmarshal(encoded(t, schema, wrapped), message))
			wire, err := proto.MarshalOptions{Deterministic: true}.Marshal(message)
			must(t, err)
			wires = append(wires, wire)
		}
	}
	return wires
}

// damaged returns a seed or two with a few bits flipped.
func damaged(random *rand.Rand, seeds [][]byte) (wire []byte) {
	for parts := 1 + random.IntN(2); parts > 0 || len(wire) == 0; parts-- {
		wire = append(wire, seeds[random.IntN(len(seeds))]...)
	}
	for range random.IntN(3) {
		wire[random.IntN(len(wire))] ^= 1 << random.IntN(8)
	}
	return wire
}

func TestAgreesWithTheLibrary(t *testing.T) {
	c := newChecker(t)
	wires := seeds(t, c.schema)
	random := rand.New(rand.NewPCG(1, 2))
	wellFormed := 0
	for range 1500 {
		if c.check(t, damaged(random, wires)) {
			wellFormed++
		}
	}
	if wellFormed < 500 || wellFormed > 1300 {
		t.Errorf("%d of 1500 messages were well formed, which tests too little of one side", wellFormed)
	}
}

func FuzzWire(f *testing.F) {
	c := newChecker(f)
	inBatch := newBatchChecker(f, c.schema)
	for _, wire := range seeds(f, c.schema) {
		f.Add(wire)
	}
	f.Fuzz(func(t *testing.T, wire []byte) {
		c.check(t, wire)
		inBatch(t, wire)
	})
}

// FuzzProtoJSON wants whatever protojson reads to be read as the same message.
func FuzzProtoJSON(f *testing.F) {
	schema := everything(f)
	for event := range values {
		protoJSON, err := schema.EncodeJSON([]byte(event))
		must(f, err)
		f.Add(protoJSON)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		e := encoder{schema: schema}
		err := e.encode(data, new(tree))
		want := dynamicpb.NewMessage(schema.root.descriptor)
		if !json.Valid(data) && err == nil {
			t.Fatalf("%q was read, but is not JSON", data)
		}
		// The library lets a few things through that are not JSON.
		if protojson.Unmarshal(data, want) != nil || !json.Valid(data) || errors.Is(err, read.ErrTooDeep) {
			return
		}
		must(t, err)
		got := dynamicpb.NewMessage(schema.root.descriptor)
		must(t, proto.Unmarshal(e.wire, got))
		if !proto.Equal(got, want) {
			t.Fatalf("%q was read as %v, want %v", data, got, want)
		}
	})
}
