package main

import (
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/mullion/mullion/transforms/spec"
	"github.com/mullion/mullion/transforms/windows"
)

// web is what a tracking script sends: long nested events, keyed by a visitor's UUID.
var web = workload{
	name:    "web",
	input:   input{file: "web.jsonl", span: 6 * time.Hour, generator: webEvents},
	percent: 40,
	job: spec.Aggregation{
		Time:   spec.Time{Field: "timestamp"},
		Window: windows.Fixed(time.Hour),
		GroupBy: []spec.Column{
			{Name: "visitor", Expr: "visitor_id"},
			{Name: "city", Expr: "context.location.city"},
		},
		Measures: []spec.Column{
			{Name: "events", Expr: "count()"},
			{Name: "checkouts", Expr: `count_if(context.page.url contains "/checkout/")`},
			{Name: "mean_load", Expr: "mean(timing.load_ms)"},
			{Name: "max_load", Expr: "max(timing.load_ms)"},
		},
	},
	// DuckDB is faster with a UUID as text than with its own type.
	duckDB: `
		WITH events AS (
			SELECT epoch_ms("timestamp") // 3600000 slot, visitor_id visitor, context.location.city city,
				context.page.url url, timing.load_ms load_ms
			FROM read_ndjson($input, columns = {
				"timestamp": 'TIMESTAMPTZ',
				visitor_id: 'VARCHAR',
				context: 'STRUCT(page STRUCT(url VARCHAR), location STRUCT(city VARCHAR))',
				timing: 'STRUCT(load_ms DOUBLE)'}))
		SELECT epoch_ms(slot * 3600000) window_start, epoch_ms((slot + 1) * 3600000) window_end, visitor, city,
			count(*) events, count_if(contains(url, '/checkout/')) checkouts,
			avg(load_ms) mean_load, max(load_ms) max_load
		FROM events
		GROUP BY slot, visitor, city`,
	floats: []string{"mean_load"},
}

// The texts are spelt as in JSON. Some encoders escape slashes and all that is not ASCII, and some do not.
var (
	webCities = []struct {
		name, locale  string
		offsetMinutes int
	}{
		{`New York`, "en-US", -300},
		{`Coeur d'Alene`, "en-US", -480},
		{`London`, "en-GB", 0},
		{`München`, "de-DE", 60},
		{`Z\u00fcrich`, "de-CH", 60},
		{`Kraków`, "pl-PL", 60},
		{`S\u00e3o Paulo`, "pt-BR", -180},
		{`Київ`, "uk-UA", 120},
		{`Bengaluru`, "en-IN", 330},
		{`東京`, "ja-JP", 540},
	}
	webSections = []string{
		`https://shop.example.com/products/`,
		`https://shop.example.com/collections/winter-sale/`,
		`https://shop.example.com/search/`,
		`https://shop.example.com/help/returns-and-refunds/`,
		`https://shop.example.com/checkout/`,
		`https:\/\/m.example.com\/products\/`,
		`https:\/\/m.example.com\/checkout\/`,
	}
	webTitles = []string{
		`Winter sale: up to 40% off coats, boots and knitwear | Example Shop`,
		`27\" monitor with a height-adjustable stand | Example Shop`,
		`Results for \"running shoes\" \u2013 Example Shop`,
		`Größentabelle für Jacken und Mäntel – Example Shop`,
		`Cr\u00e8me br\u00fbl\u00e9e set \ud83c\udf6e | Example Shop`,
		`ご注文内容の確認 | Example Shop`,
		`Returns \u0026 refunds\n  Help centre`,
		`Your basket 🛒`,
	}
	webReferrers = []string{
		`null`,
		`""`,
		`"https://search.example.org/?q=warm+winter+coat\u0026hl=en\u0026source=hp"`,
		`"https://news.example.net/2026/01/the-best-things-we-tried-this-year"`,
		`"https:\/\/m.example.com\/"`,
	}
	webAgents = []string{
		`Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/131.0 Safari/537.36`,
		`Mozilla/5.0 (iPhone; CPU iPhone OS 18_1 like Mac OS X) AppleWebKit/605.1.15 (KHTML, like Gecko) Mobile/15E148`,
		`Mozilla/5.0 (Linux; Android 14; K) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/130.0 Mobile Safari/537.36`,
		`Mozilla/5.0 (X11; Linux x86_64; rv:133.0) Gecko/20100101 Firefox/133.0`,
	}
	webEventTypes = []string{"page_view", "page_view", "page_view", "click", "scroll", "add_to_basket"}
	webCampaigns  = []string{"", "", "?utm_source=newsletter&utm_medium=email&utm_campaign=new-year", "?ref=home"}
)

type webVisitor struct {
	id, agent, city, locale string
	zone                    *time.Location
}

func newWebVisitor(r *rand.Rand) webVisitor {
	city := webCities[r.IntN(len(webCities))]
	return webVisitor{
		id:     randomUUID(r),
		agent:  pick(r, webAgents),
		city:   city.name,
		locale: city.locale,
		zone:   time.FixedZone("", 60*city.offsetMinutes),
	}
}

// webEvents has 5,000 visitors on the site at a time, each of whom leaves after about 12 events.
func webEvents(r *rand.Rand) appendEvent {
	const (
		microsWithOffset = "2006-01-02T15:04:05.000000-07:00"

		format = `{"event_id":"%s","type":"%s","timestamp":"%s","visitor_id":"%s",` +
			`"context":{"page":{"url":"%s%d%s","title":"%s","referrer":%s},"user_agent":"%s","locale":"%s",` +
			`"location":{"city":"%s"},"experiments":[{"id":17,"arm":%d},{"id":23,"arm":%d}]},` +
			`"timing":{"first_byte_ms":%d,"load_ms":%.1f}}`
	)
	present := make([]webVisitor, 5000)
	for i := range present {
		present[i] = newWebVisitor(r)
	}
	return func(line []byte, at time.Time) []byte {
		seat := r.IntN(len(present))
		if chance(r, 1.0/12) {
			present[seat] = newWebVisitor(r)
		}
		visitor := present[seat]
		return fmt.Appendf(line, format,
			randomUUID(r), pick(r, webEventTypes), at.In(visitor.zone).Format(microsWithOffset), visitor.id,
			pick(r, webSections), r.IntN(50_000), pick(r, webCampaigns), pick(r, webTitles), pick(r, webReferrers),
			visitor.agent, visitor.locale, visitor.city, r.IntN(2), r.IntN(3),
			int(logNormal(r, 120)), logNormal(r, 900),
		)
	}
}
