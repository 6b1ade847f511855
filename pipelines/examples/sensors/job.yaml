# Each sensor's mean temperature over the last 30 seconds, every 10 seconds.
name: sensors
input: events.jsonl
time: {field: time}
window: {type: sliding, size: 30s, every: 10s}
group_by: [sensor]
measures:
  readings: count()
  temperature: round(mean(temperature), 2)

tests:
  - name: each reading is in three windows
    events:
      - {time: 2026-03-02T09:00:02Z, sensor: kiln, temperature: 20}
      - {time: 2026-03-02T09:00:12Z, sensor: kiln, temperature: 21}
      - {time: 2026-03-02T09:00:22Z, sensor: kiln, temperature: 24}
    rows:
      - {window_end: 2026-03-02T09:00:10Z, readings: 1, temperature: 20}
      - {window_end: 2026-03-02T09:00:20Z, readings: 2, temperature: 20.5}
      - {window_end: 2026-03-02T09:00:30Z, readings: 3, temperature: 21.67}
      - {window_end: 2026-03-02T09:00:40Z, readings: 2, temperature: 22.5}
      - {window_end: 2026-03-02T09:00:50Z, readings: 1, temperature: 24}
  - name: a reading that is not a number is rejected
    events:
      - {time: 2026-03-02T09:00:02Z, sensor: kiln, temperature: warm}
    rejected:
      - {cause: malformed, reason: not a number}
