// Package fold turns events into partial results, a batch at a time. Folder.foldEvents lists the steps.
package fold

import (
	"github.com/mullion/mullion/internal/column"
	"github.com/mullion/mullion/internal/engine"
	"github.com/mullion/mullion/internal/layout"
	"github.com/mullion/mullion/internal/parallel"
	"github.com/mullion/mullion/internal/read"
	"github.com/mullion/mullion/internal/read/timeformat"
	"github.com/mullion/mullion/transforms/record"
)

// Folder accounts for each event of a batch, and adds those that count to its table. It is for one goroutine.
type Folder struct {
	// Scanner takes the input, for this folder and for those of the job's other aggregations.
	*Scanner

	// Expired is the end of the last window that takes no more events. An event in that or an earlier one is late.
	// A queued event is judged by the value that this had when it was queued.
	Expired int64
	// Forgotten is the end of the last window whose state is gone, which makes an event late whatever Expired says.
	Forgotten int64
	// MayBeLate is Expired where the truth is known only further on, and any event after the time Ahead may be late too.
	// The parts of such events hold their payloads, for Part.Expire.
	MayBeLate, Ahead int64
	// Repeats, if set, recognises events that were counted before.
	Repeats Repeats
	// Divert, if set while Repeats is not, takes each event that has an id, folded alone, with the stamp
	// that it was queued with.
	Divert func(event Single, stamp int64)
	// Observe, if set, is given a copy of each event that is counted.
	Observe func(Event)
	// Spread, if set, notes when the events that are counted happened.
	Spread Spread
	// Routing says how Flush divides the table.
	Routing Routing
	// Overdue is how much earlier Expired had to be for none of the events since Flush to be late.
	Overdue int64
	// LatestTime is the greatest that any message's event has had, whether it counted or not.
	LatestTime int64

	plan   *engine.Plan
	reader *read.Reader
	// fill makes the column of one of the plan's sources.
	fill  func(source engine.Source, events []int32) (*column.Column, []read.Fault)
	joins []*join
	batch batch
	table *table
	// ledger accounts for the events since Flush.
	ledger record.Batch
	// partlyLate holds the events that count in only some of their windows.
	partlyLate []Part
	// doubtful holds the events that may be late.
	doubtful doubtful
	// casters take its events, and shadowedBy give it shadows, while sessions are handed over.
	casters, shadowedBy []*caster
	shadows             []Part

	attributeClocks [2]timeformat.Clock
	items           read.Items
	alone           alone
	isUnmatched     []bool
	idBytes         []byte
	sightings       []Sighting
	sightingPlaces  []int32
	twins           []twin
	// latest is the greatest time so far that Observe has been told of.
	latest int64
}

// NewFolder returns the folder of a plan that has a scanner to itself.
func NewFolder(plan *engine.Plan) *Folder { return NewScanner([]*engine.Plan{plan}).Folders[0] }

// newFolder returns a folder for which no event is late.
func newFolder(scanner *Scanner, plan *engine.Plan) *Folder {
	f := &Folder{
		Scanner:         scanner,
		Expired:         -record.Forever,
		Forgotten:       -record.Forever,
		MayBeLate:       -record.Forever,
		Ahead:           engine.Never,
		Routing:         Routing{Shards: 1},
		LatestTime:      -record.Forever,
		plan:            plan,
		reader:          scanner.readerFor(plan.Query),
		table:           newTable(plan),
		attributeClocks: newAttributeClocks(),
		latest:          -record.Forever,
		ledger:          record.Batch{Aggregation: plan.Name()},
	}
	f.batch.reader = f.reader
	sources := newSources(f.reader, plan)
	f.fill = sources.forPlan(plan)
	f.joins = sources.joins
	return f
}

// foldScanned folds the batch that was just scanned, in which malformed events were found.
func (f *Folder) foldScanned(in input, malformed []read.Fault, turn *parallel.Turn) {
	b := &f.batch
	f.reader.ForgetItems()
	b.begin(in, len(f.plan.Fields))
	f.dropRejectsOfOthers()
	f.rejectMalformed(malformed)
	b.compact()
	if f.Repeats == nil {
		turn = nil
	}
	if f.pairsLists() {
		turn.Take(f.foldFewAtATime)
	} else {
		f.foldEvents(turn)
	}
}

