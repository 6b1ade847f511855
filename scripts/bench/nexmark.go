package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"github.com/mullion/mullion/transforms/spec"
	"github.com/mullion/mullion/transforms/windows"
)

// Nexmark is a benchmark of queries on the bids of an auction site. Its usual rate is 10,000 events a second.
var (
	// In bidsOnNewAuctions an auction is open for moments, and in bidsOnOpenAuctions all are open throughout.
	bidsOnNewAuctions  = input{file: "bids.jsonl", span: 400 * time.Second, generator: bids(newestAuctions)}
	bidsOnOpenAuctions = input{file: "open-bids.jsonl", span: 400 * time.Second, generator: bids(uniform(100_000))}

	bidTime = spec.Time{Field: "date_time", Format: "unix_ms"}
)

// The three ranks of price in queries 15 and 17.
const (
	lowPrice    = "price < 10000"
	middlePrice = "price >= 10000 and price < 1000000"
	highPrice   = "price >= 1000000"
)

// nexmark5 finds the auction with the most bids in each sliding window.
var nexmark5 = workload{
	name:    "nexmark-5",
	input:   bidsOnNewAuctions,
	percent: 80,
	job: spec.Aggregation{
		Time:     bidTime,
		Window:   windows.Sliding(10*time.Second, 2*time.Second),
		Fields:   map[string]string{"auction": "int"},
		GroupBy:  []spec.Column{{Name: "auction", Expr: "auction"}},
		Measures: []spec.Column{{Name: "bids", Expr: "count()"}},
		Top:      spec.Top{N: 1, By: "bids"},
	},
	// The second argument of arg_max gives a tie to the smaller auction, as top does.
	duckDB: `
		WITH slices AS (
			SELECT date_time // 2000 slice, auction, count(*) bids
			FROM read_ndjson($input, columns = {date_time: 'BIGINT', auction: 'BIGINT'})
			GROUP BY ALL),
		counts AS (
			SELECT slice - back slot, auction, sum(bids)::BIGINT bids
			FROM slices CROSS JOIN range(5) steps(back)
			GROUP BY ALL)
		SELECT epoch_ms(slot * 2000) window_start, epoch_ms(slot * 2000 + 10000) window_end,
			arg_max(auction, (bids << 32) - auction) auction, max(bids) bids
		FROM counts
		GROUP BY slot`,
}

// nexmark15 counts each day's bids, bidders and auctions, in all and by rank of price.
var nexmark15 = workload{
	name:    "nexmark-15",
	input:   bidsOnNewAuctions,
	percent: 80,
	job: spec.Aggregation{
		Time:   bidTime,
		Window: windows.Fixed(24 * time.Hour),
		Fields: map[string]string{"auction": "int", "bidder": "int", "price": "int"},
		Measures: []spec.Column{
			{Name: "bids", Expr: "count()"},
			{Name: "low_bids", Expr: "count_if(" + lowPrice + ")"},
			{Name: "middle_bids", Expr: "count_if(" + middlePrice + ")"},
			{Name: "high_bids", Expr: "count_if(" + highPrice + ")"},
			{Name: "bidders", Expr: "distinct(bidder)"},
			{Name: "low_bidders", Expr: "distinct(" + lowPrice + " ? bidder : null)"},
			{Name: "middle_bidders", Expr: "distinct(" + middlePrice + " ? bidder : null)"},
			{Name: "high_bidders", Expr: "distinct(" + highPrice + " ? bidder : null)"},
			{Name: "auctions", Expr: "distinct(auction)"},
			{Name: "low_auctions", Expr: "distinct(" + lowPrice + " ? auction : null)"},
			{Name: "middle_auctions", Expr: "distinct(" + middlePrice + " ? auction : null)"},
			{Name: "high_auctions", Expr: "distinct(" + highPrice + " ? auction : null)"},
		},
	},
	// Grouping by bidder and by auction first is a fifth faster than eight of count(DISTINCT).
	duckDB: `
		WITH ids AS (
			SELECT date_time // 86400000 slot, bidder, auction, count(*) n,
				count(*) FILTER (price < 10000) low,
				count(*) FILTER (price >= 10000 AND price < 1000000) middle,
				count(*) FILTER (price >= 1000000) high
			FROM read_ndjson($input, columns = {
				date_time: 'BIGINT', auction: 'BIGINT', bidder: 'BIGINT', price: 'BIGINT'})
			GROUP BY GROUPING SETS ((slot, bidder), (slot, auction)))
		SELECT epoch_ms(slot * 86400000) window_start, epoch_ms((slot + 1) * 86400000) window_end,
			sum(n) FILTER (bidder IS NOT NULL) bids,
			sum(low) FILTER (bidder IS NOT NULL) low_bids,
			sum(middle) FILTER (bidder IS NOT NULL) middle_bids,
			sum(high) FILTER (bidder IS NOT NULL) high_bids,
			count(bidder) bidders,
			count(bidder) FILTER (low > 0) low_bidders,
			count(bidder) FILTER (middle > 0) middle_bidders,
			count(bidder) FILTER (high > 0) high_bidders,
			count(auction) auctions,
			count(auction) FILTER (low > 0) low_auctions,
			count(auction) FILTER (middle > 0) middle_auctions,
			count(auction) FILTER (high > 0) high_auctions
		FROM ids
		GROUP BY slot`,
}

