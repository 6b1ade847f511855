# Visits to a site. One ends after 30 minutes with no page view.
name: sessions
input: events.jsonl
time: {field: time}
window: {type: session, gap: 30m}
group_by: [visitor]
measures:
  seconds: duration()
  pages: count()
  landing: first(page)
  bounce: pages == 1

tests:
  - name: 29 minutes of silence keep a visit going, and 30 end it
    events:
      - {time: 2026-03-02T09:00:00Z, visitor: ada, page: /}
      - {time: 2026-03-02T09:02:00Z, visitor: ada, page: /pricing}
      - {time: 2026-03-02T09:31:00Z, visitor: ada, page: /signup}
      - {time: 2026-03-02T10:01:00Z, visitor: ada, page: /docs}
    rows:
      - {window_start: 2026-03-02T09:00:00Z, window_end: 2026-03-02T10:01:00Z, seconds: 1860, pages: 3, landing: /, bounce: false}
      - {window_start: 2026-03-02T10:01:00Z, window_end: 2026-03-02T10:31:00Z, seconds: 0, pages: 1, landing: /docs, bounce: true}
  - name: a straggler joins two visits
    events:
      - {time: 2026-03-02T09:00:00Z, visitor: ada, page: /}
      - {time: 2026-03-02T09:40:00Z, visitor: ada, page: /signup}
      - {time: 2026-03-02T09:20:00Z, visitor: ada, page: /pricing}
    rows:
      - {window_start: 2026-03-02T09:00:00Z, window_end: 2026-03-02T10:10:00Z, seconds: 2400, pages: 3}
