# Each shop's revenue from midnight to midnight in Berlin.
name: revenue-daily
input: events.jsonl
time: {field: time}
window: {type: fixed, size: 1d, zone: Europe/Berlin}
fields: {amount: decimal}
where: status == "paid"
group_by: [shop]
measures:
  orders: count()
  revenue: sum(amount)

tests:
  - name: the day that the clocks go forward has 23 hours
    events:
      - {time: 2026-03-28T22:30:00Z, shop: berlin, status: paid, amount: 19.99}
      - {time: 2026-03-28T23:10:00Z, shop: berlin, status: paid, amount: 0.1}
      - {time: 2026-03-28T23:20:00Z, shop: berlin, status: paid, amount: 0.2}
      - {time: 2026-03-28T23:30:00Z, shop: berlin, status: cancelled, amount: 80}
      - {time: 2026-03-29T21:59:00Z, shop: berlin, status: paid, amount: 5}
      - {time: 2026-03-29T22:00:00Z, shop: berlin, status: paid, amount: 7.5}
    rows:
      - {window_start: 2026-03-27T23:00:00Z, window_end: 2026-03-28T23:00:00Z, orders: 1, revenue: 19.99}
      - {window_start: 2026-03-28T23:00:00Z, window_end: 2026-03-29T22:00:00Z, orders: 3, revenue: 5.3}
      - {window_start: 2026-03-29T22:00:00Z, window_end: 2026-03-30T22:00:00Z, orders: 1, revenue: 7.5}
