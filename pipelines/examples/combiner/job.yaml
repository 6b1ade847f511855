# Accounts that are active around the clock. Run it with this folder's program, which knows active_hours.
name: active-hours
input: events.jsonl
time: {field: time}
window: {type: fixed, size: 1w}
group_by: [account]
measures:
  requests: count()
  hours: active_hours()

tests:
  - name: the same hour on another day counts once
    events:
      - {time: 2026-03-02T00:10:00Z, account: robot}
      - {time: 2026-03-02T09:05:00Z, account: ada}
      - {time: 2026-03-02T09:55:00Z, account: ada}
      - {time: 2026-03-02T11:10:00Z, account: robot}
      - {time: 2026-03-03T09:30:00Z, account: ada}
      - {time: 2026-03-03T23:10:00Z, account: robot}
    rows:
      - {window_start: 2026-03-02T00:00:00Z, account: ada, requests: 3, hours: 1}
      - {window_start: 2026-03-02T00:00:00Z, account: robot, requests: 3, hours: 3}
