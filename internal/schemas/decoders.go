package schemas

import (
	"errors"
	"fmt"
	"strings"

	"github.com/mullion/mullion/internal/read"
)

// Fetch returns a Pub/Sub schema, by its name and, after an @, its revision.
type Fetch func(name string) (Schema, error)

// What an error of Fetch may wrap. ErrUnusable is for good, and ErrDenied lasts until somebody mends it.
var (
	ErrUnusable = errors.New("cannot be used")
	ErrDenied   = errors.New("cannot be fetched")
)

// Decoders gives each message its decoder. It is for one goroutine and one query.
type Decoders struct {
	// Own is the job's format, if it has one. It outranks the schema that a message names.
	Own Schema
	// Fetch is nil where there is no Pub/Sub to ask.
	Fetch Fetch

	known map[label]read.Decoder
	// last spares most messages a look-up in known.
	last        label
	lastDecoder read.Decoder
}

// label is what a message's attributes say of its schema.
type label struct {
	name, revision string
	isJSON         bool
}

// For returns the decoder of a message, which is nil for plain JSON. An error says that the
// message may be sound, but cannot be read now.
func (d *Decoders) For(attributes map[string]string) (read.Decoder, error) {
	var l label
	if len(attributes) > 0 {
		l.name = attributes[read.SchemaNameAttribute]
	}
	if l.name == "" && d.Own == nil {
		return nil, nil
	}
	if l.name != "" {
		l.revision = attributes[read.SchemaRevisionAttribute]
		l.isJSON = attributes[read.SchemaEncodingAttribute] == "JSON"
	}
	if l == d.last && d.known != nil {
		return d.lastDecoder, nil
	}
	return d.switchTo(label{strings.Clone(l.name), strings.Clone(l.revision), l.isJSON})
}

func (d *Decoders) switchTo(l label) (decoder read.Decoder, err error) {
	const mostKnown = 1000
	decoder, isKnown := d.known[l]
	if !isKnown {
		decoder, err = d.newDecoder(l)
	}
	if err != nil {
		return nil, err
	}
	if d.known == nil || len(d.known) >= mostKnown {
		d.known = map[label]read.Decoder{}
	}
	d.known[l] = decoder
	d.last = l
	d.lastDecoder = decoder
	return decoder, nil
}

func (d *Decoders) newDecoder(l label) (read.Decoder, error) {
	schema, err := d.schemaOf(l)
	switch {
	case err == nil && l.isJSON:
		return schema.NewJSONDecoder(), nil
	case err == nil:
		return schema.NewDecoder(), nil
	case errors.Is(err, ErrUnusable):
		return read.Refusal{Err: err}, nil
	}
	return nil, err
}

func (d *Decoders) schemaOf(l label) (Schema, error) {
	const deleted = "_deleted-schema"
	switch {
	case d.Own != nil:
		return d.Own, nil
	case strings.HasPrefix(l.name, deleted) || strings.HasPrefix(l.revision, deleted):
		return nil, Unusable("that the message was published with", "it has been deleted")
	case d.Fetch == nil:
		return nil, Unusable(l.name, "Pub/Sub is not asked here")
	case l.revision == "":
		return d.Fetch(l.name)
	}
	return d.Fetch(l.name + "@" + l.revision)
}

// Unusable returns an ErrUnusable.
func Unusable(name, cause string) error {
	return fmt.Errorf("the schema %s %w: %s; save it in a file, and give that as format", name, ErrUnusable, cause)
}
