name: sensors
input: projects/demo/subscriptions/readings
time: timestamp
wait: 500ms
late: 10s
group_by: [sensor]
output: ["bq://demo.telemetry.{name}", "-"]
aggregations:
  extremes:
    window: {type: fixed, size: 4s}
    measures: {low: min(temperature), high: max(temperature)}
  moving_average:
    window: {type: sliding, size: 6s, every: 2s}
    measures: {average: "round(mean(temperature), 2)", readings: count()}
  bursts:
    window: {type: session, gap: 700ms}
    measures: {seconds: "round(duration(), 2)", readings: count()}
