// Package dataflow submits a job to Google Cloud Dataflow through Beam's runner, and follows it there.
//
// An error that holds [spec.Mistakes] means that the call was wrong, and that nothing was sent.
package dataflow

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/mullion/mullion/internal/mistake"
	"github.com/mullion/mullion/internal/term"
	"github.com/mullion/mullion/pipelines/job"
)

// Launch is a job together with what only the command line says about it.
type Launch struct {
	Job *job.Job
	// Name is the job's name on Dataflow. Default: the job's own, in the letters that Dataflow allows.
	Name string
	// Endpoint replaces the address of the Dataflow API.
	Endpoint string
	// WorkerBinary is this program built for the workers. Default: the running executable.
	WorkerBinary string
	// KeepSteps has an update delete no definition's steps, in case Dataflow refuses that.
	KeepSteps bool
	// JSON has DryRun and Status write a line of JSON in place of text.
	JSON bool
	// Progress receives a line for each thing that happens.
	Progress io.Writer
}

var (
	validName = regexp.MustCompile(`^[a-z]([-a-z0-9]*[a-z0-9])?$`)
	notInName = regexp.MustCompile(`[^a-z0-9]+`)
)

// ready returns the launch with its job's defaults filled in, and under the name that its subscription goes by.
func (l Launch) ready() (_ Launch, err error) {
	l.Job, err = l.Job.Checked()
	if err != nil {
		return l, err
	}
	l.Job = l.namedJob()
	return l, nil
}

func (l Launch) name() string {
	name := strings.Trim(notInName.ReplaceAllString(strings.ToLower(l.Job.Name), "-"), "-")
	if !validName.MatchString(name) {
		name = strings.TrimSuffix("job-"+name, "-")
	}
	return cmp.Or(l.Name, name)
}

func (l Launch) streams() bool { return l.Job.Source().IsPubSub() }

// writesTemplate reports whether Beam stores the job for someone else to start, as under a Flex Template's launcher.
func (l Launch) writesTemplate() bool { return l.Job.Dataflow.Flags["template_location"] != "" }

// say hides the values of the job's variables.
func (l Launch) say(format string, args ...any) {
	l.print(term.SafeLines(fmt.Sprintf(format, args...)))
}

func (l Launch) print(line string) {
	if l.Progress != nil {
		_, _ = fmt.Fprintln(l.Progress, line) // The job goes on without its commentary.
	}
}

// missing lists those of the named settings that have no value.
func (l Launch) missing(names ...string) mistake.List {
	d := l.Job.Dataflow
	var found mistake.List
	for _, s := range []struct{ name, value, example string }{
		{"project", d.Project, "my-project"},
		{"region", d.Region, "europe-west1"},
		{"staging", d.Staging, "gs://my-bucket/staging"},
	} {
		if s.value == "" && slices.Contains(names, s.name) {
			found.Add("dataflow."+s.name, "it is missing; set it in the job file, or pass --%s %s", s.name, s.example)
		}
	}
	return found
}

// ownFlags are the Beam flags that may not be passed through, each with what to use in its place.
var ownFlags = map[string]string{
	"project": "--project", "region": "--region", "staging_location": "--staging", "job_name": "--job-name",
	"worker_binary": "--worker-binary", "dataflow_endpoint": "--dataflow-endpoint", "dry_run": "--dry-run",
	"max_num_workers": "--max-workers", "runner": "", "worker": "", "update": "", "async": "", "execute_async": "",
	"transform_name_mapping": "",
}

// beamFlags returns the flags of Beam's runner that the settings stand for.
func (l Launch) beamFlags(ownLabels map[string]string) (map[string]string, mistake.List) {
	d := l.Job.Dataflow
	var found mistake.List
	found.Check("dataflow", d.Check())
	if !validName.MatchString(l.name()) {
		found.Add("--job-name", "Dataflow would refuse %q; "+
			"use lowercase letters, digits and -, and start with a letter", l.name())
	}
	flags := map[string]string{
		"project": d.Project, "region": d.Region, "staging_location": d.Staging, "job_name": l.name(),
		"worker_machine_type": d.MachineType, "service_account_email": d.ServiceAccount,
		"network": d.Network, "subnetwork": d.Subnetwork, "dataflow_endpoint": l.Endpoint,
	}
	if d.PrivateIPs {
		flags["no_use_public_ips"] = "true"
	}
	serviceOptions := l.scale(flags)
	labels := map[string]string{}
	known := knownFlags()
	for _, name := range slices.Sorted(maps.Keys(d.Flags)) {
		value, path := d.Flags[name], "dataflow.flags."+name
		switch instead, own := ownFlags[name]; {
		case own && instead == "":
			found.Add(path, "Mullion decides this flag; remove it")
		case own:
			found.Add(path, "this flag has a setting of its own; use %s", instead)
		case !slices.Contains(known, name):
			found.Add(path, "Beam has no such flag; %s", mistake.Suggest(name, known))
		case name == "dataflow_service_options":
			serviceOptions = append(serviceOptions, value)
		case name == "labels":
			if json.Unmarshal([]byte(value), &labels) != nil || labels == nil {
				found.Add(path, "this is not a JSON map of text; use dataflow.labels")
				labels = map[string]string{}
			}
		default:
			flags[name] = value
		}
	}
	maps.Copy(labels, d.Labels)
	maps.Copy(labels, ownLabels)
	if encoded, err := json.Marshal(labels); err == nil && len(labels) > 0 {
		flags["labels"] = string(encoded)
	}
	flags["dataflow_service_options"] = strings.Join(serviceOptions, ",")
	maps.DeleteFunc(flags, func(_, value string) bool { return value == "" })
	return flags, found
}

// scale sets the flags for autoscaling, and returns the service options for it, which only streams take.
func (l Launch) scale(flags map[string]string) (serviceOptions []string) {
	w := l.Job.Dataflow.Workers
	flags["autoscaling_algorithm"] = "THROUGHPUT_BASED"
	if w.Max > 0 {
		flags["max_num_workers"] = strconv.Itoa(w.Max)
	}
	if w.Min > 0 {
		flags["num_workers"] = strconv.Itoa(w.Min)
	}
	if w.Min > 0 && l.streams() {
		serviceOptions = append(serviceOptions, fmt.Sprintf("min_num_workers=%d", w.Min))
	}
	if w.TargetCPU > 0 && l.streams() {
		serviceOptions = append(serviceOptions, fmt.Sprintf("worker_utilization_hint=%v", w.TargetCPU))
	}
	return serviceOptions
}
