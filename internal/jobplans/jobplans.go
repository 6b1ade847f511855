// Package jobplans compiles a whole job. It is apart from package plans, which package job itself uses.
package jobplans

import (
	"github.com/mullion/mullion/internal/engine"
	"github.com/mullion/mullion/internal/plans"
	"github.com/mullion/mullion/pipelines/job"
)

// Compile returns a plan for each aggregation of a job as it is now, since a program may change one after loading it.
func Compile(j *job.Job) ([]*engine.Plan, error) {
	var definitions []engine.Definition
	for _, one := range j.Each() {
		definitions = append(definitions, engine.Definition{Aggregation: one.Aggregation, Setting: one.Setting()})
	}
	return plans.CompileTogether(definitions)
}