// nexmark17 gives each auction's statistics for the day.
var nexmark17 = workload{
	name:    "nexmark-17",
	input:   bidsOnOpenAuctions,
	percent: 80,
	job: spec.Aggregation{
		Time:    bidTime,
		Window:  windows.Fixed(24 * time.Hour),
		Fields:  map[string]string{"auction": "int", "price": "int"},
		GroupBy: []spec.Column{{Name: "auction", Expr: "auction"}},
		Measures: []spec.Column{
			{Name: "bids", Expr: "count()"},
			{Name: "low_bids", Expr: "count_if(" + lowPrice + ")"},
			{Name: "middle_bids", Expr: "count_if(" + middlePrice + ")"},
			{Name: "high_bids", Expr: "count_if(" + highPrice + ")"},
			{Name: "min_price", Expr: "min(price)"},
			{Name: "max_price", Expr: "max(price)"},
			{Name: "mean_price", Expr: "mean(price)"},
			{Name: "sum_price", Expr: "sum(price)"},
		},
	},
	duckDB: `
		WITH events AS (
			SELECT date_time // 86400000 slot, auction, price
			FROM read_ndjson($input, columns = {date_time: 'BIGINT', auction: 'BIGINT', price: 'BIGINT'}))
		SELECT epoch_ms(slot * 86400000) window_start, epoch_ms((slot + 1) * 86400000) window_end, auction,
			count(*) bids,
			count(*) FILTER (price < 10000) low_bids,
			count(*) FILTER (price >= 10000 AND price < 1000000) middle_bids,
			count(*) FILTER (price >= 1000000) high_bids,
			min(price) min_price, max(price) max_price, avg(price) mean_price, sum(price) sum_price
		FROM events
		GROUP BY slot, auction`,
	floats: []string{"mean_price"},
}

// newest gives ids that count up. A share of draws go to one hot id, and the rest to any of the latest few.
func newest(drawsPerID, latest uint64, hotShare float64) distribution {
	const hotEvery = 100
	return func(r *rand.Rand) func() uint64 {
		var draws uint64
		return func() uint64 {
			draws++
			last := latest + draws/drawsPerID
			if chance(r, hotShare) {
				return last - last%hotEvery
			}
			return last - r.Uint64N(latest)
		}
	}
}

var (
	newestAuctions = newest(15, 100, 0.5)
	newestBidders  = newest(46, 1000, 0.75)
	bidChannels    = []string{"web", "ios", "android", "partner-api"}
)

func bids(auctions distribution) func(*rand.Rand) appendEvent {
	const (
		firstID = 1000
		format  = `{"auction":%d,"bidder":%d,"price":%d,"channel":"%s",` +
			`"url":"https://auctions.example.com/item/%d?ref=%x","date_time":%d,"extra":"%x"}`
	)
	return func(r *rand.Rand) appendEvent {
		nextAuction := auctions(r)
		nextBidder := newestBidders(r)
		return func(line []byte, at time.Time) []byte {
			auction := firstID + nextAuction()
			bidder := firstID + nextBidder()
			cents := int(100 * math.Pow(10, 6*r.Float64()))
			channel := pick(r, bidChannels)
			return fmt.Appendf(line, format,
				auction, bidder, cents, channel, auction, r.Uint32(), at.UnixMilli(), r.Uint64())
		}
	}
}
