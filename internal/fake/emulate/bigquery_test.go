package emulate

import (
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"cloud.google.com/go/bigquery"
	"cloud.google.com/go/bigquery/storage/apiv1/storagepb"
	"google.golang.org/api/googleapi"
	"google.golang.org/api/option"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/types/descriptorpb"
)

var (
	atField = &bigquery.FieldSchema{Name: "at", Type: bigquery.TimestampFieldType}
	atTable = &bigquery.TableMetadata{Schema: bigquery.Schema{atField}}
)

func restClient(t *testing.T, s *Services) *bigquery.Client {
	t.Helper()
	client, err := bigquery.NewClient(t.Context(), "p",
		option.WithEndpoint("http://"+s.restAddr+"/bigquery/v2/"), option.WithoutAuthentication())
	must(t, err)
	return client
}

func createTable(t *testing.T, s *Services, layout *bigquery.TableMetadata) *bigquery.Dataset {
	t.Helper()
	dataset := restClient(t, s).Dataset("d")
	must(t, dataset.Create(t.Context(), nil))
	must(t, dataset.Table("t").Create(t.Context(), layout))
	return dataset
}

// appendTimes sends d.t one row for each time, in a field of the given name.
func appendTimes(
	t *testing.T, conn *grpc.ClientConn, field string, times ...time.Time,
) (*storagepb.AppendRowsResponse, error) {
	t.Helper()
	rows := new(storagepb.ProtoRows)
	for _, at := range times {
		rows.SerializedRows = append(rows.SerializedRows,
			protowire.AppendVarint(protowire.AppendTag(nil, 1, protowire.VarintType), uint64(at.UnixMicro())))
	}
	schema := &storagepb.ProtoSchema{ProtoDescriptor: &descriptorpb.DescriptorProto{
		Name: new("Row"),
		Field: []*descriptorpb.FieldDescriptorProto{
			{Name: &field, Number: new(int32(1)), Type: descriptorpb.FieldDescriptorProto_TYPE_INT64.Enum()},
		},
	}}
	stream, err := storagepb.NewBigQueryWriteClient(conn).AppendRows(t.Context())
	must(t, err)
	must(t, stream.Send(&storagepb.AppendRowsRequest{
		WriteStream: "projects/p/datasets/d/tables/t/streams/_default",
		Rows: &storagepb.AppendRowsRequest_ProtoRows{
			ProtoRows: &storagepb.AppendRowsRequest_ProtoData{WriterSchema: schema, Rows: rows},
		},
	}))
	return stream.Recv()
}

func wantRows(t *testing.T, s *Services, query, want string) {
	t.Helper()
	_, rows, err := s.Query(query)
	must(t, err)
	if got := fmt.Sprint(rows); got != want {
		t.Errorf("%s gave %s, want %s", query, got, want)
	}
}

func TestTimestampsStayInOrderAcrossRestarts(t *testing.T) {
	options := Options{Lean: true, DB: filepath.Join(t.TempDir(), "odd name?#%.db")}
	s, _ := start(t, options)
	createTable(t, s, atTable)
	for _, step := range []struct {
		after time.Duration
		want  string
	}{
		{0, "[[00Z]]"},
		{500 * time.Millisecond, "[[00.000Z] [00.500Z]]"},
		{time.Microsecond, "[[00.000000Z] [00.000001Z] [00.500000Z]]"},
		{time.Second, "[[00.000000Z] [00.000001Z] [00.500000Z] [01.000000Z]]"},
	} {
		s.Close()
		var conn *grpc.ClientConn
		s, conn = start(t, options)
		_, err := appendTimes(t, conn, "AT", time.Unix(0, 0).Add(step.after))
		must(t, err)
		wantRows(t, s, `SELECT substr(at, 18) FROM "d.t" ORDER BY at`, step.want)
	}
	wantRows(t, s, "SELECT journal_mode, file LIKE '%odd name?#%.db' "+
		"FROM pragma_journal_mode, pragma_database_list WHERE name = 'main'", "[[wal 1]]")
}

func TestAppendRefusals(t *testing.T) {
	s, conn := start(t, Options{Lean: true})
	if _, err := appendTimes(t, conn, "at", time.Now()); status.Code(err) != codes.PermissionDenied {
		t.Errorf("a missing table: got %v", err)
	}
	createTable(t, s, &bigquery.TableMetadata{
		Schema: atTable.Schema, TimePartitioning: &bigquery.TimePartitioning{Field: "at"},
	})
	if _, err := appendTimes(t, conn, "other", time.Now()); len(status.Convert(err).Details()) != 1 {
		t.Errorf("an extra field: got %v, want a StorageError", err)
	}
	tooMany := slices.Repeat([]time.Time{time.Now()}, 2_000_000)
	if _, err := appendTimes(t, conn, "at", tooMany...); status.Code(err) != codes.InvalidArgument {
		t.Errorf("a large request: got %v", err)
	}
	response, err := appendTimes(t, conn, "at", time.Now(), time.Now().AddDate(-11, 0, 0))
	if refused := response.GetRowErrors(); len(refused) != 1 || refused[0].Index != 1 {
		t.Errorf("an old partition: got %v, %v", response, err)
	}
	wantRows(t, s, `SELECT count(*) FROM "d.t"`, "[[0]]")
}

