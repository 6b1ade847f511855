package job

import "github.com/mullion/mullion/transforms/spec"

// Aggregation is one of those in a job that has several. Load fills in what it takes from the top level.
type Aggregation struct {
	Name string `json:"-"`
	spec.Aggregation
	Output []string `json:"output,omitempty" doc:"Where this aggregation's rows go."`
}

// Each returns a job for each aggregation, as it would be alone. A job with no Aggregations is its own.
func (j *Job) Each() []*Job {
	if len(j.Aggregations) == 0 {
		return []*Job{j}
	}
	var each []*Job
	for _, a := range j.Aggregations {
		one := *j
		one.Aggregations = nil
		one.aggregationName = a.Name
		one.Aggregation = a.Aggregation
		one.Output = a.Output
		each = append(each, &one)
	}
	return each
}

// AggregationName returns the name of the aggregation that a job from Each stands for. Otherwise it is empty.
func (j *Job) AggregationName() string { return j.aggregationName }
