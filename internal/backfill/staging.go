package backfill

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"regexp"
	"time"

	"cloud.google.com/go/bigquery"

	"github.com/mullion/mullion/internal/bqlog"
	"github.com/mullion/mullion/internal/engine"
	"github.com/mullion/mullion/internal/gcp"
	"github.com/mullion/mullion/transforms/record"
	"github.com/mullion/mullion/transforms/sink"
)

const (
	// stagingDays is how long the staged rows of a backfill wait to be committed.
	stagingDays = 7
	// stageTimeout and discardTimeout end the client's retries, which have no limit of their own.
	stageTimeout   = time.Minute
	discardTimeout = 5 * time.Second
)

// ErrNotStaged says that a backfill's staging table is gone.
var ErrNotStaged = fmt.Errorf(
	"staged rows are kept for %d days, so run the backfill again unless it was finished", stagingDays)

var notInName = regexp.MustCompile(`\W`)

// Staging returns the table that the run writes to.
func (b Backfill) Staging() sink.Table {
	t := b.View
	t.Name += "_staged_" + notInName.ReplaceAllString(t.Run, "_")
	t.Direct = true
	return t
}

func (b Backfill) logName() string { return b.View.Name + bqlog.Suffix }

// terms is what a staging table's description remembers, since another process may finish the backfill.
type terms struct {
	Span    engine.Span
	Replace bool
	Window  string
}

func (b Backfill) terms() terms {
	t := terms{
		Span:    engine.Span{From: -record.Forever, To: record.Forever},
		Replace: b.Replace,
		Window:  b.Plan.Spec.Window.String(),
	}
	if span := b.Plan.Setting.Span; span != nil {
		t.Span = *span
	}
	return t
}

const probeSQL = "SELECT 1"

// Stage makes the staging table. The view must have been prepared.
func (b Backfill) Stage(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, stageTimeout)
	defer cancel()
	err := b.withClient(ctx, func(client *bigquery.Client) error {
		// A missing role should show now, and not once all the input is read.
		if _, err := client.Query(probeSQL).Read(ctx); err != nil {
			return err
		}
		isUnseen := func(err error) bool { return gcp.HasStatus(err, http.StatusNotFound) }
		return gcp.Retry(ctx, b.View.String(), isUnseen, func() error { return b.createStaging(ctx, client) })
	})
	return b.explain(err, "stage a backfill of")
}

// createStaging gives each column the type that it has in the log.
func (b Backfill) createStaging(ctx context.Context, client *bigquery.Client) error {
	dataset := client.Dataset(b.View.Dataset)
	log, err := dataset.Table(b.logName()).Metadata(ctx)
	if err != nil {
		return err
	}
	var fields bigquery.Schema
	for _, f := range log.Schema {
		nullable := bigquery.FieldSchema{Name: f.Name, Type: f.Type, Repeated: f.Repeated, Schema: f.Schema}
		fields = append(fields, &nullable)
	}
	description, err := json.Marshal(b.terms())
	if err != nil {
		return err
	}
	err = dataset.Table(b.Staging().Name).Create(ctx, &bigquery.TableMetadata{
		Schema: fields, Description: string(description), ExpirationTime: time.Now().AddDate(0, 0, stagingDays),
	})
	if gcp.HasStatus(err, http.StatusConflict) { // The name is this run's, so an earlier attempt made it.
		return nil
	}
	if err == nil {
		slog.Info(fmt.Sprintf("made the table %s, which stages the backfill for at most %d days",
			b.Staging(), stagingDays))
	}
	return err
}

// stagedTerms returns those that the backfill was started with.
func (b Backfill) stagedTerms(ctx context.Context, client *bigquery.Client) (staged terms, err error) {
	table, err := client.Dataset(b.View.Dataset).Table(b.Staging().Name).Metadata(ctx)
	if gcp.HasStatus(err, http.StatusNotFound) {
		return terms{}, fmt.Errorf("there is no table %s; %w", b.Staging(), ErrNotStaged)
	}
	if err != nil {
		return terms{}, err
	}
	if err := json.Unmarshal([]byte(table.Description), &staged); err != nil {
		return terms{}, fmt.Errorf("the description of %s has been edited; run the backfill again", b.Staging())
	}
	if now := b.terms().Window; now != staged.Window {
		return terms{}, errors.New("its window was " + staged.Window + ", and the job's is now " + now +
			"; use the job file as it was")
	}
	staged.Replace = staged.Replace || b.Replace
	return staged, nil
}

// Discard drops the staging tables, even after ctx has ended. One that stays will expire.
func Discard(ctx context.Context, backfills []Backfill) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), discardTimeout)
	defer cancel()
	_ = forEach(len(backfills), func(i int) error {
		b := backfills[i]
		return b.withClient(ctx, func(client *bigquery.Client) error {
			return client.Dataset(b.View.Dataset).Table(b.Staging().Name).Delete(ctx)
		})
	})
}