func TestNewTablesAndColumnsHide(t *testing.T) {
	s, conn := start(t, Options{Lean: true})
	createTable(t, s, atTable)
	s.Inject(Faults{NewTable: 1, StaleSchema: 1, TextOnly: true})
	for _, want := range []string{"(or it may not exist)", "Input schema has more fields than BigQuery schema"} {
		_, err := appendTimes(t, conn, "at", time.Now())
		if got := status.Convert(err); !strings.Contains(got.Message(), want) || len(got.Details()) > 0 {
			t.Errorf("got %v, want only the text %q", err, want)
		}
	}
	_, err := appendTimes(t, conn, "at", time.Now())
	must(t, err)
}

func TestPermissionsFollowTheFaults(t *testing.T) {
	s, _ := start(t, Options{Lean: true})
	dataset := createTable(t, s, atTable)
	asked := []string{"bigquery.tables.get", "bigquery.tables.updateData"}
	wantGranted := func(table string, want []string) {
		t.Helper()
		got, err := dataset.Table(table).IAM().TestPermissions(t.Context(), asked)
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("%s grants %v with error %v, want %v", table, got, err, want)
		}
	}
	wantGranted("t", asked)
	wantGranted("absent", nil)
	s.Inject(Faults{Fail: map[string]codes.Code{"AppendRows": codes.PermissionDenied}})
	wantGranted("t", asked[:1])
}

func TestRESTRefusals(t *testing.T) {
	s, _ := start(t, Options{Lean: true})
	dataset, ctx := createTable(t, s, atTable), t.Context()
	create := func(layout bigquery.TableMetadata) error { return dataset.Table("u").Create(ctx, &layout) }
	named := func(name string) bigquery.Schema {
		return bigquery.Schema{atField, {Name: name, Type: bigquery.FloatFieldType}}
	}
	patch := func(schema bigquery.Schema, etag string) error {
		_, err := dataset.Table("t").Update(ctx, bigquery.TableMetadataToUpdate{Schema: schema}, etag)
		return err
	}
	_, twoStatements := restClient(t, s).Query("SELECT 1; DROP TABLE `p.d.t`").Read(ctx)
	for want, failures := range map[int][]error{
		http.StatusBadRequest: {
			create(bigquery.TableMetadata{Schema: named("1st")}),
			create(bigquery.TableMetadata{Schema: named("AT")}),
			create(bigquery.TableMetadata{Schema: named("_file_x")}),
			create(bigquery.TableMetadata{Schema: named("f"), Clustering: &bigquery.Clustering{Fields: []string{"f"}}}),
			create(bigquery.TableMetadata{ViewQuery: "SELECT `absent` FROM `p.d.t`"}),
			patch(named("f")[1:], ""),
			twoStatements,
		},
		http.StatusNotFound: {
			restClient(t, s).Dataset("other").Table("t").Create(ctx, atTable),
			create(bigquery.TableMetadata{ViewQuery: "SELECT * FROM `p.d.absent`"}),
		},
		http.StatusConflict:           {dataset.Create(ctx, nil), dataset.Table("t").Create(ctx, atTable)},
		http.StatusPreconditionFailed: {patch(named("f"), "stale")},
	} {
		for i, err := range failures {
			if failure, ok := errors.AsType[*googleapi.Error](err); !ok || failure.Code != want {
				t.Errorf("case %d: got %v, want status %d", i, err, want)
			}
		}
	}
}

func TestClientReadsAQuery(t *testing.T) {
	s, conn := start(t, Options{Lean: true})
	createTable(t, s, atTable)
	at := time.Date(2015, 8, 31, 18, 0, 0, 0, time.UTC)
	_, err := appendTimes(t, conn, "at", at)
	must(t, err)

	query := restClient(t, s).Query("SELECT at, @n + 1, '`a.b.c`;', NULL FROM `example.com:p.d.t`")
	query.Parameters = []bigquery.QueryParameter{{Name: "n", Value: 9007199254740992}}
	rows, err := query.Read(t.Context())
	must(t, err)
	var got []bigquery.Value
	must(t, rows.Next(&got))
	if want := []bigquery.Value{at, int64(9007199254740993), "`a.b.c`;", nil}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
