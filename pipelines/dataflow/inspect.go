package dataflow

import (
	"io"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/runtime/graphx"
	pipepb "github.com/apache/beam/sdks/v2/go/pkg/beam/model/pipeline_v1"

	"github.com/mullion/mullion/internal/jobgraph"
	"github.com/mullion/mullion/internal/report"
	"github.com/mullion/mullion/pipelines"
	"github.com/mullion/mullion/pipelines/job"
	"github.com/mullion/mullion/transforms/sink"
)

// DryRun describes what Submit would do. It uses no credentials and no network,
// which rules out Beam's own --dry_run: that asks Cloud Storage about the bucket.
func (l Launch) DryRun(w io.Writer) error {
	const run = "dry-run"
	l, err := l.ready()
	if err != nil {
		return err
	}
	flags, found := l.beamFlags(nil)
	if err := found.Err(); err != nil {
		return err
	}
	if err := checkFlags(flags); err != nil {
		return err
	}
	m, err := jobgraph.NewManifest(l.Job, run)
	found.Check("job", err)
	if err := found.Err(); err != nil {
		return err
	}
	if _, err := l.build(m); err != nil {
		return err
	}
	sql, err := l.statements(run)
	if err != nil {
		return err
	}

	_, err = l.worker()
	found = l.missing("project", "region", "staging")
	found.Check("--worker-binary", err)
	dry := report.DryRun{
		Job: l.name(), Kind: report.KindOf(l.streams()), Steps: m.Steps, BeamFlags: flags, SQL: sql,
		WorkerRoles: l.workerRoles(), SubmitterRoles: l.submitterRoles(), TemplateRoles: templateRoles,
		Needed: report.FailureOf(found.Err()),
	}
	if l.Job.Source().Kind == job.Topic {
		dry.Subscription = m.Subscription
	}
	return report.Write(w, dry, l.JSON)
}

// statements returns those that make the job's tables and views.
func (l Launch) statements(run string) (sql []string, err error) {
	for _, one := range l.Job.Each() {
		schema, tables, err := pipelines.Tables(one, run)
		if err != nil {
			return nil, err
		}
		for _, t := range tables {
			sql = append(sql, t.DDL(schema)+";")
			for _, statement := range []string{t.ViewSQL(schema), t.SinceSQL(schema)} {
				if statement != "" {
					sql = append(sql, statement+";")
				}
			}
		}
	}
	if rejects := l.Job.Rejects(); rejects.Kind == job.BigQuery {
		table := sink.Table{Project: rejects.Project, Dataset: rejects.Dataset, Name: rejects.Name}
		sql = append(sql, table.RejectsDDL()+";")
	}
	return sql, nil
}

// modelOf returns a graph as it is sent, but for the workers' environment.
func modelOf(p *beam.Pipeline) (*pipepb.Pipeline, error) {
	edges, _, err := p.Build()
	if err != nil {
		return nil, err
	}
	return graphx.Marshal(edges, &graphx.Options{Environment: &pipepb.Environment{}})
}

// steps returns the names that Dataflow gives the graph's steps, in order.
func steps(p *beam.Pipeline) ([]string, error) {
	model, err := modelOf(p)
	if err != nil {
		return nil, err
	}
	var names []string
	var visit func(ids []string)
	visit = func(ids []string) {
		for _, id := range ids {
			if t := model.GetComponents().GetTransforms()[id]; t.GetSpec() != nil {
				names = append(names, t.GetUniqueName())
			} else {
				visit(t.GetSubtransforms())
			}
		}
	}
	visit(model.GetRootTransformIds())
	return names, nil
}
