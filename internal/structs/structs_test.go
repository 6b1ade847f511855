package structs_test

import (
	"math"
	"reflect"
	"testing"
	"time"

	"github.com/mullion/mullion/internal/structs"
	"github.com/mullion/mullion/transforms/record"
)

type Place struct {
	City string `json:"city,omitempty"`
}

type event struct {
	*Place
	At    time.Time `bigquery:"at" json:"-"`
	Level *float64
	Small int8
	Large uint64
	OK    bool
	Home  *Place
	Tags  []string
}

var fields = structs.Fields(reflect.TypeFor[event]())

func TestGet(t *testing.T) {
	e := reflect.ValueOf(event{At: time.UnixMilli(5), Small: -3, Large: 7, OK: true, Home: &Place{City: "Oslo"}})
	want := map[string]record.Value{
		"City": {}, "city": {}, "Level": {},
		"At": record.TimestampValue(5), "at": record.TimestampValue(5),
		"Small": record.IntValue(-3), "Large": record.IntValue(7), "OK": record.BoolValue(true),
		"Home.City": record.StringValue("Oslo"), "Home.city": record.StringValue("Oslo"),
	}
	if len(fields) != len(want) {
		t.Errorf("the fields are %v", fields)
	}
	for path, value := range want {
		field := fields[path]
		got, err := field.Get(e)
		if err != nil || got.Kind() != value.Kind() || got.String() != value.String() {
			t.Errorf("%s is %v (%v), want %v", path, got, err, value)
		}
		allocations := testing.AllocsPerRun(10, func() { _, _ = field.Get(e) })
		if allocations > 0 {
			t.Errorf("%s takes %v allocations", path, allocations)
		}
	}
}

func TestGetRefusesWhatNoIntHolds(t *testing.T) {
	_, err := fields["Large"].Get(reflect.ValueOf(event{Large: math.MaxInt64 + 1}))
	if err == nil || err.Error() != "9223372036854775808 is out of range for type int" {
		t.Errorf("the error is %v", err)
	}
}

func TestSet(t *testing.T) {
	for _, c := range []struct {
		path  string
		value record.Value
		fits  bool
		want  event
	}{
		{"At", record.TimestampValue(5), true, event{At: time.UnixMilli(5).UTC()}},
		{"Level", record.IntValue(2), true, event{Level: new(2.0)}},
		{"Level", record.Value{}, true, event{}},
		{"Small", record.IntValue(128), false, event{}},
		{"Large", record.IntValue(-1), false, event{}},
		{"Large", record.IntValue(1), true, event{Large: 1}},
	} {
		var got event
		fits := fields[c.path].Set(reflect.ValueOf(&got).Elem(), c.value)
		if fits != c.fits || !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s = %v gave %+v and %t", c.path, c.value, got, fits)
		}
	}
}
