package stream

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/mullion/mullion/internal/engine"
	"github.com/mullion/mullion/internal/stream/state"
)

// This file gives each of a job's plans its state, although the job may have been edited since that was stored.

// matchState leaves the header with an item for each plan, in order. It refuses an edit that would lose rows.
func (s *Stream) matchState() error {
	matched, err := s.pairWithStored()
	if err != nil {
		return err
	}
	for _, old := range s.header.Aggregations {
		if slices.Contains(matched, old) {
			continue
		}
		if err := s.drop(old); err != nil {
			return err
		}
		s.noteEdit(old, "was removed or replaced, so the rows that it wrote take no more corrections")
	}
	var continuing []*engine.Plan
	for i, plan := range s.Plans {
		if matched[i] != nil {
			continuing = append(continuing, plan)
		}
	}
	for i, plan := range s.Plans {
		switch old := matched[i]; {
		case old == nil:
			matched[i] = s.add(plan, continuing)
		case old.Fingerprint != plan.Fingerprint() || s.header.Subscription != s.Source.Name():
			if err := s.takeOver(old, plan, continuing); err != nil {
				return err
			}
		case old.Name != plan.Name():
			s.noteEdit(old, "is now "+describeAggregation(plan.Name())+", which keeps its windows")
		case old.Selection != selection(plan):
			s.noteEdit(old, "has another where, unnest, time or dedupe field; its windows keep what they have counted")
		}
		matched[i].define(plan)
	}
	s.header.Aggregations, s.header.Subscription = matched, s.Source.Name()
	return nil
}

// pairWithStored returns the stored aggregation of each plan, or nil. They go by name, unless only that has changed.
func (s *Stream) pairWithStored() ([]*storedAggregation, error) {
	matched := make([]*storedAggregation, len(s.Plans))
	var left []*storedAggregation
	for _, old := range s.header.Aggregations {
		at := slices.IndexFunc(s.Plans, func(plan *engine.Plan) bool { return plan.Name() == old.Name })
		if at >= 0 {
			matched[at] = old
		} else {
			left = append(left, old)
		}
	}
	for _, old := range left {
		var heirs []int
		for i, plan := range s.Plans {
			if matched[i] == nil && old.Fingerprint == plan.Fingerprint() && old.Selection == selection(plan) {
				heirs = append(heirs, i)
			}
		}
		if len(heirs) > 1 && !s.isFinished(old) {
			return nil, s.hasSeveralHeirs(old, s.Plans[heirs[0]], s.Plans[heirs[1]])
		}
		if len(heirs) == 1 {
			matched[heirs[0]] = old
		}
	}
	return matched, nil
}

// selection tells apart the plans that have one fingerprint, and count different events.
func selection(plan *engine.Plan) string {
	a := plan.Spec
	parts := []string{a.Where, plan.TimeName(), a.Time.Attribute, a.Dedupe.Field, a.Dedupe.Attribute}
	for _, list := range a.Unnest {
		parts = append(parts, list.Name, list.Expr)
	}
	text := strings.Join(strings.Fields(strings.Join(parts, "\x00")), "")
	return fmt.Sprintf("%.8x", sha256.Sum256([]byte(text)))
}

func (stored *storedAggregation) define(plan *engine.Plan) {
	var columns []string
	for _, column := range slices.Concat(plan.Spec.GroupBy, plan.Spec.Measures) {
		columns = append(columns, column.Expr)
	}
	stored.Name = plan.Name()
	stored.Fingerprint = plan.Fingerprint()
	stored.Selection = selection(plan)
	stored.Description = plan.Spec.Window.String() + "; " + strings.Join(columns, ", ")
}

func newRunID() string { return strings.ToLower(rand.Text()) }

// newID returns one that no pages have had.
func (s *Stream) newID() int {
	s.header.LastID++
	return s.header.LastID
}

// add returns the state of a plan that had none. continuing are those that had.
func (s *Stream) add(plan *engine.Plan, continuing []*engine.Plan) *storedAggregation {
	stored := &storedAggregation{ID: s.newID(), Run: s.header.Run, Position: beforeAnyEvent}
	if s.resumed { // One that was removed may have written the same windows.
		stored.Run = newRunID()
	}
	s.noteMissed(stored, plan, continuing)
	return stored
}

// takeOver gives a plan the place and the watermark of another definition, whose windows take no more corrections.
func (s *Stream) takeOver(old *storedAggregation, plan *engine.Plan, continuing []*engine.Plan) error {
	if err := s.drop(old); err != nil {
		return err
	}
	s.noteEdit(old, "has changed, so the rows that it wrote before take no more corrections")
	if old.Fingerprint != plan.Fingerprint() { // A longer window may have begun among the events that are gone.
		s.noteMissed(old, plan, continuing)
	}
	old.ID, old.Run = s.newID(), newRunID()
	shard, err := state.Open(plan, s.pagesOf(old), s.Limits)
	if err != nil {
		return err
	}
	shard.Reset(old.Position.Watermark)
	shard.Flush()
	return nil
}

// isFinished reports whether a stored aggregation has nothing left to write.
func (s *Stream) isFinished(old *storedAggregation) bool {
	shard, err := state.Open(s.Plans[0], s.pagesOf(old), s.Limits) // What is asked of it does not depend on the plan.
	return err == nil && s.header.Stopped && shard.NextClose() == engine.Never && !shard.Busy()
}

// drop deletes the pages of an aggregation that is finished, and refuses any other.
func (s *Stream) drop(old *storedAggregation) error {
	if !s.isFinished(old) {
		return s.belongsTo(old)
	}
	s.Store.DeletePrefix(s.pagesOf(old).Prefix)
	return nil
}

// noteEdit keeps a notice for Start, since until then the run may be refused and change nothing.
func (s *Stream) noteEdit(old *storedAggregation, what string) {
	s.edits = append(s.edits, describeAggregation(old.Name)+" "+what)
}

func describeAggregation(name string) string {
	if name == "" {
		return "the job"
	}
	return "the aggregation " + name
}

func (s *Stream) belongsTo(old *storedAggregation) error {
	const afresh = "or start afresh with another --state, which leaves those windows partial"
	was := s.header.Subscription + "; " + old.Description
	if old.Name == "" {
		return fmt.Errorf("the state in %s belongs to a job with other windows, measures or input (%s). "+
			"Run that job until its windows have closed, and this one can take over; %s", s.Dir, was, afresh)
	}
	edit := "which this job no longer has"
	if slices.ContainsFunc(s.Plans, func(plan *engine.Plan) bool { return plan.Name() == old.Name }) {
		edit = "which had other windows, measures or input"
	}
	return fmt.Errorf("the state in %s has rows still to write for the aggregation %s, %s (%s). "+
		"Keep it as it was until its windows have closed and the job has stopped cleanly, "+
		"and meanwhile add any new definition under another name; %s", s.Dir, old.Name, edit, was, afresh)
}

func (s *Stream) hasSeveralHeirs(old *storedAggregation, one, another *engine.Plan) error {
	return fmt.Errorf("the open windows (%s) in %s could be those of %s or of %s; "+
		"run the job once with only the one that is to keep them, and then add the other",
		old.Description, s.Dir, one.Name(), another.Name())
}
