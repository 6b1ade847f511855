package dataflow_test

import (
	"fmt"
	"log/slog"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mullion/mullion/internal/fake/standin"
)

const (
	shop = `name: shop
input: projects/acme/subscriptions/views
time: ts
output: bq://acme.web.{name}
dataflow: {project: acme, region: europe-west1, staging: gs://stage/jobs}
aggregations:
`
	views  = "  views: {window: {type: fixed, size: 1m}, group_by: [page], measures: {n: count()}}\n"
	visits = "  visits: {window: {type: session, gap: 5m}, group_by: [user], measures: {n: count()}, dedupe: {field: id}}\n"
	best   = "  best: {window: {type: fixed, size: 1m}, group_by: [page], measures: {n: sum(n)}, top: {n: 1, by: n}}\n"
)

func (p *project) lastSteps() []string {
	p.Helper()
	model, err := p.Dataflow.Graph(p.last())
	must(p.T, err)
	return slices.Collect(strings.Lines(describeSteps(p.T, model.GetComponents())))
}

func TestAddingOrMovingAnAggregationDisturbsNoOther(t *testing.T) {
	p := newProject(t, shop+views+visits)
	p.start()
	before := p.lastSteps()
	steps := strings.Join(before, "")
	holds(t, steps, "Aggregation-views/Window", "fixed 60s", "Aggregation-visits/Window", "session 300s")
	equal(t, "readers", strings.Count(steps, ": reads "), 1)

	p.write("job.yaml", shop+visits+views)
	holds(t, p.submit(0), "accepted the update")
	equal(t, "steps after a move", p.lastSteps(), before)

	p.write("job.yaml", shop+best+visits+views)
	holds(t, p.submit(0), "accepted the update", "the aggregation best lacks the events up to", "marked partial")
	withBest := p.lastSteps()
	holds(t, strings.Join(withBest, ""), "Aggregation-best/Joined")
	isOfBest := func(step string) bool { return strings.HasPrefix(step, "Aggregation-best") }
	equal(t, "the others' steps", slices.DeleteFunc(slices.Clone(withBest), isOfBest), before)

	joined := p.manifest().Definitions[0]
	if said := p.submit(0); strings.Contains(said, "Update:") {
		t.Errorf("a second update said:\n%s", said)
	}
	equal(t, "steps after a second update", p.lastSteps(), withBest)
	equal(t, "what it missed", p.manifest().Definitions[0].MissedUntil, joined.MissedUntil)
}

func TestCommandsCoverEachAggregation(t *testing.T) {
	p := newProject(t, shop+views+best)
	holds(t, p.submit(0, "--dry-run"), "`acme.web.views_log`", "`acme.web.best_log`", "`acme.web.shop_rejected`")
	p.Dataflow.Behave(standin.Behaviour{Counters: map[string]int64{
		"mullion.views/counted": 7, "mullion.best/counted": 5, "other/counted": 99,
	}})
	p.start()
	holds(t, p.mullion(0, "status"), "best: 5 read = 5 counted", "views: 7 read = 7 counted")

	const insert = `INSERT INTO "web.%s_log" (window_start, window_end, page, _events, _partial, _deleted, _run, _backfill, _written)
		VALUES ('2026-01-01T00:00:00Z', '2026-01-01T00:01:00Z', 'a', 1, FALSE, FALSE, '%s', FALSE, '%s')`
	during := time.Now().Add(time.Hour).UTC().Format("2006-01-02T15:04:05.000000Z")
	for _, name := range []string{"views", "best"} {
		p.query(fmt.Sprintf(insert, name, p.runs(p.last())[0], during))
	}
	p.mullion(0, "drain")
	for _, name := range []string{"views", "best"} {
		equal(t, "partial in "+name, p.query(`SELECT _partial + 0 FROM "web.`+name+`"`), []string{"[1]"})
	}
}

const byCategory = `  sales:
    window: {type: fixed, size: 1h}
    lookups: {product: {from: %s, match: {page: page}}}
    group_by: {category: product.category}
    measures: {n: sum(n)}
`

func TestLookupsAreCheckedBeforeAnythingIsSent(t *testing.T) {
	p := newProject(t, shop+fmt.Sprintf(byCategory, "products.csv"))
	p.write("products.csv", "page,category\n")
	holds(t, p.submit(2), "aggregations.sales.lookups.product.from", "Cloud Storage")
	p.write("job.yaml", shop+fmt.Sprintf(byCategory, "gs://archive/products.csv"))
	holds(t, p.submit(0, "--dry-run"), "roles/storage.objectViewer         on bucket archive")
	p.Storage.Put("gs://archive/products.csv", []byte("page,category\na,x\na,y\n"))
	holds(t, p.submit(2), "lookups.product")
	equal(t, "states", p.states(), nil)
}

func TestSeveralAggregationsOnASeparateWorker(t *testing.T) {
	if runtime.GOOS != "linux" || runtime.GOARCH != "amd64" {
		t.Skip("the test binary is a worker only on linux/amd64")
	}
	slog.SetDefault(slog.New(slog.DiscardHandler))
	p := newProject(t, shop+views+visits+best+fmt.Sprintf(byCategory, "gs://archive/products.csv"))
	p.Dataflow.Behave(standin.Behaviour{Run: p.runOnPrism})
	p.Storage.Put("gs://archive/products.csv", []byte("page,category\na,tools\nb,toys\n"))
	p.Storage.Put("gs://archive/1.jsonl", []byte(`{"ts":"2026-01-01T00:00:10Z","id":1,"page":"a","user":"ann","n":1}
{"ts":"2026-01-01T00:00:20Z","id":2,"page":"b","user":"ann","n":"many"}
`))
	p.Storage.Put("gs://archive/2.jsonl", []byte(`{"ts":"2026-01-01T00:00:10Z","id":1,"page":"a","user":"ann","n":1}
{"ts":"2026-01-01T00:00:30Z","id":3,"page":"b","user":"bo","n":8}
`))
	holds(t, p.mullion(0, "run", "--runner=dataflow", "--input=gs://archive/*.jsonl"), "is done")
	equal(t, "views", p.query(`SELECT page, n FROM "web.views" ORDER BY 1`), []string{"[a 2]", "[b 2]"})
	equal(t, "visits", p.query(`SELECT user, n FROM "web.visits" ORDER BY 1`), []string{"[ann 2]", "[bo 1]"})
	equal(t, "best", p.query(`SELECT page, n FROM "web.best"`), []string{"[b 8]"})
	equal(t, "sales", p.query(`SELECT category, n FROM "web.sales" ORDER BY 1`), []string{"[tools 2]", "[toys 8]"})
	equal(t, "rejects", p.query(`SELECT cause FROM "web.shop_rejected"`), []string{"[malformed]"})
}
