package dataflow

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"
	"unicode"

	"cloud.google.com/go/storage"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/runners/dataflow/dataflowlib"
	"github.com/googleapis/gax-go/v2"
	df "google.golang.org/api/dataflow/v1b3"
	"google.golang.org/api/googleapi"

	"github.com/mullion/mullion/internal/deploy"
	"github.com/mullion/mullion/internal/gcp"
	"github.com/mullion/mullion/pipelines/job"
)

// The states of a job that Mullion acts on.
const (
	running   = "JOB_STATE_RUNNING"
	done      = "JOB_STATE_DONE"
	failed    = "JOB_STATE_FAILED"
	updated   = "JOB_STATE_UPDATED"
	draining  = "JOB_STATE_DRAINING"
	drained   = "JOB_STATE_DRAINED"
	cancelled = "JOB_STATE_CANCELLED"
)

func ended(j *df.Job) bool {
	return slices.Contains([]string{done, failed, updated, drained, cancelled}, j.CurrentState)
}

func isStream(j *df.Job) bool { return j.Type == "JOB_TYPE_STREAMING" }

func stateOf(j *df.Job) string {
	return strings.ToLower(strings.ReplaceAll(strings.TrimPrefix(j.CurrentState, "JOB_STATE_"), "_", " "))
}

// service is the jobs API, for one name in one project and region.
type service struct {
	Launch
	api             *df.ProjectsLocationsJobsService
	project, region string
}

func (l Launch) connect(ctx context.Context) (*service, error) {
	if err := l.missing("project", "region").Err(); err != nil {
		return nil, err
	}
	if err := gcp.RequireCredentials(); err != nil {
		return nil, err
	}
	client, err := dataflowlib.NewClient(ctx, l.Endpoint)
	if err != nil {
		return nil, fmt.Errorf("cannot use the Google Cloud credentials: %w", err)
	}
	return &service{l, client.Projects.Locations.Jobs, l.Job.Dataflow.Project, l.Job.Dataflow.Region}, nil
}

// named returns summaries of the jobs that have the name, under a filter of the API.
func (s *service) named(ctx context.Context, filter string) (jobs []*df.Job, err error) {
	call := s.api.List(s.project, s.region).Name(s.name()).Filter(filter)
	err = call.Pages(ctx, func(page *df.ListJobsResponse) error {
		jobs = append(jobs, slices.DeleteFunc(page.Jobs, func(j *df.Job) bool { return j.Name != s.name() })...)
		return nil
	})
	return jobs, s.explain("list jobs", err)
}

// current returns the job that holds the name or, if none is active, the one that ended last.
// During an update two are active, and it is the older. It returns nil if there never was one.
func (s *service) current(ctx context.Context) (*df.Job, error) {
	jobs, err := s.named(ctx, "ACTIVE")
	if err == nil && len(jobs) == 0 {
		jobs, err = s.named(ctx, "ALL")
	}
	if err != nil || len(jobs) == 0 {
		return nil, err
	}
	if ended(jobs[0]) {
		return s.get(ctx, slices.MaxFunc(jobs, byLastChange).Id)
	}
	return s.get(ctx, slices.MinFunc(jobs, byCreation).Id)
}

func byCreation(a, b *df.Job) int { return instant(a.CreateTime).Compare(instant(b.CreateTime)) }

func byLastChange(a, b *df.Job) int {
	return instant(a.CurrentStateTime).Compare(instant(b.CurrentStateTime))
}

func instant(text string) time.Time {
	t, _ := time.Parse(time.RFC3339, text) // The API leaves out a time that it does not know.
	return t
}

// get fetches a job with its labels and options. It rides out a short fault, so that one does not end a long wait.
func (s *service) get(ctx context.Context, id string) (*df.Job, error) {
	const attempts = 8
	backoff := gax.Backoff{Initial: 200 * time.Millisecond, Max: 20 * time.Second}
	for attempt := 1; ; attempt++ {
		j, err := s.api.Get(s.project, s.region, id).View("JOB_VIEW_ALL").Context(ctx).Do()
		if err == nil || !deploy.MayPass(err) || attempt == attempts || gax.Sleep(ctx, backoff.Pause()) != nil {
			return j, s.explain("read job "+id, err)
		}
	}
}

