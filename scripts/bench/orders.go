package main

import (
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/mullion/mullion/transforms/spec"
	"github.com/mullion/mullion/transforms/windows"
)

// orders is a shop's CSV export, in which product names hold commas and quotes, and money must add up exactly.
var orders = workload{
	name: "orders",
	input: input{
		file:      "orders.csv",
		header:    "order_id,ordered_at,customer_id,product,quantity,unit_price,discount,country\n",
		span:      24 * time.Hour,
		generator: orderLines,
	},
	percent: 100,
	job: spec.Aggregation{
		Time:    spec.Time{Field: "ordered_at"},
		Window:  windows.Fixed(time.Hour),
		Fields:  map[string]string{"quantity": "int", "unit_price": "decimal", "discount": "decimal"},
		GroupBy: []spec.Column{{Name: "product", Expr: "product"}},
		Measures: []spec.Column{
			{Name: "orders", Expr: "count()"},
			{Name: "units", Expr: "sum(quantity)"},
			{Name: "revenue", Expr: "sum(quantity * unit_price * (1 - discount))"},
		},
	},
	duckDB: `
		WITH events AS (
			SELECT epoch_ms(ordered_at) // 3600000 slot, product, quantity, unit_price, discount
			FROM read_csv($input, auto_detect = false, header = true, quote = '"', escape = '"', buffer_size = 4000000,
				columns = {
					order_id: 'VARCHAR', ordered_at: 'TIMESTAMP', customer_id: 'VARCHAR', product: 'VARCHAR',
					quantity: 'SMALLINT', unit_price: 'DECIMAL(9, 2)', discount: 'DECIMAL(3, 2)', country: 'VARCHAR'}))
		SELECT epoch_ms(slot * 3600000) window_start, epoch_ms((slot + 1) * 3600000) window_end, product,
			count(*) orders, sum(quantity) units, sum(quantity * unit_price * (1 - discount)) revenue
		FROM events
		GROUP BY slot, product`,
}

var (
	productKinds     = []string{"Desk lamp", "Frying pan", "Picture frame", "Shelf", "Garden hose", "Laptop sleeve"}
	productMaterials = []string{"oak", "brushed steel", "black", "recycled plastic", "bamboo"}
	productSizes     = []string{"small", "large", "pack of 4", `12""`, `15.6""`} // CSV doubles a quote.
	orderDiscounts   = []string{"0.00", "0.00", "0.00", "0.00", "0.05", "0.10", "0.15", "0.25"}
)

func orderLines(r *rand.Rand) appendEvent {
	type product struct {
		name  string
		cents int
	}
	catalogue := make([]product, 5000)
	for i := range catalogue {
		kind := pick(r, productKinds)
		material := pick(r, productMaterials)
		size := pick(r, productSizes)
		catalogue[i].name = fmt.Sprintf("%s %d, %s, %s", kind, 100+i, material, size)
		catalogue[i].cents = 99 + int(logNormal(r, 2500))
	}
	nextProduct := zipf(uint64(len(catalogue)))(r)
	order := 10_000_000
	return func(line []byte, at time.Time) []byte {
		order++
		customer := r.IntN(400_000)
		item := catalogue[nextProduct()]
		quantity := 1 + int(1.5*r.ExpFloat64())
		return fmt.Appendf(line, `%d,%s,C%06d,"%s",%d,%d.%02d,%s,%s`,
			order, at.Format(time.DateTime), customer, item.name, quantity,
			item.cents/100, item.cents%100, pick(r, orderDiscounts), pick(r, countries),
		)
	}
}
