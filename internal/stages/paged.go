package stages

import (
	"context"
	"reflect"
	"time"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	beamstate "github.com/apache/beam/sdks/v2/go/pkg/beam/core/state"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/timers"

	"github.com/mullion/mullion/internal/combiners"
	"github.com/mullion/mullion/internal/engine"
	"github.com/mullion/mullion/internal/engine/fold"
	"github.com/mullion/mullion/internal/stream/state"
	"github.com/mullion/mullion/transforms/record"
)

func init() {
	beam.RegisterDoFn(&holdFn{})
	beam.RegisterType(reflect.TypeFor[schedule]())
}

// pagedState gathers a stream's parts in a stateful DoFn, which keeps its own windows as pages in Beam's state.
type pagedState struct{}

func (pagedState) emit(out *emitter, part fold.Part, at beam.EventTime) {
	c := out.config
	if part.HasPayloads() { // On Prism an element waits for the timers before its stamp, and those could expire it.
		at = min(at, beam.EventTime(part.Due+c.plan.Wait+c.plan.Late-1))
	}
	if c.goesByClock() && !c.Env.Distributed { // It must hold its window open, and not block the leap timer.
		at = min(at, beam.EventTime(part.Due+c.plan.Wait-1))
	}
	out.part(at, part.Shard, part)
}

func (pagedState) gather(s beam.Scope, c config, in partials) beam.PCollection {
	if c.watches() {
		in.parts = append(in.parts, startWatching(s.Scope("Watch"), c))
	}
	parts := beam.Flatten(s, in.parts...)
	batches, shardTops := beam.ParDo2(s.Scope("Hold"), newHoldFn(c), parts)
	if !c.Gathering.RankStep {
		return batches
	}
	s = s.Scope("Rank")
	return beam.Flatten(s, batches, rankStream(s, c, shardTops))
}

// longestGrain is the most, in milliseconds, by which the closing of a session is put off.
const longestGrain = 1000

// maxFreshBytes is how much waits in a shard's bag before it is moved to pages.
const maxFreshBytes = 2 << 20

func newHoldFn(c config) *holdFn {
	fn := &holdFn{
		Config:   c,
		Schedule: beamstate.MakeValueState[schedule]("schedule"),
		Fresh:    beamstate.MakeBagState[[]byte]("fresh"),
		Wake:     timers.InEventTime("wake"),
	}
	fn.bags = pageBags(reflect.ValueOf(fn))
	return fn
}

// holdFn keeps a shard's windows in Beam's state, and writes rows as they close or change.
// An element only adds its block to a bag. The pages are touched when a timer fires.
type holdFn struct {
	Config   config
	Schedule beamstate.Value[schedule]
	Fresh    beamstate.Bag[[]byte]
	// Wake serves closing, forgetting and early rows. With two timer families, Beam's
	// harness miscounts the ends of its input, and a bundle hangs or ends too soon.
	Wake timers.EventTime

	P00, P01, P02, P03, P04, P05, P06, P07, P08, P09, P0A, P0B, P0C, P0D, P0E, P0F pageBag
	P10, P11, P12, P13, P14, P15, P16, P17, P18, P19, P1A, P1B, P1C, P1D, P1E, P1F pageBag
	P20, P21, P22, P23, P24, P25, P26, P27, P28, P29, P2A, P2B, P2C, P2D, P2E, P2F pageBag
	P30, P31, P32, P33, P34, P35, P36, P37, P38, P39, P3A, P3B, P3C, P3D, P3E, P3F pageBag
	P40, P41, P42, P43, P44, P45, P46, P47, P48, P49, P4A, P4B, P4C, P4D, P4E, P4F pageBag
	P50, P51, P52, P53, P54, P55, P56, P57, P58, P59, P5A, P5B, P5C, P5D, P5E, P5F pageBag
	P60, P61, P62, P63, P64, P65, P66, P67, P68, P69, P6A, P6B, P6C, P6D, P6E, P6F pageBag
	P70, P71, P72, P73, P74, P75, P76, P77, P78, P79, P7A, P7B, P7C, P7D, P7E, P7F pageBag

	bags []*pageBag
	// firstWakes holds, for each shard that has woken in this bundle, what its timer was then set for.
	firstWakes map[string]int64
}

// schedule is the state that every element reads. Its times are watermarks, with wait taken off.
type schedule struct {
	// WakeAt is what the timer is set for, and ShowAt when early rows are due.
	WakeAt, ShowAt int64
	// Closed and Forgotten are as of the last firing.
	Closed, Forgotten int64
	FreshBytes        int64
}

func readSchedule(value *beamstate.Value[schedule], sp beamstate.Provider) (schedule, error) {
	stored, found, err := value.Read(sp)
	if !found {
		return idleSchedule(-record.Forever, -record.Forever), err
	}
	return stored, err
}

// idleSchedule returns a schedule on which nothing is due.
func idleSchedule(closed, forgotten int64) schedule {
	return schedule{WakeAt: engine.Never, ShowAt: engine.Never, Closed: closed, Forgotten: forgotten}
}

func (fn *holdFn) Setup() error {
	fn.bags = pageBags(reflect.ValueOf(fn))
	fn.firstWakes = map[string]int64{}
	return fn.Config.setup()
}

func (fn *holdFn) StartBundle(func(record.Batch), emitChanges) { clear(fn.firstWakes) }

