# Each shop's revenue in each hour, exact to the cent.
name: revenue-hourly
input: events.jsonl
time: {field: time}
window: {type: fixed, size: 1h}
fields: {amount: decimal}
where: status == "paid"
group_by: [shop]
measures:
  orders: count()
  revenue: sum(amount)

tests:
  - name: paid orders add up exactly
    events:
      - {time: 2026-03-28T22:30:00Z, shop: berlin, status: paid, amount: 19.99}
      - {time: 2026-03-28T23:10:00Z, shop: berlin, status: paid, amount: 0.1}
      - {time: 2026-03-28T23:20:00Z, shop: berlin, status: paid, amount: 0.2}
      - {time: 2026-03-28T23:30:00Z, shop: berlin, status: cancelled, amount: 80}
      - {time: 2026-03-29T21:59:00Z, shop: berlin, status: paid, amount: 5}
      - {time: 2026-03-29T22:00:00Z, shop: berlin, status: paid, amount: 7.5}
    rows:
      - {window_start: 2026-03-28T22:00:00Z, shop: berlin, orders: 1, revenue: 19.99}
      - {window_start: 2026-03-28T23:00:00Z, shop: berlin, orders: 2, revenue: 0.3}
      - {window_start: 2026-03-29T21:00:00Z, shop: berlin, orders: 1, revenue: 5}
      - {window_start: 2026-03-29T22:00:00Z, shop: berlin, orders: 1, revenue: 7.5}
