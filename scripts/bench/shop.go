package main

import (
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/mullion/mullion/transforms/spec"
	"github.com/mullion/mullion/transforms/windows"
)

// A shop's events name any of shopProducts products, evenly, and a product's number gives its category.
const shopProducts, shopCategories = 100_000, 40

var shopEvents = input{file: "shop.jsonl", span: 6 * time.Hour, generator: shopLines}

// shopLines is views, with some carts and fewer purchases. Only those have items.
func shopLines(r *rand.Rand) appendEvent {
	nextUser := crowd(r)
	nextPage := zipf(2000)(r)
	nextItem := zipf(3000)(r)
	types := []string{"view", "view", "view", "view", "view", "view", "view", "cart", "cart", "purchase"}
	return func(line []byte, at time.Time) []byte {
		user := nextUser()
		kind := pick(r, types)
		product := r.IntN(shopProducts)
		line = fmt.Appendf(line, `{"ts":"%s","id":"%s","type":"%s","user":"u%d","country":"%s","page":"/p/%d",`,
			at.Format(utcMillis), randomUUID(r), kind, user, countries[user%uint64(len(countries))], nextPage())
		line = fmt.Appendf(line, `"sku":"sku-%d","category":"c%d","load_ms":%.0f`,
			product, product%shopCategories, logNormal(r, 300))
		if kind != "purchase" {
			return append(line, '}')
		}
		line = append(line, `,"items":`...)
		total := 0
		for i := range 1 + r.IntN(4) {
			item := int(nextItem())
			qty := 1 + r.IntN(3)
			cents := 299 + item%5000
			total += qty * cents
			line = append(line, "[,"[min(i, 1)])
			line = fmt.Appendf(line, `{"sku":"sku-%d","category":"c%d","qty":%d,"cents":%d}`,
				item, item%shopCategories, qty, cents)
		}
		return fmt.Appendf(line, `],"total":%d.%02d}`, total/100, total%100)
	}
}

// shopTableSQL reads the file once, into the table that each of shopQuestions queries.
const shopTableSQL = `CREATE TEMP TABLE events AS
	SELECT epoch_ms(ts) t, type, "user", country, page, load_ms, items, total FROM read_ndjson($input, columns = {
		ts: 'TIMESTAMP', type: 'VARCHAR', "user": 'VARCHAR', country: 'VARCHAR', page: 'VARCHAR', load_ms: 'DOUBLE',
		items: 'STRUCT(sku VARCHAR, category VARCHAR, qty BIGINT, cents BIGINT)[]', total: 'DOUBLE'});`

func fixedBoundsSQL(size time.Duration) string {
	return fmt.Sprintf("epoch_ms(t - t %% %d) window_start, epoch_ms(t - t %% %[1]d + %[1]d) window_end",
		size.Milliseconds())
}

func named(name, expr string) spec.Column { return spec.Column{Name: name, Expr: expr} }

var shopTime = spec.Time{Field: "ts"}

var shopQuestions = []workload{pageViewsQuestion, bestSellersQuestion, visitsQuestion, revenueQuestion, usersQuestion}

var pageViewsQuestion = workload{
	name: "page_views",
	job: spec.Aggregation{
		Time:     shopTime,
		Where:    `type == "view"`,
		Window:   windows.Fixed(5 * time.Minute),
		GroupBy:  []spec.Column{named("page", "page")},
		Measures: []spec.Column{named("views", "count()"), named("load_ms", "mean(load_ms)")},
	},
	duckDB: `SELECT ` + fixedBoundsSQL(5*time.Minute) + `, page, count(*) "views", avg(load_ms) load_ms
		FROM events WHERE type = 'view' GROUP BY ALL`,
	floats: []string{"load_ms"},
}

var bestSellersQuestion = workload{
	name: "best_sellers",
	job: spec.Aggregation{
		Time:     shopTime,
		Unnest:   []spec.Column{named("item", "items")},
		Window:   windows.Sliding(time.Hour, 15*time.Minute),
		GroupBy:  []spec.Column{named("category", "item.category"), named("sku", "item.sku")},
		Measures: []spec.Column{named("cents", "sum(item.cents * item.qty)")},
		Top:      spec.Top{N: 5, By: "cents", Per: []string{"category"}},
	},
	duckDB: `WITH items AS (SELECT t // 900000 slice, unnest(items) item FROM events WHERE items IS NOT NULL),
		slices AS (SELECT slice, item.category category, item.sku sku, sum(item.cents * item.qty) cents
			FROM items GROUP BY ALL),
		totals AS (SELECT slice - back AS first_slice, category, sku, sum(cents) cents
			FROM slices, range(4) r(back) GROUP BY ALL)
		SELECT epoch_ms(first_slice * 900000) window_start, epoch_ms((first_slice + 4) * 900000) window_end,
			category, sku, cents
		FROM totals QUALIFY row_number() OVER (PARTITION BY first_slice, category ORDER BY cents DESC, sku) <= 5`,
}

var visitsQuestion = workload{
	name: "visits",
	job: spec.Aggregation{
		Time:     shopTime,
		Window:   windows.Sessions(30 * time.Minute),
		GroupBy:  []spec.Column{named("user", "user")},
		Measures: []spec.Column{named("n", "count()"), named("purchases", `count_if(type == "purchase")`)},
	},
	// A user's events in one half hour share a session, so only those runs need sorting.
	duckDB: `WITH runs AS (SELECT "user", t // 1800000 slice, min(t) lo, max(t) hi, count(*) n,
			count(*) FILTER (type = 'purchase') purchases FROM events GROUP BY ALL),
		marked AS (SELECT *, coalesce(lo - lag(hi) OVER (PARTITION BY "user" ORDER BY lo) >= 1800000, true) starts
			FROM runs),
		numbered AS (SELECT *, sum(starts::INT) OVER (PARTITION BY "user" ORDER BY lo) visit FROM marked)
		SELECT epoch_ms(min(lo)) window_start, epoch_ms(max(hi) + 1800000) window_end, "user",
			sum(n) n, sum(purchases) purchases
		FROM numbered GROUP BY "user", visit`,
}

var revenueQuestion = workload{
	name: "revenue",
	job: spec.Aggregation{
		Time:     shopTime,
		Where:    `type == "purchase"`,
		Window:   windows.Fixed(time.Minute),
		GroupBy:  []spec.Column{named("country", "country")},
		Measures: []spec.Column{named("orders", "count()"), named("revenue", "sum(total)")},
	},
	duckDB: `SELECT ` + fixedBoundsSQL(time.Minute) + `, country, count(*) orders, sum(total) revenue
		FROM events WHERE type = 'purchase' GROUP BY ALL`,
	floats: []string{"revenue"},
}

var usersQuestion = workload{
	name: "users",
	job: spec.Aggregation{
		Time:     shopTime,
		Window:   windows.Fixed(time.Hour),
		GroupBy:  []spec.Column{named("country", "country")},
		Measures: []spec.Column{named("users", "distinct(user)")},
	},
	duckDB: `SELECT ` + fixedBoundsSQL(time.Hour) + `, country, count(DISTINCT "user") users FROM events GROUP BY ALL`,
}
