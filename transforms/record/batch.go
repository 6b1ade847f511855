package record

import "iter"

// Message is one Pub/Sub message.
type Message struct {
	ID         string
	Data       []byte
	Attributes map[string]string
	// Published is when the service accepted the message, in milliseconds since the epoch.
	Published int64
}

// Batch is the element that an aggregation yields and that sinks pass on: many
// rows at once, since a runner charges for each element whatever its size.
type Batch struct {
	// Aggregation says whose rows and tally these are, in a job that names its aggregations.
	Aggregation string
	// Rows is read with Schema.Rows.
	Rows    []byte
	Rejects []Reject
	Tally   Tally
	// Extent says when the events in Tally happened, if they are those of a backfill into BigQuery.
	Extent Extent
	// Receipt belongs to the source. Sinks pass it on untouched, and only once
	// this batch and all before it are written.
	Receipt []byte
}

// The causes of a Reject.
const (
	Malformed = "malformed"
	Late      = "late"
	// Refused is a row, not an event: a sink would not take it.
	Refused = "refused"
)

// Reject is an event that was not counted, or a row that a sink refused.
type Reject struct {
	// Cause is Malformed, Late or Refused.
	Cause string
	// Reason says what is wrong, and what would mend it.
	Reason string
	// Origin is a file and line, or a message id.
	Origin  string
	Payload []byte
	// Aggregations names those that rejected it, in a job that names its aggregations.
	Aggregations []string

	// The rest is what it takes, besides Payload, to read the same event again.

	// MessageID, Attributes and Published are those of the event's message, if it came in one.
	MessageID  string
	Attributes map[string]string
	Published  int64
	// Item says which of that message's events it was, from 1. It is zero for the only one.
	Item int64
	// Header names the cells of a payload that is a row of CSV.
	// DecimalMark is "point" or "comma", if that file showed which it uses.
	Header, DecimalMark string
}

// By returns the reject as that of one aggregation, unless that has no name.
func (r Reject) By(aggregation string) Reject {
	if aggregation != "" {
		r.Aggregations = []string{aggregation}
	}
	return r
}

// Tally accounts for events, and counts the rows made of them.
type Tally struct {
	Counted, Filtered, Duplicate, Late, Malformed, NoWindow int64
	Rows                                                    int64
	// Refused counts rows that a sink would not take.
	Refused int64
	// Unmatched counts the events for which a lookup had no row. Each of them also has one of the outcomes above.
	Unmatched int64
}

// Read returns the number of events read.
func (t Tally) Read() int64 {
	return t.Counted + t.Filtered + t.Duplicate + t.Late + t.Malformed + t.NoWindow
}

// OnlyMalformed reports whether some events were malformed, and none was counted.
func (t Tally) OnlyMalformed() bool { return t.Counted == 0 && t.Malformed > 0 }

// Add adds other's counts to t's.
func (t *Tally) Add(other Tally) {
	t.Counted += other.Counted
	t.Filtered += other.Filtered
	t.Duplicate += other.Duplicate
	t.Late += other.Late
	t.Malformed += other.Malformed
	t.NoWindow += other.NoWindow
	t.Rows += other.Rows
	t.Refused += other.Refused
	t.Unmatched += other.Unmatched
}

// All yields each count with its name: the outcomes of events, then rows, refused and unmatched.
func (t Tally) All() iter.Seq2[string, int64] {
	return func(yield func(string, int64) bool) {
		_ = yield("counted", t.Counted) && yield("filtered", t.Filtered) && yield("duplicate", t.Duplicate) &&
			yield(Late, t.Late) && yield(Malformed, t.Malformed) && yield("no_window", t.NoWindow) &&
			yield("rows", t.Rows) && yield(Refused, t.Refused) && yield("unmatched", t.Unmatched)
	}
}
