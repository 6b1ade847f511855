# Each stock's mean and volume-weighted price over the last 10 minutes, each minute.
name: stocks
input: events.jsonl
time: {field: time}
window: {type: sliding, size: 10m, every: 1m}
group_by: [symbol]
measures:
  mean_price: round(mean(price), 2)
  vwap: round(weighted_mean(price, shares), 2)
  volume: sum(shares)

tests:
  - name: a large trade pulls the VWAP its way
    events:
      - {time: 2026-03-02T14:30:10Z, symbol: ACME, price: 100, shares: 100}
      - {time: 2026-03-02T14:31:10Z, symbol: ACME, price: 104, shares: 300}
    rows: # Together, (100 × 100 + 104 × 300) / 400 = 103.
      - {window_end: 2026-03-02T14:31:00Z, mean_price: 100, vwap: 100, volume: 100}
      - {window_end: 2026-03-02T14:32:00Z, mean_price: 102, vwap: 103, volume: 400}
      - {window_end: 2026-03-02T14:33:00Z, mean_price: 102, vwap: 103, volume: 400}
      - {window_end: 2026-03-02T14:34:00Z, mean_price: 102, vwap: 103, volume: 400}
      - {window_end: 2026-03-02T14:35:00Z, mean_price: 102, vwap: 103, volume: 400}
      - {window_end: 2026-03-02T14:36:00Z, mean_price: 102, vwap: 103, volume: 400}
      - {window_end: 2026-03-02T14:37:00Z, mean_price: 102, vwap: 103, volume: 400}
      - {window_end: 2026-03-02T14:38:00Z, mean_price: 102, vwap: 103, volume: 400}
      - {window_end: 2026-03-02T14:39:00Z, mean_price: 102, vwap: 103, volume: 400}
      - {window_end: 2026-03-02T14:40:00Z, mean_price: 102, vwap: 103, volume: 400}
      - {window_end: 2026-03-02T14:41:00Z, mean_price: 104, vwap: 104, volume: 300}
