package standin

import (
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	df "google.golang.org/api/dataflow/v1b3"
)

// Dataflow stands in for the jobs API. A job moves on by one state each time that it is fetched.
type Dataflow struct {
	mu        sync.Mutex
	jobs      []*hosted
	behaviour Behaviour
	storage   *Storage
}

// Behaviour says how Dataflow treats the requests that follow.
type Behaviour struct {
	// Deny answers 403 to every request.
	Deny bool
	// Rival makes another job take the name just before a submission arrives. It is the status
	// of the answer: 409, or 200 with the other job, as the API's reference has it.
	Rival int
	// Failure makes jobs fail as they start, with this message. A job that was to be replaced runs on.
	Failure string
	// KeepsState refuses an update that deletes a step with state, as the service may.
	KeepsState bool
	// TakesOverAt, if not zero, is when an update stops the job that it replaces.
	TakesOverAt time.Time
	// OnRequest is told of a request to stop a job, before that takes effect.
	OnRequest func()
	// Run does the work of a batch job. Without it, the job is done at once.
	Run func(df.Job) error
	// Counters are reported as every job's metrics. They go by NAMESPACE/NAME.
	Counters map[string]int64
}

type hosted struct {
	df.Job
	// steps goes by name. The service keeps them, whatever becomes of the staged files.
	steps   map[string]step
	failure string
	working bool
}

const (
	pending, running, done, failed = "JOB_STATE_PENDING", "JOB_STATE_RUNNING", "JOB_STATE_DONE", "JOB_STATE_FAILED"
	draining, drained              = "JOB_STATE_DRAINING", "JOB_STATE_DRAINED"
	cancelling, cancelled          = "JOB_STATE_CANCELLING", "JOB_STATE_CANCELLED"
	updated, streaming             = "JOB_STATE_UPDATED", "JOB_TYPE_STREAMING"
)

var (
	jobName = regexp.MustCompile(`^[a-z]([-a-z0-9]*[a-z0-9])?$`)
	label   = regexp.MustCompile(`^[\p{Ll}\p{Lo}][\p{Ll}\p{Lo}\pN_-]{0,62}=[\p{Ll}\p{Lo}\pN_-]{0,63}$`)
)

func newDataflow(mux *http.ServeMux, storage *Storage) *Dataflow {
	const jobs = " /v1b3/projects/{project}/locations/{region}/jobs"
	d := &Dataflow{storage: storage}
	for pattern, handle := range map[string]func(http.ResponseWriter, *http.Request, *hosted){
		"POST" + jobs: d.create, "GET" + jobs: d.list, "GET" + jobs + "/{id}": d.get, "PUT" + jobs + "/{id}": d.request,
		"GET" + jobs + "/{id}/messages": d.messages, "GET" + jobs + "/{id}/metrics": d.metrics,
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			d.mu.Lock()
			defer d.mu.Unlock()
			switch job := d.find(r.PathValue("id")); {
			case r.Header.Get("Authorization") != "Bearer "+accessToken:
				refuse(w, http.StatusUnauthorized, "Request is missing required authentication credential.")
			case d.behaviour.Deny:
				refuse(w, http.StatusForbidden, "The caller does not have permission")
			case r.PathValue("id") != "" && (job == nil || !job.in(r)):
				refuse(w, http.StatusNotFound, "Information about job %s could not be found.", r.PathValue("id"))
			default:
				handle(w, r, job)
			}
		})
	}
	return d
}

// Behave sets how later requests are treated.
func (d *Dataflow) Behave(b Behaviour) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.behaviour = b
}

// Jobs returns every job as it was sent, with its id and present state, oldest first.
func (d *Dataflow) Jobs() []df.Job {
	d.mu.Lock()
	defer d.mu.Unlock()
	jobs := make([]df.Job, len(d.jobs))
	for i, job := range d.jobs {
		jobs[i] = job.Job
	}
	return jobs
}

// Force puts a job in a state, as time or the Cloud console would.
func (d *Dataflow) Force(id, state string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.find(id).enter(state)
}

// Host adds a job that was stored, as a template's is, and returns its id. Unless it is an update, it is running.
func (d *Dataflow) Host(job df.Job, region string) string {
	d.mu.Lock()
	defer d.mu.Unlock()
	h := d.add(job, job.ProjectId, region, running)
	if old := d.find(job.ReplaceJobId); old != nil {
		h.enter(pending)
	}
	return h.Id
}

func (d *Dataflow) find(id string) *hosted {
	for _, job := range d.jobs {
		if job.Id == id {
			return job
		}
	}
	return nil
}

func (h *hosted) in(r *http.Request) bool {
	return h.ProjectId == r.PathValue("project") && h.Location == r.PathValue("region")
}

func (h *hosted) active() bool {
	return slices.Contains([]string{pending, running, draining, cancelling}, h.CurrentState)
}

func (h *hosted) enter(state string) {
	h.CurrentState = state
	h.CurrentStateTime = time.Now().UTC().Format(time.RFC3339Nano)
}

// summary leaves out the labels, as the service does unless it is asked for more.
func (h *hosted) summary() *df.Job {
	return &df.Job{
		Id: h.Id, Name: h.Name, ProjectId: h.ProjectId, Location: h.Location, Type: h.Type,
		CreateTime: h.CreateTime, CurrentState: h.CurrentState, CurrentStateTime: h.CurrentStateTime,
	}
}

