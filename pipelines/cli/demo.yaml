name: sensor-averages
input: projects/demo/subscriptions/readings
time: {field: timestamp}
window: {type: sliding, size: 4s, every: 2s}
wait: 500ms
group_by: [sensor]
measures:
  readings: count()
  avg_temp: round(mean(temperature), 2)
  max_temp: max(temperature)
output: [bq://demo.telemetry.sensor_averages, "-"]
