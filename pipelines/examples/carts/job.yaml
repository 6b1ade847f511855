# Carts that were filled and then left for an hour with no purchase.
name: carts
input: events.jsonl
time: {field: time}
window: {type: session, gap: 1h}
fields: {price: decimal}
group_by: [cart]
measures:
  items: count_if(action == "add")
  value: sum(price)
having: items > 0 and count_if(action == "buy") == 0

tests:
  - name: neither a buyer nor a browser has abandoned a cart
    events:
      - {time: 2026-03-02T09:00:00Z, cart: left, action: add, price: 12.5}
      - {time: 2026-03-02T09:01:00Z, cart: bought, action: add, price: 30}
      - {time: 2026-03-02T09:02:00Z, cart: empty, action: view}
      - {time: 2026-03-02T09:10:00Z, cart: left, action: add, price: 7.49}
      - {time: 2026-03-02T09:55:00Z, cart: bought, action: buy}
    rows:
      - {window_end: 2026-03-02T10:10:00Z, cart: left, items: 2, value: 19.99}
