package read

import (
	"encoding/base64"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/mullion/mullion/internal/column"
	"github.com/mullion/mullion/internal/read/timeformat"
	"github.com/mullion/mullion/transforms/record"
)

// The fields of an envelope, in the order of its query. The others are beside the payload. Attributes follow.
const (
	payloadField = iota
	// Mullion's own rejects have these, in a file or in a table.
	encodedField
	bytesField
	causeField
	originField
	partsField
	aggregationsField
	itemField
	headerField
	markField
	// An archive has these, and so may a reject.
	idField
	camelIDField
	publishedField
	camelPublishedField
	allAttributesField
	firstAttributeField
)

// The attributes that Pub/Sub gives the messages of a topic that has a schema.
const (
	SchemaNameAttribute     = "googclient_schemaname"
	SchemaRevisionAttribute = "googclient_schemarevisionid"
	SchemaEncodingAttribute = "googclient_schemaencoding"
)

var schemaAttributes = []string{SchemaNameAttribute, SchemaRevisionAttribute, SchemaEncodingAttribute}

// Envelopes says how to read records that each hold a message. Goroutines may share it.
type Envelopes struct {
	// Query is what is read of such a record.
	Query      *Query
	attributes []string
	// rejectFields is where the fields begin anew, with a reject's paths. It is zero if payload has those already.
	rejectFields int
}

// RejectPayload is the path of the payload in Mullion's own rejects.
const RejectPayload = "payload"

// NewEnvelopes takes the path of the payload, the attributes that are wanted, and any names for a file's columns.
func NewEnvelopes(payload string, attributes, columns []string) *Envelopes {
	e := &Envelopes{attributes: slices.Concat(attributes, schemaAttributes)}
	fields := envelopeFields(payload, e.attributes)
	if payload != RejectPayload { // So that an archive and its rejects can be read together.
		e.rejectFields = len(fields)
		fields = append(fields, envelopeFields(RejectPayload, e.attributes)...)
	}
	e.Query = NewQuery(Request{Fields: fields, Columns: columns, Payload: payload})
	return e
}

func envelopeFields(payload string, attributes []string) []Field {
	beside := payload[:strings.LastIndexByte(payload, '.')+1]
	clock, _ := timeformat.NewClock("", time.UTC) // The default format cannot be refused.
	fields := []Field{
		payloadField:        {Path: payload, Kind: record.String},
		encodedField:        {Path: payload + "_base64", Kind: record.String},
		bytesField:          {Path: payload + "_bytes", Kind: record.String},
		causeField:          {Path: beside + "cause", Kind: record.String},
		originField:         {Path: beside + "origin", Kind: record.String},
		partsField:          {Path: beside + "parts", Kind: record.Int},
		aggregationsField:   {Path: beside + "aggregations", Kind: record.String},
		itemField:           {Path: beside + "item", Kind: record.Int},
		headerField:         {Path: beside + "header", Kind: record.String},
		markField:           {Path: beside + "decimal_mark", Kind: record.String},
		idField:             {Path: beside + "message_id", Kind: record.String},
		camelIDField:        {Path: beside + "messageId", Kind: record.String},
		publishedField:      {Path: beside + "publish_time", Kind: record.Timestamp, Clock: clock},
		camelPublishedField: {Path: beside + "publishTime", Kind: record.Timestamp, Clock: clock},
		allAttributesField:  {Path: beside + "attributes", Kind: record.String},
	}
	for _, name := range attributes {
		fields = append(fields, Field{Path: beside + "attributes." + name, Kind: record.String})
	}
	return fields
}

// Opened is the message in an envelope.
type Opened struct {
	// Message lasts until the next is yielded, but for its attributes. Its ID lasts as long as the batch.
	// It has only the attributes that are wanted.
	record.Message
	// PublishedErr says why the publish time that the envelope gives cannot be read.
	PublishedErr error
	// Event is the envelope's number, for the opener's Record and Position.
	Event int32
	// Err says why there is no message. Data is then the envelope itself.
	Err error
	// IsBare says that the record has no payload at all. It then has no ID, attributes or publish time either.
	IsBare bool
	// IsJSON says that Data is plain JSON, whatever the job's format: a bare event, or a reject that was one.
	IsJSON bool
	// Decoder is set if Data is a row of CSV: a bare one, or a reject that was one.
	Decoder Decoder
	// Rejected is set if the envelope is one of Mullion's own rejects.
	Rejected *Rejected
}

// Opener takes messages out of their envelopes. It is for one goroutine.
type Opener struct {
	*Reader
	// Rejects counts the envelopes that were Mullion's own rejects, and Others the other well-formed records.
	Rejects, Others int64

	attributes   []string
	rejectFields int
	decoded      []byte
	// rowDecoder is that of the last row of CSV.
	rowDecoder *rowDecoder
}

// NewOpener returns an opener.
func (e *Envelopes) NewOpener() *Opener {
	return &Opener{Reader: NewReader(e.Query), attributes: e.attributes, rejectFields: e.rejectFields}
}