func (fn *holdFn) ProcessElement(
	ctx context.Context, at beam.EventTime, sp beamstate.Provider, tp timers.Provider,
	_ string, part fold.Part, emit func(record.Batch), _ emitChanges,
) (err error) {
	defer combiners.Catch(&err)
	plan := fn.Config.plan
	sched, err := readSchedule(&fn.Schedule, sp)
	if err != nil {
		return err
	}
	if len(part.Block) == 0 { // It only says when to look at the watermark.
		fn.setTimer(tp, &sched, part.Due)
		return fn.Schedule.Write(sp, sched)
	}
	expired := sched.Forgotten
	if part.HasPayloads() {
		expired = max(expired, sched.Closed-plan.Late)
	}
	late := part.Expire(plan, expired)
	if len(late.Rejects) > 0 {
		fn.Config.emitCounted(ctx, emit, late)
	}
	if plan.Early > 0 {
		watermark := max(at.Milliseconds()-plan.Wait, sched.Closed)
		sched.ShowAt = min(sched.ShowAt, watermark+plan.Early)
	}
	sched.FreshBytes += int64(len(part.Block))
	if sched.FreshBytes <= maxFreshBytes {
		err = fn.Fresh.Add(sp, part.Block)
	} else {
		sched.FreshBytes = 0
		err = fn.moveToPages(sp, part.Block)
	}
	if err != nil {
		return err
	}
	fn.setTimer(tp, &sched, fn.dueAt(&sched, part.Due))
	return fn.Schedule.Write(sp, sched)
}

// moveToPages moves the bag and one more block into pages.
func (fn *holdFn) moveToPages(sp beamstate.Provider, block []byte) error {
	store := openStore(fn.bags, sp)
	shard, err := fn.openShard(store)
	if err != nil {
		return err
	}
	shard.Add(block)
	shard.Flush()
	return store.commit()
}

// openShard returns the shard with the bag's blocks added.
func (fn *holdFn) openShard(store *beamStore) (*state.Shard, error) {
	shard, err := state.Open(fn.Config.plan, store, state.DefaultLimits)
	if err != nil {
		return nil, err
	}
	fresh, _, err := fn.Fresh.Read(store.provider)
	if err != nil {
		return nil, err
	}
	for _, block := range fresh {
		shard.Add(block)
	}
	return shard, fn.Fresh.Clear(store.provider)
}

func (fn *holdFn) OnTimer(
	ctx context.Context, sp beamstate.Provider, tp timers.Provider, name string, timer timers.Context,
	emit func(record.Batch), emitTop emitChanges,
) (err error) {
	defer combiners.Catch(&err)
	if timer.Tag == leapTag {
		return nil
	}
	plan := fn.Config.plan
	sched, err := readSchedule(&fn.Schedule, sp)
	if err != nil || sched.WakeAt == engine.Never {
		return err
	}
	store := openStore(fn.bags, sp)
	shard, err := fn.openShard(store)
	if err != nil {
		return err
	}
	watermark := max(fn.provenWatermark(name, sched.WakeAt), sched.Closed)
	move := state.Move{
		Watermark: watermark,
		Forget:    fn.Config.forgettable(watermark),
		Show:      sched.ShowAt <= watermark,
		Now:       time.Now().UnixMilli(),
		Cut:       fn.Config.closedByClock(),
	}
	wasIdle := shard.NextClose() > watermark
	shard.Begin(move)
	for shard.Busy() {
		rows := shard.Work()
		if store.err != nil {
			return store.err
		}
		if fn.Config.Gathering.RankStep {
			sendToRank(plan, rows, shard.Revision(), emitTop)
		} else {
			fn.Config.emitCounted(ctx, emit, rows...)
		}
	}
	if err := store.commit(); err != nil {
		return err
	}

	next := idleSchedule(shard.Closed(), shard.Forgotten())
	if plan.Early > 0 && !move.Show && shard.HasNews(move.Now) {
		next.ShowAt = min(sched.ShowAt, watermark+plan.Early)
	}
	due := fn.dueAt(&next, min(shard.NextClose(), fn.forgetsAt(shard, move)))
	if fn.Config.watches() {
		due = min(due, fn.Config.nextLook(sched.Closed, next.Closed, wasIdle))
	}
	fn.setTimer(tp, &next, due)
	fn.leapFrom(tp, next.WakeAt)
	return fn.Schedule.Write(sp, next)
}

// forgetsAt returns the watermark at which a shard that has made a move can drop more state.
func (fn *holdFn) forgetsAt(shard *state.Shard, move state.Move) int64 {
	c := &fn.Config
	due := shard.NextForget() + c.retention()
	waitsForClock := due <= move.Watermark && move.Forget < move.Watermark-c.retention()
	if !waitsForClock {
		return due
	}
	if due+c.transit() <= move.Watermark { // No timer can wait for the clock, so it is left to a later firing.
		return engine.Never
	}
	return due + c.transit()
}

// dueAt returns when to wake for what is due at a watermark, or for early rows if they are due sooner.
func (fn *holdFn) dueAt(sched *schedule, due int64) int64 {
	grain := min(longestGrain, fn.Config.plan.Layout.Gap/10)
	if grain > 1 { // Sessions end at any moment, and one firing can close many.
		due += (grain - due%grain) % grain
	}
	return min(due, sched.ShowAt)
}

// setTimer brings the timer forward to a watermark.
func (fn *holdFn) setTimer(tp timers.Provider, sched *schedule, due int64) {
	due = max(due, sched.Closed) // Prism passes rows on by their stamps, and a correction must not overtake its row.
	if due >= sched.WakeAt || due > record.Forever {
		return
	}
	sched.WakeAt = due
	c := &fn.Config
	// Its rows get this time, and hold the watermark until they are out.
	hold := min(due, c.holdAfter(sched.Closed)) + c.plan.Wait
	fn.Wake.Set(tp, time.UnixMilli(due+c.plan.Wait), timers.WithOutputTimestamp(time.UnixMilli(hold)))
}
