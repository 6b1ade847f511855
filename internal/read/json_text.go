package read

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/mullion/mullion/internal/column"
)

// Scalars takes single values. It is a Writer or, for a value that is wanted as JSON, a JSONText.
type Scalars interface {
	Null(p *Place, row int)
	Bool(p *Place, row int, flag bool)
	Int(p *Place, row int, n int64)
	Uint(p *Place, row int, n uint64)
	Float(p *Place, row int, x float64)
	Float32(p *Place, row int, x float32)
	Number(p *Place, row int, text string)
	Text(p *Place, row int, text string)
	Bytes(p *Place, row int, data []byte)
	Time(p *Place, row int, millis int64, nanos int32)
	LocalTime(p *Place, row int, millis int64, nanos int32)
	JSON(p *Place, row int, text []byte)
}

// JSONText spells the values of a typed format as JSON, for a record or a list that is wanted whole.
// It has the methods of a Writer, so that one definition of a type serves both, and each value reads the same.
type JSONText struct{ Spelt []byte }

// Add appends JSON as it is.
func (j *JSONText) Add(text string) { j.Spelt = append(j.Spelt, text...) }

// BeginItem adds the comma before an item of a list, unless that is the first.
func (j *JSONText) BeginItem() {
	if last := j.Spelt[len(j.Spelt)-1]; last != '{' && last != '[' {
		j.Add(",")
	}
}

// BeginMember adds what comes before the value of an object's member.
func (j *JSONText) BeginMember(name string) {
	j.BeginItem()
	j.Quote(name)
	j.Add(":")
}

func (j *JSONText) Null(*Place, int) { j.Add("null") }

func (j *JSONText) Bool(_ *Place, _ int, flag bool) { j.Spelt = strconv.AppendBool(j.Spelt, flag) }

func (j *JSONText) Int(_ *Place, _ int, n int64) { j.Spelt = strconv.AppendInt(j.Spelt, n, 10) }

func (j *JSONText) Uint(_ *Place, _ int, n uint64) { j.Spelt = strconv.AppendUint(j.Spelt, n, 10) }

func (j *JSONText) Float(_ *Place, _ int, x float64) {
	if math.Abs(x) <= math.MaxFloat64 {
		j.Spelt = appendFloat(j.Spelt, x)
	} else {
		j.Add("null")
	}
}

func (j *JSONText) Float32(p *Place, row int, x float32) { j.Float(p, row, Widen(x)) }

func (j *JSONText) Number(_ *Place, _ int, text string) { j.Add(text) }

func (j *JSONText) Text(_ *Place, _ int, text string) { j.Quote(text) }

func (j *JSONText) Bytes(_ *Place, _ int, data []byte) {
	j.Quote(textOrBase64(column.View(data)))
}

func (j *JSONText) Time(_ *Place, _ int, millis int64, nanos int32) {
	j.time(millis, nanos, time.RFC3339Nano)
}

func (j *JSONText) LocalTime(_ *Place, _ int, millis int64, nanos int32) {
	j.time(millis, nanos, LocalTimeLayout)
}

func (j *JSONText) time(millis int64, nanos int32, layout string) {
	j.Add(`"`)
	j.Spelt = timeOf(millis, nanos).AppendFormat(j.Spelt, layout)
	j.Add(`"`)
}

// JSON quotes a text that is not JSON after all.
func (j *JSONText) JSON(_ *Place, _ int, text []byte) {
	compact := bytes.NewBuffer(j.Spelt)
	if json.Compact(compact, text) == nil {
		j.Spelt = compact.Bytes()
	} else {
		j.Quote(column.View(text))
	}
}

// Quote appends a string. It keeps bytes that are not UTF-8, which a library would replace,
// so that whoever reads the text refuses it.
func (j *JSONText) Quote(text string) {
	j.Add(`"`)
	for _, c := range []byte(text) {
		switch {
		case c == '"' || c == '\\':
			j.Spelt = append(j.Spelt, '\\', c)
		case c >= ' ':
			j.Spelt = append(j.Spelt, c)
		case shortEscapes[c] != "":
			j.Add(shortEscapes[c])
		default:
			j.Spelt = fmt.Appendf(j.Spelt, `\u%04x`, c)
		}
	}
	j.Add(`"`)
}

var shortEscapes = [' ']string{'\b': `\b`, '\f': `\f`, '\n': `\n`, '\r': `\r`, '\t': `\t`}
