package cli_test

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
	"google.golang.org/grpc/codes"

	"github.com/mullion/mullion/internal/fake/emulate"
	"github.com/mullion/mullion/internal/fake/standin"
)

// pricedJob sums, as m1, the price that a table gives each k.
func pricedJob(from string) string {
	return strings.Replace(viewJob, "sum(x)", "sum(p.price)", 1) + "window: {type: fixed, size: 1h}\nwait: 0s\n" +
		"lookups: {p: {from: '" + from + "', match: {k: k}, refresh: 1s}}\n"
}

func (r *rig) setPrices(text string) {
	r.write("prices.new", text)
	r.check(os.Rename(r.path("prices.new"), r.path("prices.csv")))
}

func (r *rig) untilPriced(want ...string) {
	r.Helper()
	r.until(fmt.Sprint("the view has ", want), func() bool {
		var got []string
		for _, row := range r.view() {
			if !row.Partial {
				got = append(got, row.Values[0].String()+"="+row.Values[2].String())
			}
		}
		return slices.Equal(got, want)
	})
}

func TestLookupsFromTheServices(t *testing.T) {
	type price struct {
		K     string `parquet:"k"`
		Price int64  `parquet:"price"`
	}
	r := openRig(t, "", emulate.Options{Lean: true})
	cloud := standin.Start(t, "b")
	for _, setting := range cloud.Env {
		name, value, _ := strings.Cut(setting, "=")
		t.Setenv(name, value)
	}
	var columns bytes.Buffer
	r.check(parquet.Write(&columns, []price{{"a", 5}, {"b", 6}}))
	cloud.Storage.Put("gs://b/prices.parquet", columns.Bytes())
	cloud.Storage.Put("gs://b/parts/1.csv", []byte("k,price\na,5\n"))
	cloud.Storage.Put("gs://b/parts/2.csv", []byte("price,k\n6,b\n"))
	r.check(r.Load("d.prices", "k STRING, price NUMERIC, note STRING", `{"k":"a","price":5}`, `{"k":"b","price":6}`))
	r.check(r.CreateView("d.listed", "SELECT k, price FROM `p.d.prices`"))
	r.check(r.Load("d.twice", "k STRING, price INT64", `{"k":"a","price":5}`, `{"k":"a","price":6}`))
	r.check(r.Load("d.empty", "k STRING, price INT64"))
	r.write("events.csv", "t,k\n1000,a\n2000,a\n3000,z\n")
	run := func(from string) *process {
		r.writeJob(pricedJob(from))
		return r.command("mullion", "run", "job.yaml", "--input", "events.csv", "--output", "-")
	}
	for _, from := range []string{"gs://b/prices.parquet", "gs://b/parts/*.csv", "bq://p.d.prices", "bq://p.d.listed"} {
		run(from).ends(0, `"k":"a","m0":2,"m1":10`, `"k":"z","m0":1,"m1":null`)
	}
	run("gs://b/absent.csv").ends(1, "lookups.p.from: no file matches")
	run("bq://p.d.absent").ends(1, "lookups.p.from: cannot read bq://p.d.absent")
	run("bq://p.d.empty").ends(1, "bq://p.d.empty has no rows")
	run("bq://p.d.twice").ends(1, `the key k = "a" is at bq://p.d.twice`, "and again at")
}

func TestAStreamRefreshesItsLookup(t *testing.T) {
	r := newRig(t, pricedJob("prices.csv"))
	r.setPrices("k,price\na,1\na,2\n")
	r.sendAt("a@1")
	r.start().ends(1, "and again at")
	if r.Calls("Pull") > 0 {
		t.Fatal("messages were pulled although the table was refused")
	}

	r.setPrices("k,price\na,1\n")
	p := r.started()
	p.catchUp()
	r.setPrices("k,price\na,20\nb,3")
	p.untilSaid("may be half written")
	r.sendAt("a@2 b@3")
	p.catchUp()
	r.setPrices("k,price\na,20\nb,300\n")
	p.untilSaid("is fresh again")
	r.sendAt("a@4 b@5 a@9000")
	r.untilPriced("a=22", "b=300")
	p.stop("no match")
}

// The job is killed after it has stored the events, and before any ack or row has got through.
func TestACrashKeepsWhatEventsWereMatchedWith(t *testing.T) {
	r := newRig(t, pricedJob("prices.csv"))
	r.setPrices("k,price\na,1\nb,2\n")
	r.sendAt("a@1 a@2 b@3")
	r.Inject(emulate.Faults{Down: true, Fail: map[string]codes.Code{"Acknowledge": codes.Unavailable}})
	p := r.started()
	p.runsUntil("it tries to ack", func() bool { return r.Calls("Acknowledge") > 0 })
	p.kill()
	if r.Backlog(subscription) != 3 {
		t.Fatal("the messages would not come again")
	}

	r.Inject(emulate.Faults{})
	r.setPrices("k,price\na,100\n")
	r.sendAt("a@4")
	r.started().catchUp()
	r.sendAt("a@9000")
	r.untilPriced("a=102", "b=2")
}
