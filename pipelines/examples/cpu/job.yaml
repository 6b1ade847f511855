# A row each minute for a host whose CPU has stayed above 90% for 10 minutes.
name: cpu
input: events.jsonl
time: {field: time}
window: {type: sliding, size: 10m, every: 1m}
group_by: [host]
measures:
  lowest: min(cpu)
  highest: max(cpu)
# Readings must span the window, or one spike from a new host would be an alert.
having: lowest > 90 and duration() >= 9 * 60

tests:
  - name: a dip or a short spike is no alert
    events:
      - {time: 2026-03-02T09:00:00Z, host: steady, cpu: 93}
      - {time: 2026-03-02T09:00:00Z, host: dips, cpu: 99}
      - {time: 2026-03-02T09:03:00Z, host: steady, cpu: 97}
      - {time: 2026-03-02T09:03:00Z, host: dips, cpu: 90}
      - {time: 2026-03-02T09:06:00Z, host: steady, cpu: 91}
      - {time: 2026-03-02T09:06:00Z, host: dips, cpu: 98}
      - {time: 2026-03-02T09:09:00Z, host: steady, cpu: 95}
      - {time: 2026-03-02T09:09:00Z, host: dips, cpu: 99}
      - {time: 2026-03-02T09:09:00Z, host: spikes, cpu: 100}
    rows:
      - {window_end: 2026-03-02T09:10:00Z, host: steady, lowest: 91, highest: 97}
