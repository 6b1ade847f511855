package sink

import (
	"reflect"
	"testing"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/mtime"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/register"

	"github.com/mullion/mullion/internal/fake/emulate"
)

type reading struct {
	At      time.Time
	Sensor  string `bigquery:"sensor_id"`
	Level   *float64
	Count   int32
	Scratch []string `bigquery:"-"`
}

func stampReading(r reading) (beam.EventTime, reading) { return mtime.FromTime(r.At), r }

func init() { register.Function1x2(stampReading) }

func TestStructs(t *testing.T) {
	for name, execute := range localRunners {
		t.Run(name, func(t *testing.T) {
			services := startServices(t, emulate.Options{Lean: true})
			p, s := beam.NewPipelineWithRoot()
			readings := beam.ParDo(s, stampReading, beam.Create(s,
				reading{At: time.Unix(5, 0), Sensor: "a", Level: new(1.5), Count: 2}, reading{At: time.Unix(65, 0), Sensor: "a"}))
			schema, batches, err := Structs(s, beam.WindowInto(s, window.NewFixedWindows(time.Minute), readings), "sensor_id")
			mustSucceed(t, err)
			mustSucceed(t, testTable.Prepare(t.Context(), schema))
			BigQuery(s, testTable, schema, batches)
			_, err = execute(t.Context(), p)
			mustSucceed(t, err)
			wantQuery(t, services, `SELECT * FROM "d.t" ORDER BY 1`,
				"1970-01-01T00:00:00Z 1970-01-01T00:01:00Z a 1970-01-01T00:00:05Z 1.5 2 1 false",
				"1970-01-01T00:01:00Z 1970-01-01T00:02:00Z a 1970-01-01T00:01:05Z NULL 0 1 false")
		})
	}
}

func TestStructsRefusesWhatItCannotHold(t *testing.T) {
	_, err := newStructsFn(reflect.TypeFor[string](), nil)
	mustFail(t, err, "not of string")
	_, err = newStructsFn(reflect.TypeFor[struct{ Tags []string }](), nil)
	mustFail(t, err, "Tags is a []string")
	_, err = newStructsFn(reflect.TypeFor[reading](), []string{"Sensor"})
	mustFail(t, err, `["Sensor"] must name one column`)
}
