package emulate

import (
	"context"
	"errors"
	"io"
	"regexp"
	"sync/atomic"

	"cloud.google.com/go/bigquery/storage/apiv1/storagepb"
	bq "google.golang.org/api/bigquery/v2"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
)

const maxAppendBytes = 20_000_000

var (
	defaultStream  = regexp.MustCompile(`^projects/[^/]+/datasets/([^/]+)/tables/([^/]+)/(?:streams/)?_default$`)
	errUnavailable = status.Error(codes.Unavailable, "The service is currently unavailable")
	writeMethods   = []string{"GetWriteStream", "AppendRows"}
)

// writeServer is the Storage Write API, for default streams.
type writeServer struct {
	storagepb.UnimplementedBigQueryWriteServer
	store    *store
	faults   *injector
	discard  bool
	appended atomic.Int64
}

// Appended returns the number of rows that BigQuery has taken, repeats and discarded rows included.
func (s *Services) Appended() int64 { return s.appends.appended.Load() }

// deniedOrMissing is BigQuery's one answer for a table that is missing, too new, or not the caller's to write.
func deniedOrMissing(table string) error {
	const text = "Permission 'TABLES_UPDATE_DATA' denied on resource '%s' (or it may not exist)."
	return status.Errorf(codes.PermissionDenied, text, table)
}

func (w *writeServer) find(stream string) (name string, t *bq.Table, err error) {
	parts := defaultStream.FindStringSubmatch(stream)
	if parts == nil {
		return "", nil, invalid("The stand-in serves only default streams, not %q", stream)
	}
	name = parts[1] + "." + parts[2]
	if w.faults.spend(&w.faults.faults.NotFound) {
		return "", nil, notFound(name)
	}
	if w.faults.spend(&w.faults.faults.NewTable) {
		return "", nil, deniedOrMissing(name)
	}
	t, err = get[bq.Table](w.store, name)
	if status.Code(err) == codes.NotFound {
		return "", nil, deniedOrMissing(name)
	}
	if err == nil && t.View != nil {
		err = invalid("Cannot append to %s, which is a view", name)
	}
	return name, t, err
}

func (w *writeServer) GetWriteStream(
	_ context.Context, request *storagepb.GetWriteStreamRequest,
) (*storagepb.WriteStream, error) {
	if _, _, err := w.find(request.Name); err != nil {
		return nil, err
	}
	return &storagepb.WriteStream{Name: request.Name, Type: storagepb.WriteStream_COMMITTED, Location: "us"}, nil
}

func (w *writeServer) AppendRows(stream storagepb.BigQueryWrite_AppendRowsServer) error {
	var decoder *rowDecoder
	for {
		request, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if err := w.check(request); err != nil {
			return err
		}
		if decoder == nil { // A connection keeps the schema that it began with.
			decoder, err = w.open(request)
			if err != nil {
				return err
			}
		}
		failBefore, failAfter := w.faults.appendFailure()
		if failBefore {
			return errUnavailable
		}
		response, err := w.append(decoder, request.GetProtoRows().GetRows().GetSerializedRows())
		if err != nil {
			return err
		}
		if failAfter {
			return errUnavailable
		}
		if err := stream.Send(response); err != nil {
			return err
		}
	}
}

func (w *writeServer) check(request *storagepb.AppendRowsRequest) error {
	switch {
	case proto.Size(request) >= maxAppendBytes:
		return invalid("The request is too large: it must be under %d bytes", maxAppendBytes)
	case request.Offset != nil:
		return invalid("The default stream takes no offset")
	case len(request.GetProtoRows().GetRows().GetSerializedRows()) == 0:
		return invalid("Rows must be specified")
	}
	return w.faults.failure("AppendRows")
}

func (w *writeServer) open(first *storagepb.AppendRowsRequest) (*rowDecoder, error) {
	name, t, err := w.find(first.WriteStream)
	if err != nil {
		return nil, err
	}
	if w.faults.spend(&w.faults.faults.StaleSchema) {
		stale := extraField(name, "one that was just added")
		if w.faults.current().TextOnly {
			stale = invalid("%s", status.Convert(stale).Message())
		}
		return nil, stale
	}
	return newRowDecoder(name, t, first.GetProtoRows().GetWriterSchema().GetProtoDescriptor())
}

// append stores all the rows, or none if any is refused.
func (w *writeServer) append(decoder *rowDecoder, encoded [][]byte) (*storagepb.AppendRowsResponse, error) {
	if !w.discard {
		rows, refused := decoder.decodeAll(encoded, w.faults.current().Refuse)
		if len(refused) > 0 {
			failure := status.New(codes.InvalidArgument, "Errors found while processing rows; see row_errors")
			return &storagepb.AppendRowsResponse{
				Response:  &storagepb.AppendRowsResponse_Error{Error: failure.Proto()},
				RowErrors: refused,
			}, nil
		}
		err := w.store.change(func(tx transaction) error { return tx.insert(decoder.table, decoder.fields, rows) })
		if err != nil {
			return nil, status.Errorf(codes.Internal, "The stand-in's SQLite file failed: %v", err)
		}
	}
	w.appended.Add(int64(len(encoded)))
	success := &storagepb.AppendRowsResponse_AppendResult_{AppendResult: new(storagepb.AppendRowsResponse_AppendResult)}
	return &storagepb.AppendRowsResponse{Response: success}, nil
}
