# A fleet's health, from one read of its devices' readings.
name: fleet
input: events.jsonl
time: ts
fields: {litres: int}
window: {type: fixed, size: 5m}
group_by: [device]
lookups:
  limits: {from: limits.csv, match: {device: device}}

aggregations:
  # Readings come unevenly, so each counts for as long as it stood.
  moving_average:
    window: {type: sliding, size: 10m, every: 5m}
    measures: {temp: "round(time_weighted_mean(temp), 2)"}

  # A row for each window in which a known device said nothing, for up to an hour.
  silent:
    measures: {readings: count()}
    fill: zero
    fill_limit: 12
    having: readings == 0

  # litres only grows, until a device restarts.
  pumped:
    measures: {litres: increase(litres)}

  jumps:
    measures:
      temp: mean(temp)
      jump: temp - previous(temp)
    having: jump >= 10 or jump <= -10

  too_hot:
    where: temp > limits.max_temp
    measures: {readings: count(), hottest: max(temp), allowed: max(limits.max_temp)}

tests:
  - name: one pump overheats and then falls silent
    events:
      - {ts: 2026-03-02T09:00:00Z, device: pump-1, temp: 60, litres: 100}
      - {ts: 2026-03-02T09:00:00Z, device: pump-2, temp: 78, litres: 5000}
      - {ts: 2026-03-02T09:05:00Z, device: pump-1, temp: 90, litres: 120}
      - {ts: 2026-03-02T09:06:00Z, device: pump-2, temp: 78, litres: 5090}
      - {ts: 2026-03-02T09:11:00Z, device: pump-2, temp: 78, litres: 5150}
    rows:
      moving_average:
        - {window_start: 2026-03-02T08:55:00Z, device: pump-1, temp: 60}
        - {window_start: 2026-03-02T08:55:00Z, device: pump-2, temp: 78}
        - {window_start: 2026-03-02T09:00:00Z, device: pump-1, temp: 75}
        - {window_start: 2026-03-02T09:00:00Z, device: pump-2, temp: 78}
        - {window_start: 2026-03-02T09:05:00Z, device: pump-1, temp: 90}
        - {window_start: 2026-03-02T09:05:00Z, device: pump-2, temp: 78}
        - {window_start: 2026-03-02T09:10:00Z, device: pump-2, temp: 78}
      silent: [{window_start: 2026-03-02T09:10:00Z, device: pump-1}]
      pumped:
        - {device: pump-1, litres: 0}
        - {device: pump-2, litres: 0}
        - {device: pump-1, litres: 20}
        - {device: pump-2, litres: 90}
        - {device: pump-2, litres: 60}
      jumps: [{device: pump-1, temp: 90, jump: 30}]
      too_hot: [{device: pump-1, hottest: 90, allowed: 70}]

  - name: a reading holds until the next, also into the next window
    events:
      - {ts: 2026-03-02T09:00:00Z, device: pump-1, temp: 10}
      - {ts: 2026-03-02T09:09:00Z, device: pump-1, temp: 60}
    rows:
      moving_average:
        - {window_start: 2026-03-02T08:55:00Z, temp: 10}
        - {window_start: 2026-03-02T09:00:00Z, temp: 15}
        - {window_start: 2026-03-02T09:05:00Z, temp: 40}

  - name: a device is silent until it reports again
    events:
      - {ts: 2026-03-02T09:01:00Z, device: pump-1, temp: 60}
      - {ts: 2026-03-02T09:16:00Z, device: pump-1, temp: 60}
    rows:
      silent:
        - {window_start: 2026-03-02T09:05:00Z, device: pump-1}
        - {window_start: 2026-03-02T09:10:00Z, device: pump-1}

  - name: the windows add up to the whole rise, across a restart
    events:
      - {ts: 2026-03-02T09:01:00Z, device: pump-1, litres: 100}
      - {ts: 2026-03-02T09:04:00Z, device: pump-1, litres: 110}
      - {ts: 2026-03-02T09:06:00Z, device: pump-1, litres: 120}
      - {ts: 2026-03-02T09:09:00Z, device: pump-1, litres: 4}
    rows:
      pumped:
        - {window_start: 2026-03-02T09:00:00Z, litres: 10}
        - {window_start: 2026-03-02T09:05:00Z, litres: 14}

  - name: only a large change from the window before is a jump
    events:
      - {ts: 2026-03-02T09:01:00Z, device: pump-1, temp: 60}
      - {ts: 2026-03-02T09:06:00Z, device: pump-1, temp: 62}
      - {ts: 2026-03-02T09:11:00Z, device: pump-1, temp: 45}
    rows:
      jumps:
        - {window_start: 2026-03-02T09:10:00Z, temp: 45, jump: -17}

  - name: each device has its own limit, and an unknown one has none
    lookups:
      limits: [{device: pump-1, max_temp: 70}, {device: pump-2, max_temp: 85}]
    events:
      - {ts: 2026-03-02T09:01:00Z, device: pump-1, temp: 80}
      - {ts: 2026-03-02T09:01:00Z, device: pump-2, temp: 80}
      - {ts: 2026-03-02T09:01:00Z, device: pump-9, temp: 99}
    rows:
      too_hot:
        - {device: pump-1, readings: 1, hottest: 80, allowed: 70}
