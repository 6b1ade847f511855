package dataflow

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/runtime/graphx"
	pipepb "github.com/apache/beam/sdks/v2/go/pkg/beam/model/pipeline_v1"

	"github.com/mullion/mullion/pipelines/job"
	"github.com/mullion/mullion/transforms/record"
	"github.com/mullion/mullion/transforms/sink"
)

// DryRun describes what Submit would do. It uses no credentials and no network,
// which rules out Beam's own --dry_run: that asks Cloud Storage about the bucket.
func (l Launch) DryRun(w io.Writer) error {
	const run = "dry-run"
	flags, found := l.beamFlags(nil)
	if err := found.Err(); err != nil {
		return err
	}
	if err := setFlags(flags); err != nil {
		return err
	}
	p, err := l.build(run)
	if err != nil {
		return err
	}
	graph, err := steps(p)
	if err != nil {
		return err
	}
	sql, err := l.statements(run)
	if err != nil {
		return err
	}

	var settings []string
	for _, name := range slices.Sorted(maps.Keys(flags)) {
		settings = append(settings, fmt.Sprintf("--%s=%s", name, flags[name]))
	}
	_, err = l.worker()
	found = l.missing("project", "region", "staging")
	found.Check("--worker-binary", err)
	kind := "backfill"
	if l.streams() {
		kind = "stream"
	}
	text := fmt.Sprintf("Dry run of the %s %s. Nothing was sent.\n", kind, l.name()) +
		section("Steps", graph...) + section("Beam flags", settings...) + section("BigQuery, made if missing", sql...) +
		section("Roles of the workers' service account", l.workerRoles()...) + section("Roles of whoever submits", l.submitterRoles()...)
	if len(found) > 0 {
		text += section("Needed before a real run", found.Error())
	}
	_, err = io.WriteString(w, text)
	return err
}

// statements returns those that make the job's tables and views.
func (l Launch) statements(run string) (sql []string, err error) {
	err = eachTable(l.Job.Each(), run, func(t sink.Table, schema record.Schema) error {
		sql = append(sql, t.DDL(schema)+";")
		if view := t.ViewSQL(schema); view != "" {
			sql = append(sql, view+";")
		}
		return nil
	})
	if rejects := l.Job.Rejects(); rejects.Kind == job.BigQuery {
		table := sink.Table{Project: rejects.Project, Dataset: rejects.Dataset, Name: rejects.Name}
		sql = append(sql, table.RejectsDDL()+";")
	}
	return sql, err
}

func section(title string, lines ...string) string {
	if len(lines) == 0 {
		return ""
	}
	return "\n" + title + "\n  " + strings.ReplaceAll(strings.Join(lines, "\n"), "\n", "\n  ") + "\n"
}

// steps returns the names that Dataflow gives the graph's steps, in order.
func steps(p *beam.Pipeline) ([]string, error) {
	edges, _, err := p.Build()
	if err != nil {
		return nil, err
	}
	model, err := graphx.Marshal(edges, &graphx.Options{Environment: &pipepb.Environment{}})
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