func (d *Dataflow) add(job df.Job, project, region, state string) *hosted {
	h := &hosted{Job: job}
	h.Id = fmt.Sprintf("job-%d", len(d.jobs)+1)
	h.ProjectId, h.Location = project, region
	if model, err := d.Graph(job); err == nil { // A test may host a job without its files.
		h.steps, err = stepsOf(model)
		if err != nil {
			h.failure = err.Error()
		}
	}
	h.enter(state)
	h.CreateTime = h.CurrentStateTime
	d.jobs = append(d.jobs, h)
	return h
}

func (d *Dataflow) create(w http.ResponseWriter, r *http.Request, _ *hosted) {
	var job df.Job
	if err := json.NewDecoder(r.Body).Decode(&job); err != nil || !jobName.MatchString(job.Name) {
		refuse(w, http.StatusBadRequest, "JobName invalid, or the job cannot be read")
		return
	}
	for key, value := range job.Labels {
		if !label.MatchString(key + "=" + value) {
			refuse(w, http.StatusBadRequest, "Invalid label %s: %s", key, value)
			return
		}
	}
	project, region := r.PathValue("project"), r.PathValue("region")
	if d.behaviour.Rival != 0 {
		rival := d.add(df.Job{Name: job.Name, Type: streaming}, project, region, running)
		if d.behaviour.Rival == http.StatusOK {
			reply(w, rival.summary())
			return
		}
	}
	holder := slices.IndexFunc(d.jobs, func(h *hosted) bool { return h.in(r) && h.active() && h.Name == job.Name })
	old := d.find(job.ReplaceJobId)
	canReplace := old != nil && old.CurrentState == running && old.Type == streaming && old.Name == job.Name
	switch {
	case job.ReplaceJobId == "" && holder >= 0:
		refuse(w, http.StatusConflict, "There is already an active job named %s.", job.Name)
	case job.ReplaceJobId != "" && !canReplace:
		refuse(w, http.StatusBadRequest, "The job to be replaced is not a running streaming job of this name.")
	default:
		reply(w, d.add(job, project, region, pending).summary())
	}
}

// list gives one job a page, newest first, so that a client that ignores paging is caught.
func (d *Dataflow) list(w http.ResponseWriter, r *http.Request, _ *hosted) {
	var page df.ListJobsResponse
	for _, job := range slices.Backward(d.jobs) {
		if job.in(r) && (job.active() || r.FormValue("filter") != "ACTIVE") {
			page.Jobs = append(page.Jobs, job.summary())
		}
	}
	at, _ := strconv.Atoi(r.FormValue("pageToken")) // Absent on the first page.
	page.Jobs = page.Jobs[min(at, len(page.Jobs)):]
	if len(page.Jobs) > 1 {
		page.Jobs = page.Jobs[:1]
		page.NextPageToken = strconv.Itoa(at + 1)
	}
	reply(w, page)
}

// get gives the pipeline's options only in the fullest view, and only once the job has started.
func (d *Dataflow) get(w http.ResponseWriter, r *http.Request, job *hosted) {
	shown := job.summary()
	switch view := r.FormValue("view"); {
	case view == "JOB_VIEW_ALL" && job.CurrentState != pending:
		shown = &job.Job
	case view == "JOB_VIEW_ALL" || view == "JOB_VIEW_DESCRIPTION":
		shown.Labels = job.Labels
	}
	reply(w, shown)
	d.advance(job)
}

func (d *Dataflow) request(w http.ResponseWriter, r *http.Request, job *hosted) {
	if d.behaviour.OnRequest != nil {
		d.behaviour.OnRequest()
	}
	var change df.Job
	switch err := json.NewDecoder(r.Body).Decode(&change); {
	case err == nil && change.RequestedState == cancelled && job.active():
		job.enter(cancelling)
	case err == nil && change.RequestedState == drained && job.CurrentState == running && job.Type == streaming:
		job.enter(draining)
	default:
		refuse(w, http.StatusBadRequest, "Workflow modification failed: cannot go from %s to %s.",
			job.CurrentState, change.RequestedState)
		return
	}
	job.RequestedState = change.RequestedState
	reply(w, job.summary())
}

func (d *Dataflow) messages(w http.ResponseWriter, _ *http.Request, job *hosted) {
	var page df.ListJobMessagesResponse
	if job.failure != "" {
		page.JobMessages = []*df.JobMessage{
			{MessageImportance: "JOB_MESSAGE_ERROR", MessageText: job.failure, Time: job.CurrentStateTime},
		}
	}
	reply(w, page)
}

// metrics reports each counter as the service does: once committed, and once tentative.
func (d *Dataflow) metrics(w http.ResponseWriter, _ *http.Request, _ *hosted) {
	var all df.JobMetrics
	for counter, count := range d.behaviour.Counters {
		namespace, name, _ := strings.Cut(counter, "/")
		contexts := []map[string]string{{"namespace": namespace}, {"namespace": namespace, "tentative": "true"}}
		for _, context := range contexts {
			full := &df.MetricStructuredName{Name: name, Origin: "user", Context: context}
			all.Metrics = append(all.Metrics, &df.MetricUpdate{Name: full, Scalar: count})
		}
	}
	reply(w, all)
}
