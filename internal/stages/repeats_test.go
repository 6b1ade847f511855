package stages

import (
	"testing"
	"time"

	"github.com/mullion/mullion/internal/engine/fold"
	"github.com/mullion/mullion/transforms/spec"
)

func TestIDsAreForgottenOnlyAWhileAfterTheyExpire(t *testing.T) {
	plan := testPlan(t, func(a *spec.Aggregation) { a.Dedupe.Field = "id" })
	event := fold.Sighting{ID: fold.ID{1}, Time: 100 * hour}
	ids := newRecentIDs(plan)
	ids.Remember(event)
	now := time.Now()
	isKeptAfter := func(pause time.Duration, expired int64) bool {
		now = now.Add(pause)
		ids.forget(expired, now)
		return ids.IsRepeat(event)
	}
	expires := plan.IDExpires(event.Time)
	for range 5 {
		if !isKeptAfter(time.Hour, expires-1) {
			t.Fatal("the id went before it expired")
		}
	}
	if !isKeptAfter(time.Hour, expires) || !isKeptAfter(time.Second, expires) {
		t.Error("the id went as soon as it expired")
	}
	if isKeptAfter(time.Hour, expires) {
		t.Error("the id outlived its expiry by an hour")
	}
}

func TestAnEventInTheFarFutureKeepsOnlyItsOwnID(t *testing.T) {
	ids := newRecentIDs(testPlan(t, func(a *spec.Aggregation) { a.Dedupe.Field = "id" }))
	now := time.Now()
	usual := fold.Sighting{ID: fold.ID{1}, Time: 100 * hour}
	future := fold.Sighting{ID: fold.ID{2}, Time: now.AddDate(50, 0, 0).UnixMilli()}
	ids.forget(0, now)
	ids.Remember(usual)
	ids.Remember(future)
	for range 5 {
		now = now.Add(time.Hour)
		ids.forget(now.UnixMilli(), now)
	}
	if ids.IsRepeat(usual) || !ids.IsRepeat(future) {
		t.Errorf("the expired id is kept: %t; the other: %t", ids.IsRepeat(usual), ids.IsRepeat(future))
	}
}
