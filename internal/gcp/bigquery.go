package gcp

import (
	"context"
	"errors"
	"slices"

	"cloud.google.com/go/bigquery"
	"google.golang.org/api/googleapi"
	"google.golang.org/api/iterator"
)

// NewBigQuery returns a client of BigQuery's REST API, or of its stand-in.
func NewBigQuery(ctx context.Context, project string) (*bigquery.Client, error) {
	options, err := BigQueryREST()
	if err != nil {
		return nil, err
	}
	return bigquery.NewClient(ctx, project, options...)
}

// ReadAll runs a query, and returns its rows. Row is a struct or []bigquery.Value.
func ReadAll[Row any](ctx context.Context, query *bigquery.Query) (rows []Row, err error) {
	found, err := query.Read(ctx)
	if err != nil {
		return nil, err
	}
	for {
		var row Row
		err := found.Next(&row)
		if errors.Is(err, iterator.Done) {
			return rows, nil
		}
		if err != nil {
			return nil, err
		}
		rows = append(rows, row)
	}
}

// HasStatus reports whether an error is a REST API's answer with one of some HTTP statuses.
func HasStatus(err error, statuses ...int) bool {
	failure, ok := errors.AsType[*googleapi.Error](err)
	return ok && slices.Contains(statuses, failure.Code)
}

// IsAccessDenied tells a missing role from the other things that BigQuery answers with 403, such as a quota.
func IsAccessDenied(err error) bool {
	failure, ok := errors.AsType[*googleapi.Error](err)
	return ok && len(failure.Errors) > 0 && failure.Errors[0].Reason == "accessDenied"
}
