package combine_test

import (
	"bytes"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/quagmt/udecimal"

	"github.com/mullion/mullion/internal/column"
	"github.com/mullion/mullion/internal/combiners"
	"github.com/mullion/mullion/transforms/combine"
	"github.com/mullion/mullion/transforms/record"
)

func randomColumn(random *rand.Rand, kind record.Kind, rows int) *column.Column {
	c := &column.Column{}
	c.Reset(kind, rows)
	if kind == record.Decimal {
		c.Places = random.IntN(3)
	}
	shift := []int{0, 58, 58}[random.IntN(3)]
	for i := range rows {
		n := int64(random.Uint64()) >> shift
		c.Set(i, map[record.Kind]record.Value{
			record.String:    record.StringValue(strings.Repeat(strconv.FormatInt(n, 10), 1+int(n&7))),
			record.Int:       record.IntValue(n),
			record.Float:     record.FloatValue(float64(n) / 10),
			record.Decimal:   record.DecimalValue(udecimal.MustFromInt64(n, uint8(c.Places))),
			record.Timestamp: record.TimestampValue(n >> 24),
			record.Bool:      record.BoolValue(n > 0),
		}[kind])
	}
	return c
}

func TestAddingAColumnIsAddingItsValues(t *testing.T) {
	const groups, rows = 3, 300
	random := rand.New(rand.NewPCG(1, 1))
	for _, name := range workingNames() {
		for _, form := range combiners.Forms(name) {
			if form.CheckInput != nil { // The fold keeps from it such numbers as these.
				continue
			}
			for _, anyAs := range []record.Kind{record.String, record.Int, record.Float, record.Decimal} {
				byColumn, byValue := form.NewVector(), form.NewVector()
				byColumn.Resize(groups)
				byValue.Resize(groups)
				for batch := range 4 {
					in := column.Arguments{Scattered: batch%2 == 0}
					inputs := make([]combine.Input, rows)
					var columns [2]*column.Column
					for i, kind := range form.Args {
						if kind == record.Any {
							kind = anyAs
						}
						columns[i] = randomColumn(random, kind, rows)
					}
					in.X, in.Y = columns[0], columns[1]
					for i := range inputs {
						inputs[i].Time = random.Int64N(100)
						in.Times = append(in.Times, inputs[i].Time)
						if batch >= 2 {
							inputs[i].Nanos = random.Int32N(3)
							in.Nanos = append(in.Nanos, inputs[i].Nanos)
						}
						in.Groups = append(in.Groups, random.Int32N(groups))
						if in.X != nil {
							inputs[i].X = in.X.Value(i)
						}
						if in.Y != nil {
							inputs[i].Y = in.Y.Value(i)
						}
					}
					byColumn.(column.Adder).AddColumns(&in)
					for i, input := range inputs {
						byValue.Add(int(in.Groups[i]), combiners.Input(input))
					}
				}
				context := combiners.Context{Kind: form.Result, Param: 1}
				for group := range groups {
					if got, want := byColumn.Result(group, context), byValue.Result(group, context); got != want {
						t.Errorf("%s%v of %s: got %v, want %v", name, form.Args, anyAs, got, want)
					}
				}
			}
		}
	}
}

// Trends queue their columns, and empty the queue in part when it is full.
func TestTrendsTakeLongInputInAnyOrder(t *testing.T) {
	const groups, rows, batches = 7, 1000, 150
	orders := map[string]func(r *rand.Rand, position int64) int64{
		"nearly in order": func(r *rand.Rand, position int64) int64 { return position - r.Int64N(700) },
		"backwards":       func(_ *rand.Rand, position int64) int64 { return -position },
		"over years":      func(r *rand.Rand, _ int64) int64 { return r.Int64N(1 << 36) },
	}
	for order, timeOf := range orders {
		random := rand.New(rand.NewPCG(1, 1))
		form := combiners.Forms("time_weighted_mean")[0]
		byColumn, byValue := form.NewVector(), form.NewVector()
		byValue.Resize(groups)
		for batch := range int64(batches) {
			in := column.Arguments{X: &column.Column{}}
			in.X.Reset(record.Float, rows)
			for i := range rows {
				in.X.Floats[i] = float64(random.IntN(1000)) / 8
				in.Times = append(in.Times, timeOf(random, batch*rows+int64(i)))
				in.Groups = append(in.Groups, random.Int32N(groups))
				byValue.Add(int(in.Groups[i]), combiners.Input{Time: in.Times[i], X: in.X.Value(i)})
			}
			byColumn.Resize(groups)
			byColumn.(column.Adder).AddColumns(&in)
		}
		for group := range groups {
			if !bytes.Equal(byColumn.Encode(nil, group), byValue.Encode(nil, group)) {
				t.Errorf("%s: group %d is stored otherwise than when its values come one by one", order, group)
			}
		}
	}
}
