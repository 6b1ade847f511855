package cli_test

import (
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"
)

const twoAggregationsJob = "input: " + subscription + `
time: {field: t, format: unix_ms}
window: {type: fixed, size: 10s}
measures: {n: count()}
lookups: {keys: {from: keys.csv, match: {k: k}}}
output: '{name}.jsonl'
aggregations:
  named: {group_by: [keys.name]}
  once: {dedupe: {attribute: id}}
`

// Only the second aggregation reads the attribute, which publish must set all the same.
func TestPublishAndMetricsServeEachAggregation(t *testing.T) {
	r := newRig(t, twoAggregationsJob)
	r.write("keys.csv", "k,name\na,Ada\n")
	p := r.started("--metrics", ":0")
	r.publishLines([]string{`{"t":1000,"k":"a","id":"x"}`, `{"t":1000,"k":"a","id":"x"}`, `{"t":2000,"k":"b","id":"y"}`})
	r.send("oops")
	address := regexp.MustCompile(`http://127\.0\.0\.1:\d+`).FindString(p.output())
	for _, line := range []string{
		`mullion_events_total{aggregation="named",name="job",outcome="counted"} 3`,
		`mullion_events_total{aggregation="named",name="job",outcome="malformed"} 1`,
		`mullion_events_total{aggregation="once",name="job",outcome="duplicate"} 1`,
		`mullion_events_total{aggregation="once",name="job",outcome="malformed"} 1`,
		`mullion_events_unmatched_total{aggregation="named",name="job"} 1`,
		`mullion_open_windows{aggregation="named",name="job"} 2`,
		`mullion_open_windows{aggregation="once",name="job"} 1`,
		`mullion_rejects_total{name="job"} 1`,
	} {
		r.until("the metrics have "+line, func() bool {
			response, err := http.Get(address + "/metrics")
			r.check(err)
			defer response.Body.Close()
			body, err := io.ReadAll(response.Body)
			r.check(err)
			return strings.Contains(string(body), line+"\n")
		})
	}
	p.stop("named: 4 read = 3 counted", "once:  4 read = 2 counted", "\n1 rejected")
}
