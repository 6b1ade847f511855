# The two pages that the most people read in the last 10 minutes, every 5 minutes.
name: trending
input: events.jsonl
time: {field: time}
window: {type: sliding, size: 10m, every: 5m}
group_by: [page]
measures:
  readers: approx_distinct(visitor)
  views: count()
top: {n: 2, by: readers}

tests:
  - name: one visitor's reloads make no trend
    events:
      - {time: 2026-03-02T09:00:10Z, page: /news, visitor: ada}
      - {time: 2026-03-02T09:00:20Z, page: /news, visitor: bo}
      - {time: 2026-03-02T09:00:30Z, page: /news, visitor: cy}
      - {time: 2026-03-02T09:01:00Z, page: /jobs, visitor: ada}
      - {time: 2026-03-02T09:01:10Z, page: /jobs, visitor: ada}
      - {time: 2026-03-02T09:01:20Z, page: /jobs, visitor: ada}
      - {time: 2026-03-02T09:06:00Z, page: /sport, visitor: bo}
      - {time: 2026-03-02T09:07:00Z, page: /sport, visitor: cy}
    rows:
      - {window_end: 2026-03-02T09:05:00Z, page: /jobs, readers: 1, views: 3}
      - {window_end: 2026-03-02T09:05:00Z, page: /news, readers: 3, views: 3}
      - {window_end: 2026-03-02T09:10:00Z, page: /news, readers: 3, views: 3}
      - {window_end: 2026-03-02T09:10:00Z, page: /sport, readers: 2, views: 2}
      - {window_end: 2026-03-02T09:15:00Z, page: /sport, readers: 2, views: 2}
