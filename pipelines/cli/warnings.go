package cli

import (
	"slices"
	"sync"
	"time"

	"github.com/mullion/mullion/internal/phrase"
	"github.com/mullion/mullion/internal/report"
)

// logged has the warnings of this process, for those who look at the console or the status and not at its log.
var logged warnings

// warnings keeps the last warning of each of the few latest kinds. Any goroutine may call its methods.
type warnings struct {
	lock sync.Mutex
	kept []report.Warning
}

func (w *warnings) add(at time.Time, text string) {
	const mostKinds = 10
	kindOf := func(text string) string { return string(phrase.AppendKind(nil, text)) }
	w.lock.Lock()
	defer w.lock.Unlock()
	w.kept = slices.DeleteFunc(w.kept, func(kept report.Warning) bool { return kindOf(kept.Text) == kindOf(text) })
	w.kept = slices.Insert(w.kept, 0, report.Warning{At: reportTime(at), Text: text})
	w.kept = w.kept[:min(len(w.kept), mostKinds)]
}

// latest has the newest first.
func (w *warnings) latest() []report.Warning {
	w.lock.Lock()
	defer w.lock.Unlock()
	return slices.Clone(w.kept)
}
