package report

import (
	"fmt"

	"github.com/dustin/go-humanize/english"

	"github.com/mullion/mullion/transforms/record"
)

// Ledger is a [record.Tally] as every report has it.
type Ledger struct {
	Read      int64 `json:"read"`
	Counted   int64 `json:"counted"`
	Filtered  int64 `json:"filtered"`
	Duplicate int64 `json:"duplicate"`
	Late      int64 `json:"late"`
	Malformed int64 `json:"malformed"`
	NoWindow  int64 `json:"no_window"`
	Unmatched int64 `json:"unmatched"`
	Rows      int64 `json:"rows"`
	Refused   int64 `json:"refused"`
}

// LedgerOf returns a tally with its sum.
func LedgerOf(t record.Tally) Ledger {
	return Ledger{
		Read: t.Read(), Counted: t.Counted, Filtered: t.Filtered, Duplicate: t.Duplicate, Late: t.Late,
		Malformed: t.Malformed, NoWindow: t.NoWindow, Unmatched: t.Unmatched, Rows: t.Rows, Refused: t.Refused,
	}
}

func (l Ledger) String() string { return l.events() + "; " + l.rows() + l.refusals() }

func (l Ledger) events() string {
	text := fmt.Sprintf("%d read = %d counted + %d filtered + %d duplicate + %d late + %d malformed",
		l.Read, l.Counted, l.Filtered, l.Duplicate, l.Late, l.Malformed)
	if l.NoWindow > 0 {
		text += fmt.Sprintf(" + %d in no window", l.NoWindow)
	}
	if l.Unmatched > 0 {
		text += fmt.Sprintf("; %d had no match in a lookup", l.Unmatched)
	}
	return text
}

func (l Ledger) rows() string { return plural(l.Rows, "row") }

func (l Ledger) refusals() string {
	if l.Refused == 0 {
		return ""
	}
	return fmt.Sprintf(", of which a sink refused %d", l.Refused)
}

func plural(n int64, noun string) string {
	return fmt.Sprintf("%d %s", n, english.PluralWord(int(n), noun, ""))
}
