# Each service's error rate in 5 minutes, with a row of zeros when it is silent.
name: errors
input: events.jsonl
time: {field: time}
window: {type: fixed, size: 5m}
fields: {status: int}
group_by: [service]
measures:
  requests: count()
  errors: count_if(status >= 500)
  error_rate: round(errors / requests, 3)
fill: zero

tests:
  - name: only server errors count, and silence shows
    events:
      - {time: 2026-03-02T09:00:10Z, service: api, status: 200}
      - {time: 2026-03-02T09:01:00Z, service: api, status: 404}
      - {time: 2026-03-02T09:04:00Z, service: api, status: 503}
      - {time: 2026-03-02T09:11:00Z, service: api, status: 500}
    rows:
      - {window_start: 2026-03-02T09:00:00Z, service: api, requests: 3, errors: 1, error_rate: 0.333}
      - {window_start: 2026-03-02T09:05:00Z, service: api, requests: 0, errors: 0, error_rate: 0}
      - {window_start: 2026-03-02T09:10:00Z, service: api, requests: 1, errors: 1, error_rate: 1}
