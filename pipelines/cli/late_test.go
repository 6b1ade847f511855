package cli_test

import (
	"slices"
	"strings"
	"testing"
)

func TestRunAndCheckSayWhichLateHolds(t *testing.T) {
	t.Parallel()
	const offByDefault = "(late: 0s, the default unless every output is a BigQuery view)"
	for _, c := range []struct{ name, job, want string }{
		{"a view", viewJob, "(late: 1h, the default when every output is a BigQuery view)"},
		{"a file", fileJob, offByDefault},
		{"a view and a file", streamJob, offByDefault},
		{"given", viewJob + "late: 5m\n", "for 5m more (late: 5m)"},
	} {
		t.Run(c.name, func(t *testing.T) {
			r := newRig(t, c.job+fixed5)
			r.command("mullion", "check", "job.yaml").ends(0, c.want)
			r.start().untilSaid(c.want)
		})
	}
}

// closeFirstMinutes returns a running job of 10m windows whose watermark is 15 minutes past the first.
func closeFirstMinutes(t *testing.T, job string) *process {
	r := newRig(t, job+"window: {type: fixed, size: 10m}\nwait: 0s\n")
	p := r.started()
	r.sendAt("180 1500")
	r.untilView("[0,600) 1")
	return p
}

func TestViewIsCorrectedUnlessLateIsZero(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ name, setting, tally, row string }{
		{"default", "", "3 counted + 0 filtered + 0 duplicate + 0 late", "[0,600) 2"},
		{"zero", "late: 0s\n", "2 counted + 0 filtered + 0 duplicate + 1 late", "[0,600) 1"},
	} {
		t.Run(c.name, func(t *testing.T) {
			p := closeFirstMinutes(t, viewJob+c.setting)
			p.sendAt("360")
			p.catchUp()
			p.stop(c.tally)
			want := []string{c.row, "[1200,1800) 1?"}
			if got := p.brief(); !slices.Equal(got, want) {
				t.Errorf("the view has %v, want %v", got, want)
			}
		})
	}
}

func TestManyRejectsAreAnnouncedWhileTheJobRuns(t *testing.T) {
	p := closeFirstMinutes(t, streamJob)
	p.sendAt(strings.Repeat("360 ", 20))
	p.send(slices.Repeat([]string{`{"t":"noon"}`}, 30)...)
	p.untilSaid("warning: 20 of ")
	p.untilSaid("were late, since their windows had closed; late: 16m would have kept them")
	p.untilSaid("warning: 30 of ")
	p.untilSaid("were malformed")
	p.untilSaid("noon")
}
