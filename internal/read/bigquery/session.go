package bigquery

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	bq "cloud.google.com/go/bigquery"
	storage "cloud.google.com/go/bigquery/storage/apiv1"
	"cloud.google.com/go/bigquery/storage/apiv1/storagepb"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/mullion/mullion/internal/gcp"
	"github.com/mullion/mullion/internal/read"
)

// session is one reading of a table or view.
type session struct {
	// name is the input as the job has it.
	name  string
	table tableID
	payer string

	rest    *bq.Client
	storage *storage.BigQueryReadClient
	columns *columns
}

func connect(ctx context.Context, name, payer string) (*session, error) {
	table, err := parseTable(name)
	if err != nil {
		return nil, err
	}
	s := &session{name: name, table: table, payer: cmp.Or(payer, table.Project)}
	s.rest, err = gcp.NewBigQuery(ctx, s.payer)
	return s, s.explain(err, "")
}

func (s *session) connectToStorage(ctx context.Context) error {
	options, err := gcp.GRPC(gcp.BigQueryStorageHost)
	if err == nil {
		s.storage, err = storage.NewBigQueryReadClient(ctx, options...)
	}
	return s.explain(err, "")
}

func (s *session) close() {
	_ = s.rest.Close() // Nothing was written.
	if s.storage != nil {
		_ = s.storage.Close()
	}
}

func (s *session) describe(ctx context.Context, t tableID) (*bq.TableMetadata, error) {
	described, err := s.rest.DatasetInProject(t.Project, t.Dataset).Table(t.Name).Metadata(ctx)
	if codeOf(err) == codes.NotFound {
		return nil, fmt.Errorf("%w; check the project, the dataset and the name", s.explain(err, ""))
	}
	if err == nil && len(described.Schema) == 0 {
		err = errors.New("it has no columns")
	}
	return described, s.explain(err, viewerRole)
}

// begin makes a read session of at most so many streams, where zero leaves that to the service.
func (s *session) begin(ctx context.Context, q *read.Query, mostStreams int) (streams []streamID, err error) {
	described, err := s.describe(ctx, s.table)
	if err != nil {
		return nil, err
	}
	stored := s.table
	if described.Type != bq.RegularTable && described.Type != bq.Snapshot { // The service reads no other kind.
		stored, err = s.query(ctx, selectColumns(described.Schema, q).names())
		if err != nil {
			return nil, err
		}
	}
	if err := s.prepare(ctx, q, described.Schema, stored); err != nil {
		return nil, err
	}
	request := &storagepb.CreateReadSessionRequest{
		Parent:         "projects/" + s.payer,
		MaxStreamCount: int32(mostStreams),
		ReadSession: &storagepb.ReadSession{
			Table:       stored.path(),
			DataFormat:  storagepb.DataFormat_ARROW,
			ReadOptions: &storagepb.ReadSession_TableReadOptions{SelectedFields: s.columns.paths()},
		},
	}
	var begun *storagepb.ReadSession
	err = gcp.Retry(ctx, s.name, gcp.Transient, func() (err error) {
		begun, err = s.storage.CreateReadSession(ctx, request, gcp.NoRetry)
		return err
	})
	for i, stream := range begun.GetStreams() {
		id := streamID{Stored: stored, Payer: s.payer, Name: stream.Name}
		if len(begun.Streams) > 1 {
			id.Number = i + 1
		}
		streams = append(streams, id)
	}
	return streams, s.explain(err, s.projectRole("readSessionUser"))
}

// join readies s for the streams of a read session that has begun.
func (s *session) join(ctx context.Context, q *read.Query, stored tableID) error {
	described, err := s.describe(ctx, s.table)
	if err != nil {
		return err
	}
	return s.prepare(ctx, q, described.Schema, stored)
}

// prepare selects the columns. A view's schema is as old as the view, so the types of its result go before its own.
func (s *session) prepare(ctx context.Context, q *read.Query, schema bq.Schema, stored tableID) error {
	if stored != s.table {
		result, err := s.describe(ctx, stored)
		if err != nil {
			return err
		}
		schema = withTypesOf(schema, result.Schema)
	}
	s.columns = selectColumns(schema, q)
	return s.connectToStorage(ctx)
}

// SelectSQL returns the statement that reads some columns of a view.
func SelectSQL(view string, names []string) string {
	return fmt.Sprintf("SELECT `%s` FROM `%s`", strings.Join(names, "`, `"), view)
}

// query selects some columns, and returns the temporary table that has the result.
func (s *session) query(ctx context.Context, names []string) (tableID, error) {
	result, err := s.runQuery(ctx, SelectSQL(s.table.String(), names))
	if err != nil {
		return tableID{}, s.explain(err, s.projectRole("jobUser"))
	}
	return tableID{result.ProjectID, result.DatasetID, result.TableID}, nil
}

func (s *session) runQuery(ctx context.Context, statement string) (*bq.Table, error) {
	job, err := s.rest.Query(statement).Run(ctx)
	if err != nil {
		return nil, err
	}
	outcome, err := job.Wait(ctx)
	if err != nil {
		return nil, err
	}
	if err := outcome.Err(); err != nil {
		return nil, err
	}
	// Only a job that has ended is sure to name its table.
	job, err = s.rest.JobFromProject(ctx, job.ProjectID(), job.ID(), job.Location())
	if err != nil {
		return nil, err
	}
	config, err := job.Config()
	query, isQuery := config.(*bq.QueryConfig)
	if !isQuery || query.Dst == nil {
		return nil, cmp.Or(err, errors.New("its query left no table of results"))
	}
	return query.Dst, nil
}

const viewerRole = "roles/bigquery.dataViewer on its dataset"

func (s *session) projectRole(role string) string {
	return fmt.Sprintf("%s, and roles/bigquery.%s on the project %s (GOOGLE_CLOUD_PROJECT may name another to pay)",
		viewerRole, role, s.payer)
}

// explain gives any error the table's name and, if it is a refusal, the roles that would have allowed the call.
func (s *session) explain(err error, roles string) error {
	switch {
	case err == nil || errors.Is(err, context.Canceled):
		return err
	case codeOf(err) == codes.PermissionDenied && roles != "":
		return fmt.Errorf("cannot read %s: %s; grant %s", s.name, gcp.Reason(err), roles)
	}
	return fmt.Errorf("cannot read %s: %s", s.name, gcp.Reason(err))
}

// codeOf returns the gRPC code of an error from either API.
func codeOf(err error) codes.Code {
	switch {
	case gcp.HasStatus(err, http.StatusNotFound):
		return codes.NotFound
	case gcp.IsAccessDenied(err):
		return codes.PermissionDenied
	}
	return status.Code(err)
}
