package emulate

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"
	"unicode/utf8"

	"cloud.google.com/go/bigquery/storage/apiv1/storagepb"
	bq "google.golang.org/api/bigquery/v2"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/dynamicpb"
)

// protoKinds holds the one protobuf type that the stand-in takes for each BigQuery type.
var protoKinds = map[string]protoreflect.Kind{
	"STRING": protoreflect.StringKind, "NUMERIC": protoreflect.StringKind, "JSON": protoreflect.StringKind,
	"INTEGER": protoreflect.Int64Kind, "TIMESTAMP": protoreflect.Int64Kind,
	"FLOAT": protoreflect.DoubleKind, "BOOLEAN": protoreflect.BoolKind, "BYTES": protoreflect.BytesKind,
}

var numeric = regexp.MustCompile(`^-?\d{1,29}(\.\d{1,9})?$`)

// rowDecoder turns one connection's protobuf rows into SQL values.
type rowDecoder struct {
	table   string
	message protoreflect.MessageDescriptor
	// fields holds the column of each of the message's fields.
	fields    []*bq.TableFieldSchema
	partition *bq.TableFieldSchema
}

func newRowDecoder(name string, t *bq.Table, descriptor *descriptorpb.DescriptorProto) (*rowDecoder, error) {
	if len(descriptor.GetField()) == 0 {
		return nil, invalid("The first request of a connection needs a writer schema")
	}
	file, err := protodesc.NewFile(&descriptorpb.FileDescriptorProto{
		Name: new("row.proto"), MessageType: []*descriptorpb.DescriptorProto{descriptor},
	}, nil)
	if err != nil {
		return nil, invalid("Invalid proto schema: %v", err)
	}
	d := &rowDecoder{table: name, message: file.Messages().Get(0)}
	for i := range d.message.Fields().Len() {
		sent := d.message.Fields().Get(i)
		f := findField(t.Schema.Fields, string(sent.Name()))
		if f == nil {
			return nil, extraField(name, string(sent.Name()))
		}
		if sent.Kind() != protoKinds[f.Type] || sent.IsList() || isNested(f) {
			return nil, invalid("The proto field %s is %s, which does not match the BigQuery type %s",
				f.Name, sent.Kind(), f.Type)
		}
		d.fields = append(d.fields, f)
	}
	for _, f := range t.Schema.Fields {
		if f.Mode == "REQUIRED" && !slices.Contains(d.fields, f) {
			return nil, invalid("The required field %s is missing from the proto message", f.Name)
		}
	}
	if t.TimePartitioning != nil {
		d.partition = findField(d.fields, t.TimePartitioning.Field)
	}
	return d, nil
}

func extraField(table, field string) error {
	const text = "Input schema has more fields than BigQuery schema, extra fields: "
	failure, err := status.New(codes.InvalidArgument, text+field).
		WithDetails(&storagepb.StorageError{Code: storagepb.StorageError_SCHEMA_MISMATCH_EXTRA_FIELDS, Entity: table})
	if err != nil {
		return err
	}
	return failure.Err()
}

func (d *rowDecoder) decodeAll(encoded [][]byte, refuse string) (rows [][]any, refused []*storagepb.RowError) {
	for i, data := range encoded {
		row, err := d.decode(data, refuse)
		if err != nil {
			refused = append(refused, &storagepb.RowError{
				Index: int64(i), Code: storagepb.RowError_FIELDS_ERROR, Message: err.Error(),
			})
		}
		rows = append(rows, row)
	}
	return rows, refused
}

func (d *rowDecoder) decode(data []byte, refuse string) ([]any, error) {
	message := dynamicpb.NewMessage(d.message)
	if err := proto.Unmarshal(data, message); err != nil {
		return nil, err
	}
	row := make([]any, len(d.fields))
	for i, f := range d.fields {
		var err error
		if sent := d.message.Fields().Get(i); message.Has(sent) {
			row[i], err = d.cell(f, message.Get(sent), refuse)
		} else if f.Mode == "REQUIRED" {
			err = errors.New("a required value is missing")
		}
		if err != nil {
			return nil, fmt.Errorf("field %s: %w", f.Name, err)
		}
	}
	return row, nil
}

func (d *rowDecoder) cell(f *bq.TableFieldSchema, value protoreflect.Value, refuse string) (any, error) {
	switch f.Type {
	case "STRING":
		if !utf8.ValidString(value.String()) {
			return nil, errors.New("invalid UTF-8")
		}
		if refuse != "" && value.String() == refuse {
			return nil, errors.New("the value is refused")
		}
	case "NUMERIC":
		if !numeric.MatchString(value.String()) {
			return nil, errors.New("invalid NUMERIC value")
		}
	case "JSON":
		if !json.Valid([]byte(value.String())) {
			return nil, errors.New("invalid JSON")
		}
	case "TIMESTAMP":
		t := time.UnixMicro(value.Int()).UTC()
		if t.Year() < 1 || t.Year() > 9999 {
			return nil, errors.New("the timestamp is out of range")
		}
		if f == d.partition && (t.Before(time.Now().AddDate(-10, 0, 0)) || t.After(time.Now().AddDate(1, 0, 0))) {
			return nil, errors.New("a streamed partition value must lie between 10 years ago and 1 year ahead")
		}
		return t, nil
	}
	return value.Interface(), nil
}
