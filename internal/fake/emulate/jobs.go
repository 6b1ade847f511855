package emulate

import (
	"strings"
	"sync"

	bq "google.golang.org/api/bigquery/v2"
)

// resultsDataset has a table for the result of each query job. BigQuery hides such a dataset.
const resultsDataset = "_results"

// jobList runs query jobs, always at once. It keeps their results in memory.
type jobList struct {
	store *store

	mu   sync.Mutex
	byID map[string]*job
}

type job struct {
	resource *bq.Job
	result   *result
	failure  error
}

func (l *jobList) run(project string, resource *bq.Job) (*bq.Job, error) {
	if resource.JobReference == nil || resource.Configuration == nil || resource.Configuration.Query == nil {
		return nil, invalid("The stand-in runs only query jobs, which must have an id")
	}
	query := resource.Configuration.Query
	if query.DestinationTable != nil || query.UseLegacySql == nil || *query.UseLegacySql {
		return nil, invalid("The stand-in has no legacy SQL, and no destination tables")
	}
	id := resource.JobReference.JobId
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.byID[id] != nil {
		return nil, exists("Job " + id)
	}
	j := &job{resource: resource}
	j.result, j.failure = l.store.query(query.Query)
	resource.Status = &bq.JobStatus{State: "DONE"}
	if j.failure == nil {
		query.DestinationTable = &bq.TableReference{ProjectId: project, DatasetId: resultsDataset, TableId: id}
	} else {
		resource.Status.ErrorResult = &bq.ErrorProto{Reason: "invalidQuery", Message: j.failure.Error()}
	}
	l.byID[id] = j
	return resource, nil
}

func (l *jobList) find(id string) (*job, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.byID[id] == nil {
		return nil, notFound("Job " + id)
	}
	return l.byID[id], nil
}

func (l *jobList) get(id string) (*bq.Job, error) {
	j, err := l.find(id)
	if err != nil {
		return nil, err
	}
	return j.resource, nil
}

// outcome answers jobs.getQueryResults, with no rows.
func (l *jobList) outcome(id string) (*bq.GetQueryResultsResponse, error) {
	j, err := l.find(id)
	if err != nil {
		return nil, err
	}
	if j.failure != nil {
		return nil, j.failure
	}
	return &bq.GetQueryResultsResponse{JobComplete: true, TotalRows: uint64(len(j.result.rows))}, nil
}

// resultIn returns nil unless name is that of a job's table.
func (l *jobList) resultIn(name string) *result {
	id, isResult := strings.CutPrefix(name, resultsDataset+".")
	j, err := l.find(id)
	if !isResult || err != nil {
		return nil
	}
	return j.result
}

// table describes a table or a view of the store, or the table of a job.
func (l *jobList) table(name string) (*bq.Table, error) {
	if found := l.resultIn(name); found != nil {
		return &bq.Table{Type: "TABLE", Schema: &bq.TableSchema{Fields: found.declared}}, nil
	}
	return get[bq.Table](l.store, name)
}

// rows returns all of such a table.
func (l *jobList) rows(name string) (*result, error) {
	if found := l.resultIn(name); found != nil {
		return found, nil
	}
	return l.store.query("SELECT * FROM " + quote(name))
}