// await polls a job until it has ended or until is true of it, and reports each change of state.
func (s *service) await(ctx context.Context, id string, until func(*df.Job) bool) (*df.Job, error) {
	backoff := gax.Backoff{Initial: 50 * time.Millisecond, Max: 15 * time.Second, Multiplier: 1.5}
	for reported := ""; ; {
		j, err := s.get(ctx, id)
		if err == nil {
			if ended(j) || until != nil && until(j) {
				return j, nil
			}
			if state := stateOf(j); state != reported {
				s.say("Job %s is %s.", id, state)
				reported = state
			}
			err = gax.Sleep(ctx, backoff.Pause())
		}
		if ctx.Err() != nil {
			err = errors.New("stopped waiting")
		}
		if err != nil {
			return nil, fmt.Errorf("%w\njob %s goes on; follow it with `mullion status JOB --wait`", err, id)
		}
	}
}

// errorsOf returns the last few errors that Dataflow has logged for a job.
func (s *service) errorsOf(ctx context.Context, id string) []string {
	const most, longest = 5, 600
	var lines []string
	call := s.api.Messages.List(s.project, s.region, id).MinimumImportance("JOB_MESSAGE_ERROR")
	err := call.Pages(ctx, func(page *df.ListJobMessagesResponse) error {
		for _, m := range page.JobMessages {
			lines = append(lines, fmt.Sprintf("%.*s", longest, oneLine(m.MessageText)))
		}
		lines = slices.Compact(lines)
		return nil
	})
	if err != nil {
		lines = append(lines, s.explain("read the job's messages", err).Error())
	}
	return lines[max(len(lines)-most, 0):]
}

// oneLine flattens a service's text, which may quote events, so that it cannot steer a terminal.
func oneLine(text string) string {
	isBreak := func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }
	return strings.Join(strings.FieldsFunc(text, isBreak), " ")
}

func (s *service) console(id string) string {
	return fmt.Sprintf("https://console.cloud.google.com/dataflow/jobs/%s/%s?project=%s", s.region, id, s.project)
}

func isNotFound(err error) bool {
	refusal, answered := errors.AsType[*googleapi.Error](err)
	return answered && refusal.Code == http.StatusNotFound
}

// explain turns a failure to do something into its cause and remedy.
func (s *service) explain(action string, err error) error {
	if err == nil {
		return nil
	}
	cause, remedy := err.Error(), ""
	refusal, answered := errors.AsType[*googleapi.Error](err)
	if answered && refusal.Message != "" {
		cause = fmt.Sprintf("%s (%d)", refusal.Message, refusal.Code)
	}
	switch {
	case errors.Is(err, storage.ErrBucketNotExist):
		cause = "the bucket of " + s.Job.Dataflow.Staging + " does not exist"
		remedy = "; create it, or give another with --staging"
	case !answered:
	case refusal.Code == http.StatusUnauthorized:
		remedy = "; run `gcloud auth application-default login`"
	case refusal.Code == http.StatusForbidden:
		remedy = "; check that the Dataflow API is enabled, " +
			"and that you have the roles that `mullion run --runner dataflow --dry-run` lists"
	}
	return fmt.Errorf("cannot %s in project %s, region %s: %s%s", action, s.project, s.region, oneLine(cause), remedy)
}

// unfinished describes a job that ended in another way than was asked.
func (s *service) unfinished(ctx context.Context, j *df.Job) error {
	ending := fmt.Sprintf("job %s ended as %s; its logs are at %s", j.Id, stateOf(j), s.console(j.Id))
	return errors.New(strings.Join(slices.Insert(s.errorsOf(ctx, j.Id), 0, ending), "\n  "))
}

// find returns the job that holds the name, or held it last.
func (l Launch) find(ctx context.Context) (*service, *df.Job, error) {
	if l.Job == nil {
		return nil, nil, job.ErrNoJob
	}
	s, err := l.connect(ctx)
	if err != nil {
		return nil, nil, err
	}
	j, err := s.current(ctx)
	if err == nil && j == nil {
		err = fmt.Errorf("there is no job named %s in project %s, region %s; "+
			"check these, or start it with `mullion run JOB --runner dataflow`", l.name(), s.project, s.region)
	}
	return s, j, err
}