// foldEvents takes the batch through each step. A step drops the events that it has accounted for.
// They keep their places until compact, which must come before anything works on the events that are left.
func (f *Folder) foldEvents(turn *parallel.Turn) {
	b := &f.batch
	f.beginJoins()
	f.unnest()
	f.readTimes()
	f.noteExtent()
	f.noteLaterEvents()
	f.filter()
	f.rejectMalformed(b.waitingFaults)
	f.dropOthersEvents()
	f.readFields(len(f.plan.Fields))
	f.rejectNeeded(usesAfterWhere)
	f.rejectUnfitArguments()
	b.findSlices(f.plan)
	f.dropOutsideWindows()
	f.countUnmatched()
	f.dropRepeats(turn)
	b.noteAllSeen()
	f.castShadows()
	f.judgeLateness()
	f.observe()
	f.Spread.note(b)
	f.ledger.Tally.Counted += int64(len(b.events))
	f.table.add(&b.selection)
}

// rejectMalformed drops the events that have faults, unless they are gone already.
func (f *Folder) rejectMalformed(faults []read.Fault) {
	b := &f.batch
	for _, fault := range faults {
		i, isLeft := b.find(fault.Event)
		if !isLeft {
			continue
		}
		isExcused := f.excuse(i)
		if isExcused {
			continue
		}
		f.ledger.Tally.Malformed++
		b.addReject(i, b.describe(i, record.Malformed, fault.Err.Error()))
		b.drop(i)
	}
}

// filter applies where before the other fields are read: an event that the job does not want need not have them.
func (f *Folder) filter() {
	b := &f.batch
	if f.plan.Where == nil {
		return
	}
	f.readFields(f.plan.AfterWhere)
	f.rejectNeeded(usesInWhere)
	b.env.Begin(len(b.events))
	f.ledger.Tally.Filtered += b.dropUnless(b.env.Holds(f.plan.Where))
	f.countFilteredUnmatched()
	b.compact()
}

func (f *Folder) dropOutsideWindows() {
	b := &f.batch
	grid := f.plan.Layout.Grid
	if grid == nil || !grid.HasGaps() {
		return
	}
	for i, slice := range b.slices {
		if !inWindow(grid, slice) {
			f.ledger.Tally.NoWindow++
			b.noteSeen(i, false)
			b.drop(i)
		}
	}
	b.compact()
}

func inWindow(grid *layout.Grid, slice int64) bool {
	first, last := grid.Windows(slice)
	return first <= last
}

// ShouldFlush reports whether the input has moved on from most of a sizable table, or the folder holds very much.
func (f *Folder) ShouldFlush() bool {
	const sizable, huge, hugeKeys, manyRejects = 1 << 14, 1 << 21, 1 << 28, 1 << 14
	t := f.table
	isIdle := len(f.batch.events) == 0
	hasMovedOn := len(t.groups) >= sizable && !isIdle && t.groupsIn(f.batch.sliceRange) < len(t.groups)/4
	isHuge := len(t.groups) >= huge || len(t.store) > hugeKeys
	return hasMovedOn || isHuge || len(f.ledger.Rejects) >= manyRejects
}

// Flush folds what is queued, and empties the folder.
// It returns the partial results, and the tally and rejects, of the events since the last Flush.
// An event that several folders reject is among the rejects of the first alone.
func (f *Folder) Flush() ([]Part, record.Batch) { return f.FlushReusing(nil) }

// FlushReusing is Flush in the memory of parts that are no longer needed. It leaves their blocks alone.
func (f *Folder) FlushReusing(spent []Part) ([]Part, record.Batch) {
	f.FoldQueue()
	f.releaseTables()
	parts := append(f.table.flush(f.Routing, spent), f.partlyLate...)
	parts = append(parts, f.doubtful.flush(f.Routing)...)
	ledger := f.ledger
	f.ledger = record.Batch{Aggregation: f.plan.Name()}
	f.partlyLate = nil
	f.Overdue = 0
	return f.withShadows(parts), ledger
}

// Seen returns what each message of the last batch tells this aggregation's watermark. It lasts until the next.
func (f *Folder) Seen() []Seen { return f.batch.seen }
