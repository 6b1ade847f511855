package console

import (
	"cmp"
	"encoding/base64"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/zeebo/xxh3"

	"github.com/mullion/mullion/internal/phrase"
	"github.com/mullion/mullion/transforms/record"
)

const (
	mostGroups, samplesPerGroup = 20, 3
	mostSampleBytes             = 600
	// sampleEvery spaces the later samples of a group, so that a flood of rejects costs little.
	sampleEvery = time.Second
)

// rejectGroups counts rejects by their kind of reason.
type rejectGroups struct {
	groups []rejectGroup
	// others counts those of the groups that have made room for newer ones.
	others int64
	kind   []byte
}

type rejectGroup struct {
	Cause        string   `json:"cause"`
	Aggregations []string `json:"aggregations"`
	Count        int64    `json:"count"`
	LastAt       int64    `json:"last_at"`
	// Samples has the latest last.
	Samples []rejectSample `json:"samples"`

	// kind is a hash.
	kind      uint64
	sampledAt time.Time
}

type rejectSample struct {
	Reason  string `json:"reason"`
	Origin  string `json:"origin"`
	Payload string `json:"payload"`
	// IsBase64 says that the payload was not text.
	IsBase64 bool `json:"is_base64"`
}

func (r *rejectGroups) add(rejects []record.Reject, now time.Time) {
	var group *rejectGroup
	for i := range rejects {
		reject := &rejects[i]
		if i == 0 || !haveOneReason(reject, &rejects[i-1]) {
			group = r.groupOf(reject)
		}
		group.Count++
		group.LastAt = now.UnixMilli()
		if len(group.Samples) < samplesPerGroup || now.Sub(group.sampledAt) >= sampleEvery {
			group.sampledAt = now
			group.Samples = keepLast(append(group.Samples, sampleOf(reject)), samplesPerGroup)
		}
	}
}

func haveOneReason(a, b *record.Reject) bool {
	return a.Reason == b.Reason && slices.Equal(a.Aggregations, b.Aggregations)
}

// groupOf returns a reject's group, which lasts until the next call.
func (r *rejectGroups) groupOf(reject *record.Reject) *rejectGroup {
	r.kind = append(r.kind[:0], reject.Cause...)
	for _, name := range reject.Aggregations {
		r.kind = append(append(r.kind, name...), 0)
	}
	if reject.Cause != record.Late { // All late events have one remedy.
		r.kind = phrase.AppendKind(r.kind, reject.Reason)
	}
	kind := xxh3.Hash(r.kind)
	for i := range r.groups {
		if r.groups[i].kind == kind {
			return &r.groups[i]
		}
	}
	if len(r.groups) == mostGroups {
		r.dropStalest()
	}
	group := rejectGroup{Cause: reject.Cause, Aggregations: slices.Clone(reject.Aggregations), kind: kind}
	r.groups = append(r.groups, group)
	return &r.groups[len(r.groups)-1]
}

// dropStalest drops the group that was seen longest ago or, of several, the smallest.
func (r *rejectGroups) dropStalest() {
	stalest := slices.MinFunc(r.groups, func(a, b rejectGroup) int {
		return cmp.Or(cmp.Compare(a.LastAt, b.LastAt), cmp.Compare(a.Count, b.Count))
	})
	r.others += stalest.Count
	r.groups = slices.DeleteFunc(r.groups, func(group rejectGroup) bool { return group.kind == stalest.kind })
}

func sampleOf(reject *record.Reject) rejectSample {
	sample := rejectSample{
		Reason:   excerpt(reject.Reason, mostSampleBytes),
		Origin:   excerpt(reject.Origin, mostSampleBytes),
		IsBase64: !utf8.Valid(reject.Payload),
	}
	payload := string(reject.Payload)
	if sample.IsBase64 {
		payload = base64.StdEncoding.EncodeToString(reject.Payload)
	}
	sample.Payload = excerpt(payload, mostSampleBytes)
	return sample
}

type rejectsView struct {
	// Place is where all of them are kept.
	Place string `json:"place"`
	// Groups has the largest first.
	Groups []rejectGroup `json:"groups"`
	Others int64         `json:"others"`
}

func (r *rejectGroups) view(place string) rejectsView {
	groups := slices.Clone(r.groups)
	for i := range groups {
		groups[i].Samples = slices.Clone(groups[i].Samples)
	}
	slices.SortStableFunc(groups, func(a, b rejectGroup) int { return cmp.Compare(b.Count, a.Count) })
	return rejectsView{Place: place, Groups: groups, Others: r.others}
}
