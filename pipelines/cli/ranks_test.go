package cli_test

import (
	"fmt"
	"testing"
)

// untilQuery waits until a query gives these rows. The view may not exist at first.
func (r *rig) untilQuery(query, want string) {
	r.Helper()
	r.until("the view has "+want, func() bool {
		_, rows, err := r.Query(query)
		return err == nil && fmt.Sprint(rows) == want
	})
}

const rankedJob = "input: " + subscription + `
time: {field: t, format: unix_s}
window: {type: fixed, size: 10m}
wait: 0s
group_by: [category, sku]
measures: {revenue: sum(price)}
top: {n: 2, by: revenue, per: [category], rank: position}
output: bq://p.d.rows
`

func TestAMovedRankReplacesItsRowInTheView(t *testing.T) {
	const query = `SELECT category, position, sku, _events FROM "d.rows"
		WHERE window_start < '1970-01-01T00:10' ORDER BY 1, 2`
	sale := func(second int, category, sku string, price int) string {
		return fmt.Sprintf(`{"t":%d,"category":%q,"sku":%q,"price":%d}`, second, category, sku, price)
	}
	for name, c := range map[string]struct {
		setting string
		// now is the time of an event that moves the watermark.
		now int
	}{"corrections": {"", 700}, "early rows": {"early: 100ms", 9}} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, rankedJob+c.setting)
			p := r.started()
			r.send(sale(1, "toys", "a", 3), sale(2, "toys", "b", 2), sale(3, "toys", "c", 1), sale(4, "food", "a", 1))
			r.send(sale(c.now, "toys", "d", 0))
			r.untilQuery(query, "[[food 1 a 1] [toys 1 a 1] [toys 2 b 1]]")
			r.send(sale(5, "toys", "c", 9))
			r.untilQuery(query, "[[food 1 a 1] [toys 1 c 2] [toys 2 a 1]]")
			p.kill()
			r.start()
			r.send(sale(6, "toys", "c", -9))
			r.untilQuery(query, "[[food 1 a 1] [toys 1 a 1] [toys 2 b 1]]")
		})
	}
}

func TestAStragglerCompletesAFunnelInTheView(t *testing.T) {
	const query = `SELECT step, path FROM "d.rows" WHERE user = 'a'`
	r := newRig(t, "input: "+subscription+`
time: {field: t, format: unix_s}
window: {type: session, gap: 10m}
wait: 0s
group_by: [user]
measures:
  step: funnel(type == "view", type == "cart", type == "purchase")
  path: sequence(type, 2)
output: bq://p.d.rows
`)
	r.started()
	r.send(`{"t":1,"user":"a","type":"view"}`, `{"t":3,"user":"a","type":"purchase"}`, `{"t":900,"user":"b"}`)
	r.untilQuery(query, `[[1 ["view","purchase"]]]`)
	r.send(`{"t":2,"user":"a","type":"cart"}`)
	r.untilQuery(query, `[[3 ["view","cart"]]]`)
}
