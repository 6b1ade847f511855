package report

import (
	"fmt"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/mullion/mullion/internal/term"
	"github.com/mullion/mullion/transforms/record"
)

// State is where a local run stands.
type State string

// A run reports one of the first four. The rest are what its state folder shows.
const (
	Starting State = "starting"
	Running  State = "running"
	// Stopped is a run that came to its end, or was asked to stop and did so cleanly.
	Stopped State = "stopped"
	Failed  State = "failed"

	Killed   State = "killed"
	NeverRun State = "never_run"
	// Unknown is a job that has state but no report.
	Unknown State = "unknown"
)

// IsLive reports whether the run has a process.
func (s State) IsLive() bool { return s == Starting || s == Running }

// Run is a local run at one moment. Its counts are those since it started.
type Run struct {
	Job   string `json:"job"`
	Kind  Kind   `json:"kind"`
	State State  `json:"state"`
	Failure
	PID     int       `json:"pid,omitzero"`
	Host    string    `json:"host,omitempty"`
	Started time.Time `json:"started,omitzero"`
	// AsOf is the moment, which for a run that has ended is its end.
	AsOf time.Time `json:"as_of,omitzero"`

	// Healthy says that the run is live, and has not been held up for long.
	Healthy bool `json:"healthy"`
	// WaitingFor is what has held it up for WaitedSeconds.
	WaitingFor    string  `json:"waiting_for,omitempty"`
	WaitedSeconds float64 `json:"waited_seconds,omitzero"`

	// Ledger is the sum of those of Aggregations.
	Ledger       Ledger        `json:"ledger"`
	Aggregations []Aggregation `json:"aggregations"`
	Retiring     []Retiring    `json:"retiring"`
	Rejects      Rejects       `json:"rejects"`
	Warnings     []Warning     `json:"warnings"`
	OpenWindows  int64         `json:"open_windows"`
	// Unfinished says that a stop left some rows for the next run.
	Unfinished bool   `json:"unfinished"`
	Views      []View `json:"views,omitempty"`
}

// Aggregation is how far one has got. It has no name in a job with no aggregations key.
type Aggregation struct {
	Name        string    `json:"name"`
	Ledger      Ledger    `json:"ledger"`
	Watermark   time.Time `json:"watermark,omitzero"`
	LagSeconds  float64   `json:"lag_seconds,omitzero"`
	OpenWindows int64     `json:"open_windows"`
	// Corrections counts the rows that stragglers added, changed or withdrew.
	Corrections int64 `json:"corrections"`
}

// Retiring is a definition that a stream has kept from before an edit.
type Retiring struct {
	Name   string `json:"name"`
	Label  string `json:"label"`
	Ledger Ledger `json:"ledger"`
	Done   bool   `json:"done"`
}

// Rejects counts an event once, however many aggregations rejected it.
type Rejects struct {
	Count   int64  `json:"count"`
	KeptIn  string `json:"kept_in"`
	Example Reject `json:"example,omitzero"`
}

// Reject leaves out the payload, which does not belong in a log.
type Reject struct {
	Cause        string   `json:"cause"`
	Reason       string   `json:"reason"`
	Origin       string   `json:"origin"`
	Aggregations []string `json:"aggregations,omitempty"`
}

// Warning is one that a run has logged.
type Warning struct {
	At   time.Time `json:"at"`
	Text string    `json:"text"`
}

func (w Warning) String() string { return timeText(w.At) + " " + w.Text }

// View is [record.Changes] with JSON keys.
type View struct {
	View        string `json:"view"`
	Added       int64  `json:"added"`
	Changed     int64  `json:"changed"`
	Lowered     int64  `json:"lowered"`
	Same        int64  `json:"same"`
	Withdrawn   int64  `json:"withdrawn"`
	Kept        int64  `json:"kept"`
	AtEdges     int64  `json:"at_edges"`
	Holes       int    `json:"holes"`
	WasFinished bool   `json:"was_finished"`
}

func (v View) String() string { return record.Changes(v).String() }

// Patience is how long a healthy run may be held up.
const Patience = 30 * time.Second

// SetWait notes what holds up a live run, and judges its health by that.
func (r *Run) SetWait(what string, waited time.Duration) {
	r.WaitingFor = what
	r.WaitedSeconds = waited.Round(time.Millisecond).Seconds()
	r.Healthy = waited <= Patience
}

// Wait says what holds the run up, if anything does.
func (r Run) Wait() string {
	if r.WaitingFor == "" {
		return ""
	}
	return fmt.Sprintf("waiting for %s for %s", r.WaitingFor, seconds(r.WaitedSeconds).Round(time.Second))
}

func seconds(n float64) time.Duration { return time.Duration(n * float64(time.Second)) }

// String is the summary, which accounts for every event in each aggregation.
func (r Run) String() string {
	took := r.AsOf.Sub(r.Started).Round(time.Millisecond)
	total := fmt.Sprintf("%s in %s%s", r.Ledger.rows(), took, r.Ledger.refusals())
	if r.Unfinished {
		total += "; to stop quickly it left the rest unwritten, and the next run writes them as their windows close"
	} else if r.OpenWindows > 0 && r.State == Stopped {
		total += "; windows that were still open are marked partial, and the next run completes them"
	} else if r.OpenWindows > 0 {
		total += "; the next run completes the windows that were still open"
	}
	lines := append(texts(r.Retiring), total)
	if r.Rejects.Example.Cause != "" {
		lines = append(lines, r.Rejects.String())
	}
	lines = append(lines, texts(r.Views)...)
	return term.SafeLines(r.ledgers()+strings.Join(lines, "\n")) + "\n"
}

// ledgers returns a line for each aggregation.
func (r Run) ledgers() string {
	if len(r.Aggregations) == 0 || r.Aggregations[0].Name == "" {
		return r.Ledger.events() + "\n"
	}
	var lines strings.Builder
	w := tabwriter.NewWriter(&lines, 0, 0, 1, ' ', 0)
	for _, a := range r.Aggregations {
		fmt.Fprintf(w, "%s:\t%s\n", a.Name, a.Ledger)
	}
	_ = w.Flush() // A Builder takes everything.
	return lines.String()
}

func (d Retiring) String() string {
	l := d.Ledger
	text := fmt.Sprintf("%s: of the same events, %d counted, %d late and %d malformed; %s%s",
		d.Label, l.Counted, l.Late, l.Malformed, l.rows(), l.refusals())
	if d.Done {
		text += "; it is done"
	}
	return text
}

func (r Rejects) String() string {
	origin := r.Example.Origin
	if len(r.Example.Aggregations) > 0 {
		origin += ", for " + english.WordSeries(r.Example.Aggregations, "and")
	}
	return fmt.Sprintf("%d rejected, kept in %s. For example, %s: %s", r.Count, r.KeptIn, origin, r.Example.Reason)
}
