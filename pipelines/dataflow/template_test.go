package dataflow_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"

	df "google.golang.org/api/dataflow/v1b3"
)

// recordTools puts a gcloud and a bq on the path that only print their arguments, and find nothing to exist.
func (p *project) recordTools() {
	if runtime.GOOS == "windows" {
		p.Skip("the scripts need a Unix shell")
	}
	for _, tool := range []string{"gcloud", "bq"} {
		p.write(tool, "#!/bin/sh\ncase \" $* \" in *' describe '* | *' show '*) exit 1;; esac\nprintf '[%s]' \"$@\" >&2\n")
	}
	p.env = append(p.env, "PATH="+p.dir+":/usr/bin:/bin")
}

func TestTemplate(t *testing.T) {
	const hostile = `it's $(touch x) "quoted"`
	p := newProject(t, edit("jobs}", "jobs, network: ${NETWORK}}"))
	p.recordTools()
	plain := p.env
	p.env = append(p.env, "NETWORK="+hostile)
	p.mullion(0, "template", "--worker-binary=worker")
	p.mullion(0, "template", "--worker-binary=worker")
	holds(t, p.mullion(1, "template", "--worker-binary=worker", "--dir=."), "holds other files")

	holds(t, p.exec(0, "template/build.sh", "registry/image"), "[--tag][registry/image]", "[build][gs://stage/jobs/templates/page-views.json]")
	holds(t, p.exec(0, "template/launch.sh", "--update"), "[run][page-views]", "[--network="+hostile+"]", "[--update]")
	dockerfile, err := os.ReadFile(filepath.Join(p.dir, "template", "Dockerfile"))
	must(t, err)
	holds(t, string(dockerfile), "FLEX_TEMPLATE_GO_BINARY=/template/mullion", "MULLION_TEMPLATE_JOB=/template/job.json")

	p.env = slices.Concat(plain, []string{"MULLION_TEMPLATE_JOB=template/job.json"})
	p.exec(0, p.self(), "--dataflow_endpoint="+p.Endpoint, "--job_name=launched", `--labels={"goog-template":"flex"}`, "--not_a_beam_flag=1",
		"--output=bq://acme.web.other", "--project=acme", "--region", "us-east1", "--runner=DataflowRunner",
		"--staging_location=gs://stage/flex", "--template_location=gs://stage/flex/job_object", "--worker_binary=template/mullion")
	stored, _ := p.Storage.Get("gs://stage/flex/job_object")
	var job df.Job
	must(t, json.Unmarshal(stored, &job))
	equal(t, "stored job", []string{job.Name, job.Type, job.Labels["goog-template"], job.Environment.WorkerPools[0].Network},
		[]string{"launched", "JOB_TYPE_STREAMING", "flex", hostile})
	equal(t, "rows in the parameter's view", p.query(`SELECT COUNT(*) FROM "web.other"`), []string{"[0]"})
	equal(t, "submitted jobs", p.states(), nil)
}

func TestTemplateTakesItsSchemaAlong(t *testing.T) {
	p := newProject(t, "format: {protobuf: view.proto}\n"+stream)
	p.write("view.proto", `syntax = "proto3"; message View { string page = 1; string ts = 2; int32 n = 3; }`)
	p.mullion(0, "template", "--worker-binary=worker")
	must(t, os.Remove(filepath.Join(p.dir, "view.proto")))
	holds(t, p.exec(0, "/bin/cat", "template/Dockerfile"), "COPY mullion job.json schema /template/")
	holds(t, p.exec(0, p.self(), "check", "template/job.json"), "has no mistakes", "as Protobuf")
}

func TestSetupScriptPrintsAJobThatRuns(t *testing.T) {
	p := newProject(t, "")
	p.recordTools()
	script, err := filepath.Abs("../../scripts/gcp-setup.sh")
	must(t, err)
	calls := p.exec(0, "/bin/sh", "-c", `"$0" acme europe-west1 views > job.yaml`, script)
	holds(t, calls, "[topics][create][views]", "[subscriptions][create][views]", "[buckets][create][gs://acme-views]", "[mk][--dataset][acme:views]",
		"roles/dataflow.worker", "roles/storage.objectAdmin", "roles/pubsub.subscriber", "roles/pubsub.viewer", "roles/bigquery.dataEditor",
		"roles/artifactregistry.reader", "roles/dataflow.viewer")
	p.submit(0, "--staging=gs://stage/jobs")
	equal(t, "account", p.last().Environment.ServiceAccountEmail, "views-worker@acme.iam.gserviceaccount.com")
	holds(t, p.exec(2, script, "acme; true", "europe-west1"), "lowercase")
}

func TestATemplatesJobIsItsOwnersAlone(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("files have no modes")
	}
	p := newProject(t, stream)
	job := filepath.Join(p.dir, "template", "job.json")
	p.mullion(0, "template", "--worker-binary=worker")
	must(t, os.Chmod(job, 0o644))
	p.mullion(0, "template", "--worker-binary=worker")
	for path, want := range map[string]os.FileMode{job: 0o600, filepath.Dir(job): 0o700} {
		info, err := os.Stat(path)
		must(t, err)
		equal(t, "the mode of "+path, info.Mode().Perm(), want)
	}
}
