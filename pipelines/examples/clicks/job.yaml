# Each user's clicks in 5 minutes. A click that is sent twice counts once.
name: clicks
input: events.jsonl
time: {field: time, format: unix_s}
window: {type: fixed, size: 5m}
wait: 30s
dedupe: {field: click_id, within: 1m}
group_by: [user]
measures:
  clicks: count()

tests:
  - name: a repeat counts once
    events: # 1772442000 is 2026-03-02T09:00:00Z.
      - {time: 1772442010, user: ada, click_id: c1}
      - {time: 1772442010, user: ada, click_id: c1}
      - {time: 1772442100, user: bo, click_id: c2}
      - {time: 1772442299, user: ada, click_id: c3}
      - {time: 1772442300, user: ada, click_id: c4}
    rows:
      - {window_start: 2026-03-02T09:00:00Z, user: ada, clicks: 2}
      - {window_start: 2026-03-02T09:00:00Z, user: bo, clicks: 1}
      - {window_start: 2026-03-02T09:05:00Z, user: ada, clicks: 1}
  - name: a straggler counts until the wait is over
    events:
      - {time: 1772442010, user: ada, click_id: c1}
      - {_watermark: 2026-03-02T09:05:29Z}
      - {time: 1772442020, user: ada, click_id: c2}
      - {_watermark: 2026-03-02T09:05:30Z}
      - {time: 1772442030, user: ada, click_id: c3}
    rows:
      - {window_start: 2026-03-02T09:00:00Z, user: ada, clicks: 2}
    rejected:
      - {cause: late}
