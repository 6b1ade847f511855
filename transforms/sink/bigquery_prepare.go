package sink

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"cloud.google.com/go/bigquery"

	"github.com/mullion/mullion/internal/bqlog"
	"github.com/mullion/mullion/internal/gcp"
	"github.com/mullion/mullion/transforms/record"
)

// prepareTimeout ends the client's retries, which have no limit of their own.
const prepareTimeout = time.Minute

// Prepare makes the dataset, the table and the view where they are missing, and adds new measures as columns.
// For sessions it also makes the table function Name_since.
// It refuses, before it changes anything, a table or a view that could not hold these rows.
func (t Table) Prepare(ctx context.Context, schema record.Schema) error {
	return t.prepare(ctx, schema, func(ctx context.Context, dataset *bigquery.Dataset) error {
		if !t.Direct {
			if err := t.checkView(ctx, dataset); err != nil {
				return err
			}
		}
		stored, err := t.asStored(ctx, dataset, schema)
		if err != nil {
			return err
		}
		want := t.layout(stored)
		err = t.stored().ensureTable(ctx, dataset, want, func(have *bigquery.TableMetadata) error {
			return t.checkIdentity(have, want)
		})
		if err != nil || t.Direct {
			return err
		}
		if err := t.ensureView(ctx, dataset, t.log(schema).View()); err != nil {
			return err
		}
		return t.ensureSince(ctx, dataset, schema)
	})
}

// AddColumns lets a table that Prepare has made take the rows of a second schema with the same keys,
// such as that of a job before an edit. It leaves the view as it is.
func (t Table) AddColumns(ctx context.Context, schema record.Schema) error {
	log := t.stored()
	log.Direct = true
	return log.Prepare(ctx, schema)
}

// PrepareRejects makes the dataset and the table of rejected events where they are missing,
// and adds the columns that the table lacks.
func (t Table) PrepareRejects(ctx context.Context) error {
	return t.prepare(ctx, record.Schema{}, func(ctx context.Context, dataset *bigquery.Dataset) error {
		return t.ensureTable(ctx, dataset, rejectLayout(), func(have *bigquery.TableMetadata) error {
			return t.requireFields(have.Schema, neededRejectFields())
		})
	})
}

func (t Table) restClient(ctx context.Context) (*bigquery.Client, error) {
	options, err := gcp.BigQueryREST()
	if err != nil {
		return nil, err
	}
	client, err := bigquery.NewClient(ctx, t.Project, options...)
	return client, t.explain(err, "connect to", editorRole)
}

func (t Table) prepare(
	ctx context.Context, schema record.Schema, steps func(context.Context, *bigquery.Dataset) error,
) error {
	if err := t.Check(schema); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, prepareTimeout)
	defer cancel()
	client, err := t.restClient(ctx)
	if err != nil {
		return err
	}
	defer client.Close()

	// Another job may be making the same things, so look again after a clash.
	clashed := func(err error) bool { return gcp.HasStatus(err, http.StatusConflict, http.StatusPreconditionFailed) }
	return gcp.Retry(ctx, t.String(), clashed, func() error { return steps(ctx, client.Dataset(t.Dataset)) })
}

// look returns the table or view t.Name, or nil if there is none.
func (t Table) look(ctx context.Context, dataset *bigquery.Dataset) (*bigquery.TableMetadata, error) {
	found, err := dataset.Table(t.Name).Metadata(ctx)
	if gcp.HasStatus(err, http.StatusNotFound) {
		return nil, nil
	}
	return found, t.explain(err, "look at", editorRole)
}

func (t Table) checkView(ctx context.Context, dataset *bigquery.Dataset) error {
	have, err := t.look(ctx, dataset)
	switch {
	case have == nil:
		return err
	case have.Type != bigquery.ViewTable:
		return fmt.Errorf("%s is a table, and Mullion would make a view of that name; choose another name, "+
			"or append to the table itself with bq://%[1]s?table", t)
	case !strings.Contains(have.ViewQuery, bqlog.Quote(t.stored().String())):
		return fmt.Errorf("%s is a view that Mullion did not make; choose another name, or drop it", t)
	}
	return nil
}

func (t Table) ensureView(ctx context.Context, dataset *bigquery.Dataset, query string) error {
	have, err := t.look(ctx, dataset)
	switch view := dataset.Table(t.Name); {
	case err != nil:
		return err
	case have == nil:
		err = t.create(ctx, dataset, &bigquery.TableMetadata{ViewQuery: query})
	case have.ViewQuery != query:
		_, err = view.Update(ctx, bigquery.TableMetadataToUpdate{ViewQuery: query, UseLegacySQL: false}, have.ETag)
	}
	return t.explain(err, "define the view", editorRole)
}

// create waits out the moment in which a new dataset or table is not yet found.
func (t Table) create(ctx context.Context, dataset *bigquery.Dataset, layout *bigquery.TableMetadata) error {
	giveUp := time.Now().Add(min(t.patience(), prepareTimeout/2))
	unseen := func(err error) bool { return gcp.HasStatus(err, http.StatusNotFound) && time.Now().Before(giveUp) }
	return gcp.Retry(ctx, t.String(), unseen, func() error { return t.createAndSay(ctx, dataset, layout) })
}

func (t Table) ensureTable(
	ctx context.Context, dataset *bigquery.Dataset, want *bigquery.TableMetadata,
	check func(*bigquery.TableMetadata) error,
) error {
	have, err := t.look(ctx, dataset)
	switch {
	case err != nil:
		return err
	case have == nil:
		return t.createTable(ctx, dataset, want)
	case have.Type != bigquery.RegularTable:
		return fmt.Errorf("%s is a %s, and rows can be appended only to a table; choose another name",
			t, strings.ToLower(string(have.Type)))
	}
	if err := check(have); err != nil {
		return err
	}
	added, err := t.missingFields(have.Schema, want.Schema)
	if len(added) == 0 {
		return err
	}
	update := bigquery.TableMetadataToUpdate{Schema: slices.Concat(have.Schema, added)}
	_, err = dataset.Table(t.Name).Update(ctx, update, have.ETag)
	return t.explain(err, "add the column "+added[0].Name+" to", editorRole)
}

// createTable touches the dataset only if it is missing, since most roles may not make one.
func (t Table) createTable(ctx context.Context, dataset *bigquery.Dataset, layout *bigquery.TableMetadata) error {
	err := t.createAndSay(ctx, dataset, layout)
	if gcp.HasStatus(err, http.StatusNotFound) {
		err = t.createDatasetAndSay(ctx, dataset)
		if err != nil && !gcp.HasStatus(err, http.StatusConflict) {
			const role = "roles/bigquery.user on the project, or create the dataset yourself"
			return t.explain(err, "create the dataset of", role)
		}
		err = t.create(ctx, dataset, layout)
	}
	return t.explain(err, "create", editorRole)
}
