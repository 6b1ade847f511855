# How often each word occurs in each minute.
name: words
input: events.jsonl
time: {field: time}
window: {type: fixed, size: 1m}
group_by:
  word: lower(word)
measures:
  uses: count()

tests:
  - name: a minute ends just before the next begins
    events:
      - {time: 2026-03-02T09:00:05Z, word: Rain}
      - {time: 2026-03-02T09:00:20Z, word: sun}
      - {time: 2026-03-02T09:00:59.999Z, word: rain}
      - {time: 2026-03-02T09:01:00Z, word: rain}
    rows:
      - {window_start: 2026-03-02T09:00:00Z, word: rain, uses: 2}
      - {window_start: 2026-03-02T09:00:00Z, word: sun, uses: 1}
      - {window_start: 2026-03-02T09:01:00Z, word: rain, uses: 1}
