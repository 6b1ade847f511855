package read

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/mullion/mullion/internal/mistake"
	"github.com/mullion/mullion/transforms/record"
)

// Rejected is what one of Mullion's own rejects says of its event, besides what an archive would.
type Rejected struct {
	// Origin, Aggregations and Item are as in a record.Reject.
	Origin       string
	Aggregations []string
	Item         int64
}

var errRefusedRow = errors.New("it is a row that an output refused, and no event; backfill its window instead")

func (o *Opener) isReject(event int32) bool { return o.tokenOf(causeField, event).kind != absentToken }

func (o *Opener) takeReject(opened *Opened) {
	if !o.isReject(opened.Event) {
		o.Others++
		return
	}
	o.Rejects++
	if opened.Err != nil {
		return
	}
	opened.Rejected = &Rejected{}
	opened.Err = o.readReject(opened)
	// A schema's own encoding as JSON is not plain.
	mayBePlain := opened.Decoder == nil && opened.Attributes[SchemaEncodingAttribute] != "JSON"
	opened.IsJSON = mayBePlain && bytes.HasPrefix(opened.Data, []byte(`{"`)) && json.Valid(opened.Data)
}

func (o *Opener) readReject(opened *Opened) (err error) {
	event, rejected := opened.Event, opened.Rejected
	var details [markField + 1]record.Value
	for field := causeField; field <= markField; field++ {
		details[field], err = o.detail(field, event)
		if err != nil {
			return err
		}
	}
	rejected.Origin = details[originField].Text()
	rejected.Item = details[itemField].Int()
	if names := details[aggregationsField].Text(); names != "" {
		if json.Unmarshal([]byte(names), &rejected.Aggregations) != nil {
			notNames := fmt.Errorf("%s is not a list of names", mistake.Quote(names))
			return fieldError(o.fields[aggregationsField].Path, notNames)
		}
	}
	if details[causeField].Text() == record.Refused {
		return errRefusedRow
	}
	if parts := details[partsField].Int(); parts > 1 {
		return fmt.Errorf("it is one of the %d parts of a large reject; join those in a file, and read that", parts)
	}
	if header := details[headerField].Text(); header != "" {
		opened.Decoder = o.decoderOfRows(RowLayout{Header: header, DecimalMark: details[markField].Text()})
	}
	return nil
}

func (o *Opener) decoderOfRows(layout RowLayout) Decoder {
	if o.rowDecoder == nil || o.rowDecoder.layout != layout {
		o.rowDecoder = &rowDecoder{layout: layout}
	}
	return o.rowDecoder
}
