package backfill

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"cloud.google.com/go/bigquery"

	"github.com/mullion/mullion/internal/gcp"
)

func (b Backfill) withClient(ctx context.Context, use func(*bigquery.Client) error) error {
	client, err := gcp.NewBigQuery(ctx, b.View.Project)
	if err != nil {
		return err
	}
	defer client.Close()
	return use(client)
}

// query runs a statement, and returns its rows as structs.
func query[Row any](
	ctx context.Context, client *bigquery.Client, statement string, parameters ...bigquery.QueryParameter,
) ([]Row, error) {
	q := client.Query(statement)
	q.Parameters = parameters
	return gcp.ReadAll[Row](ctx, q)
}

// explain turns the failure of an action on the view into one sentence.
func (b Backfill) explain(err error, action string) error {
	remedy := ""
	switch {
	case err == nil || errors.Is(err, context.Canceled) || errors.Is(err, ErrNotStaged):
		return err
	case gcp.IsAccessDenied(err):
		remedy = "; permission was denied, so grant roles/bigquery.jobUser on the project " +
			"and roles/bigquery.dataEditor on the dataset"
	case gcp.HasStatus(err, http.StatusUnauthorized):
		remedy = "; renew your credentials with `gcloud auth application-default login`"
	}
	return fmt.Errorf("cannot %s %s: %s%s", action, b.View, gcp.Reason(err), remedy)
}
