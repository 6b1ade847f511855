# A shop's questions, answered from one read of its clickstream.
name: shop
input: events.jsonl
time: ts
fields: {item.price: decimal, item.qty: int}
lookups:
  product: {from: products.csv, match: {sku: item.sku}}

aggregations:
  page_views:
    where: type == "view"
    window: {type: fixed, size: 1m}
    group_by: [page]
    measures:
      views: count()
      change: views - previous(views)

  best_sellers:
    where: type == "purchase"
    unnest: {item: items}
    window: {type: sliding, size: 1h, every: 30m}
    group_by: {category: product.category, sku: item.sku}
    measures: {revenue: sum(item.price * item.qty)}
    top: {n: 2, by: revenue, per: [category], rank: position}

  visits:
    window: {type: session, gap: 30m}
    group_by: [user]
    measures:
      step: funnel(type == "view", type == "cart", type == "purchase")
      path: sequence(page, 10)

  revenue:
    where: type == "purchase"
    unnest: {item: items}
    window: {type: fixed, size: 1h}
    group_by: [country]
    measures: {revenue: sum(item.price * item.qty)}

  hourly_users:
    window: {type: fixed, size: 1h}
    measures: {users: distinct(user)}

  daily_users:
    window: {type: fixed, size: 1d, zone: Europe/Berlin}
    measures: {users: distinct(user)}

tests:
  - name: one visit of three ends in a purchase
    events:
      - {ts: 2026-03-02T09:00:05Z, user: ann, country: DE, type: view, page: /}
      - {ts: 2026-03-02T09:00:20Z, user: bob, country: FR, type: view, page: /}
      - {ts: 2026-03-02T09:01:10Z, user: ann, country: DE, type: cart, page: /kettle}
      - {ts: 2026-03-02T09:02:30Z, user: ann, country: DE, type: purchase, page: /pay, items: [{sku: k1, qty: 1, price: 39.9}, {sku: k3, qty: 2, price: 4.5}]}
      - {ts: 2026-03-02T10:15:00Z, user: bob, country: FR, type: view, page: /hose}
    rows:
      page_views: [{page: /, views: 2}, {page: /hose, views: 1}]
      best_sellers:
        - {window_start: 2026-03-02T08:30:00Z, category: kitchen, sku: k1, revenue: 39.9, position: 1}
        - {window_start: 2026-03-02T08:30:00Z, category: kitchen, sku: k3, revenue: 9, position: 2}
        - {window_start: 2026-03-02T09:00:00Z, category: kitchen, sku: k1, revenue: 39.9, position: 1}
        - {window_start: 2026-03-02T09:00:00Z, category: kitchen, sku: k3, revenue: 9, position: 2}
      visits: [{user: ann, step: 3, path: [/, /kettle, /pay]}, {user: bob, step: 1}, {user: bob, step: 1}]
      revenue: [{country: DE, revenue: 48.9}]
      hourly_users: [{users: 2}, {users: 1}]
      daily_users: [{users: 2}]

  - name: a page's views are compared with the minute before, if that had any
    events:
      - {ts: 2026-03-02T09:00:10Z, user: ann, type: view, page: /}
      - {ts: 2026-03-02T09:01:10Z, user: ann, type: view, page: /}
      - {ts: 2026-03-02T09:01:20Z, user: bob, type: view, page: /}
      - {ts: 2026-03-02T09:01:30Z, user: bob, type: cart, page: /}
      - {ts: 2026-03-02T09:03:00Z, user: ann, type: view, page: /}
    rows:
      page_views:
        - {window_start: 2026-03-02T09:00:00Z, views: 1, change: null}
        - {window_start: 2026-03-02T09:01:00Z, views: 2, change: 1}
        - {window_start: 2026-03-02T09:03:00Z, views: 1, change: null}

  - name: each category has its own best sellers, and each country its revenue
    lookups:
      product:
        - {sku: k1, category: kitchen}
        - {sku: k2, category: kitchen}
        - {sku: k3, category: kitchen}
        - {sku: g1, category: garden}
    events:
      - ts: 2026-03-02T09:10:00Z
        type: purchase
        country: DE
        items: [{sku: k1, qty: 1, price: 39.90}, {sku: k3, qty: 2, price: 4.50}, {sku: g1, qty: 1, price: 5}]
      - {ts: 2026-03-02T09:20:00Z, type: purchase, country: FR, items: [{sku: k2, qty: 2, price: 25}]}
    rows:
      best_sellers:
        - {window_start: 2026-03-02T08:30:00Z, category: garden, sku: g1, revenue: 5, position: 1}
        - {window_start: 2026-03-02T08:30:00Z, category: kitchen, sku: k1, revenue: 39.9, position: 2}
        - {window_start: 2026-03-02T08:30:00Z, category: kitchen, sku: k2, revenue: 50, position: 1}
        - {window_start: 2026-03-02T09:00:00Z, category: garden, sku: g1, revenue: 5, position: 1}
        - {window_start: 2026-03-02T09:00:00Z, category: kitchen, sku: k1, revenue: 39.9, position: 2}
        - {window_start: 2026-03-02T09:00:00Z, category: kitchen, sku: k2, revenue: 50, position: 1}
      revenue:
        - {country: DE, revenue: 53.9}
        - {country: FR, revenue: 50}

  - name: a funnel goes by the events' times, in whatever order they come
    events:
      - {ts: 2026-03-02T09:03:00Z, user: ann, type: purchase, page: /pay}
      - {ts: 2026-03-02T09:01:00Z, user: ann, type: view, page: /kettle}
      - {ts: 2026-03-02T09:02:00Z, user: ann, type: cart, page: /cart}
      - {ts: 2026-03-02T09:01:00Z, user: bob, type: cart, page: /cart}
      - {ts: 2026-03-02T09:02:00Z, user: bob, type: view, page: /spade}
    rows:
      visits:
        - {user: bob, step: 1, path: [/cart, /spade]}
        - {user: ann, step: 3, path: [/kettle, /cart, /pay]}

  - name: a user counts in each hour, and once in the shop's day
    events:
      - {ts: 2026-03-02T09:10:00Z, user: ann, type: view, page: /}
      - {ts: 2026-03-02T10:10:00Z, user: ann, type: view, page: /}
      - {ts: 2026-03-02T10:20:00Z, user: bob, type: view, page: /}
      - {ts: 2026-03-02T23:30:00Z, user: bob, type: view, page: /}
    rows:
      hourly_users:
        - {window_start: 2026-03-02T09:00:00Z, users: 1}
        - {window_start: 2026-03-02T10:00:00Z, users: 2}
        - {window_start: 2026-03-02T23:00:00Z, users: 1}
      daily_users:
        - {window_start: 2026-03-01T23:00:00Z, users: 2}
        - {window_start: 2026-03-02T23:00:00Z, users: 1}