// Open yields what each envelope of a batch holds, in order.
func (o *Opener) Open(records Records) iter.Seq[*Opened] {
	return func(yield func(*Opened) bool) {
		faults := slices.Clone(o.Scan(records))
		wellFormed := o.WellFormed(faults)
		var ofArchive, ofRejects []*column.Column
		var opened Opened
		for event, place := int32(0), 0; int(event) < o.Len(); event++ {
			opened = Opened{Event: event}
			if len(faults) > 0 && faults[0].Event == event {
				opened.Err = faults[0].Err
				opened.IsBare = o.Number(event) == 0 // One of several has been read as JSON, and is no object.
				faults = faults[1:]
			} else {
				first := o.firstField(event)
				columns := &ofArchive
				if first > 0 {
					columns = &ofRejects
				}
				if *columns == nil {
					*columns = o.idsAndAttributes(first, wellFormed)
				}
				o.takePayload(&opened)
				o.takeID(&opened, *columns, place)
				o.takePublishTime(&opened)
				o.takeAttributes(&opened, *columns, place)
				o.takeReject(&opened)
				place++
			}
			if opened.Err != nil {
				o.giveRecord(&opened)
			}
			if !yield(&opened) {
				return
			}
		}
	}
}

// idsAndAttributes returns the columns of those, for the fields that begin at first.
func (o *Opener) idsAndAttributes(first int, events []int32) []*column.Column {
	columns := make([]*column.Column, firstAttributeField+len(o.attributes))
	for field := idField; field < len(columns); field++ {
		if field <= camelIDField || field >= firstAttributeField {
			columns[field], _ = o.Column(first+field, events) // takeAttributes looks into what cannot be read.
		}
	}
	return columns
}

// firstField returns rejectFields for a reject that lacks the job's payload field, and zero for any other record.
func (o *Opener) firstField(event int32) int {
	has := func(field int) bool { return o.rawToken(field, event).kind != absentToken }
	first := o.rejectFields
	if first == 0 || has(payloadField) || !has(first+causeField) || !has(first+originField) {
		return 0
	}
	if has(first+payloadField) || has(first+encodedField) {
		return first
	}
	return 0
}

func (o *Opener) rawToken(field int, event int32) token {
	return *o.top.at(int(event), o.query.fieldPlaces[field].slot)
}

func (o *Opener) tokenOf(field int, event int32) token {
	return o.rawToken(o.firstField(event)+field, event)
}

func (o *Opener) takePayload(opened *Opened) {
	path := o.fields[o.firstField(opened.Event)+payloadField].Path
	payload := o.tokenOf(payloadField, opened.Event)
	mayBeBase64 := !o.isReject(opened.Event)
	for _, field := range [...]int{encodedField, bytesField} { // A payload that is not UTF-8 is whole only there.
		if exact := o.tokenOf(field, opened.Event); textual.has(exact.kind) && exact.Len() > 0 {
			payload = exact
			mayBeBase64 = true
		}
	}
	switch {
	case payload.kind == absentToken:
		opened.IsBare = true
		opened.Err = fmt.Errorf("it has no field %q, which payload names; "+
			"name the field that holds the message or, for plain events, give --payload ''", path)
	case payload.kind == brokenToken:
		opened.Err = o.errors[payload.Start]
	case payload.kind != nestedToken && !textual.has(payload.kind):
		opened.Err = fmt.Errorf("the payload in %q is empty, or is not text, base64, bytes or an object", path)
	default:
		opened.Data = o.decode(o.textOf(payload), mayBeBase64 && payload.kind != bytesToken)
	}
}

// giveRecord is for a record that holds no message. Unless it has an id and a publish time, it may be an event itself.
func (o *Opener) giveRecord(opened *Opened) {
	data := o.Payload(opened.Event)
	isEnvelope := opened.ID != "" && opened.Published != 0
	if opened.IsBare {
		opened.Message = record.Message{}
		opened.PublishedErr = nil
		if layout := o.RowLayout(opened.Event); layout.Header != "" && !isEnvelope {
			opened.Decoder = o.decoderOfRows(layout)
		}
		opened.IsJSON = !isEnvelope && opened.Decoder == nil && beginsNested(column.View(data))
	} else {
		opened.IsJSON = false
		opened.Decoder = nil
	}
	opened.Data = data
}

// decode returns the bytes that text is the base64 of, or else the text itself. No JSON object or array is base64.
func (o *Opener) decode(text string, mayBeBase64 bool) []byte {
	if mayBeBase64 && !beginsNested(text) {
		encoding := base64.RawStdEncoding
		if strings.Contains(text, "-") || strings.Contains(text, "_") { // ContainsAny takes longer than the decoding.
			encoding = base64.RawURLEncoding
		}
		decoded, err := encoding.AppendDecode(o.decoded[:0], []byte(strings.TrimRight(text, "=\r\n")))
		o.decoded = decoded
		if err == nil {
			return decoded
		}
	}
	o.decoded = append(o.decoded[:0], text...)
	return o.decoded
}
