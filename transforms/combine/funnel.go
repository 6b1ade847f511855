package combine

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/mullion/mullion/internal/column"
	"github.com/mullion/mullion/transforms/record"
)

func init() { builtinWithLoop("funnel", addToFunnels, record.Int, record.Int) }

// funnel counts the steps that were done in order. Its argument is the mask of the steps whose conditions an event
// meets, with step 1 as bit 0. Only the low 16 bits count.
//
// More events can only get a step done sooner. So an event is of no use once all its steps were done before it.
type funnel struct {
	// The events are in few until they outgrow it, which spares most sessions an allocation.
	few      [2]funnelEvent
	many     []funnelEvent
	fewCount uint8
	// The first settled events are in order and all of use, and they do so many steps.
	done    uint8
	settled int32
}

type funnelEvent struct {
	millis int64
	nanos  int32
	mask   uint16
}

func (e funnelEvent) compare(other funnelEvent) int {
	if e.millis != other.millis {
		return cmp.Compare(e.millis, other.millis)
	}
	return cmp.Or(
		cmp.Compare(e.nanos, other.nanos),
		cmp.Compare(bits.TrailingZeros16(e.mask), bits.TrailingZeros16(other.mask)),
		cmp.Compare(e.mask, other.mask),
	)
}

func (a *funnel) events() []funnelEvent {
	if a.many != nil {
		return a.many
	}
	return a.few[:a.fewCount]
}

func (a *funnel) push(e funnelEvent) {
	const firstCapacity = 8
	switch {
	case a.many != nil:
		a.many = append(a.many, e)
	case int(a.fewCount) < len(a.few):
		a.few[a.fewCount] = e
		a.fewCount++
	default:
		a.many = append(make([]funnelEvent, 0, firstCapacity), a.few[:]...)
		a.many = append(a.many, e)
	}
}

func (a *funnel) Add(in *Input) {
	if mask := uint16(in.X.Int()); mask != 0 {
		a.offer(funnelEvent{in.Time, in.Nanos, mask})
	}
}

func addToFunnels(all []funnel, in *column.Arguments) {
	prefetch(all, in)
	masks := in.X.Ints[:len(in.Groups)]
	for i, group := range in.Groups {
		if mask := uint16(masks[i]); mask != 0 {
			all[group].offer(funnelEvent{in.Times[i], column.NanosAt(in.Nanos, i), mask})
		}
	}
}

// offer needs no sorting while events come in order. Others wait until they have doubled the list.
func (a *funnel) offer(e funnelEvent) {
	events := a.events()
	settled := int(a.settled)
	follows := settled == 0 || e.compare(events[settled-1]) >= 0
	stepsToDo := e.mask >> a.done
	if follows && stepsToDo == 0 {
		return
	}
	a.push(e)
	if follows && settled == len(events) {
		a.settled++
		a.done += uint8(stepsToDo & 1)
	} else if len(events) >= 2*settled {
		a.settle()
	}
}

// settle sorts the events and offers them again, in the same memory.
func (a *funnel) settle() {
	events := a.events()
	if int(a.settled) == len(events) {
		return
	}
	slices.SortFunc(events, funnelEvent.compare)
	*a = funnel{few: a.few, many: a.many[:0]}
	for _, e := range events {
		a.offer(e)
	}
}

func (a *funnel) Merge(other *funnel) {
	for _, e := range other.events() {
		a.offer(e)
	}
}

func (a *funnel) Result(Context) record.Value {
	a.settle()
	return record.IntValue(int64(a.done))
}

// State stores the events in order, each as its mask and its time.
func (a *funnel) State(c *Codec) {
	a.settle()
	events := a.events()
	var clock timeCodec
	for i := range c.Len(len(events)) {
		var e funnelEvent
		if !c.reading {
			e = events[i]
		}
		e.mask = uint16(c.Len(int(e.mask)))
		clock.pass(c, &e.millis, &e.nanos)
		if c.reading {
			a.offer(e)
		}
	}
}
