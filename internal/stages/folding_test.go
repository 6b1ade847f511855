package stages

import (
	"fmt"
	"slices"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/apache/beam/sdks/v2/go/pkg/beam"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/graph/window"
	"github.com/apache/beam/sdks/v2/go/pkg/beam/core/metrics"

	"github.com/mullion/mullion/internal/engine"
	"github.com/mullion/mullion/internal/engine/finish"
	"github.com/mullion/mullion/internal/engine/fold"
	"github.com/mullion/mullion/transforms/record"
	"github.com/mullion/mullion/transforms/spec"
	"github.com/mullion/mullion/transforms/windows"
)

// shuffled is what a fold sends on.
type shuffled struct {
	keys   []string
	blocks [][]byte
}

func (s *shuffled) addBlock(_ beam.EventTime, key string, block []byte) {
	s.keys = append(s.keys, key)
	s.blocks = append(s.blocks, block)
}

func newFolding(t *testing.T, change func(*spec.Aggregation)) *folding {
	f := &folding{Configs: configs{dataflowConfig(t, func(a *spec.Aggregation) {
		a.Time = spec.Time{}
		a.GroupBy = []spec.Column{{Name: "k", Expr: "_attributes.k"}}
		change(a)
	})}}
	if err := f.setup(); err != nil {
		t.Fatal(err)
	}
	return f
}

// foldBundle folds a message for each key.
func foldBundle(t *testing.T, f *folding, keys ...string) (got shuffled) {
	out := &outputs{
		block:  got.addBlock,
		part:   func(_ beam.EventTime, key string, _ fold.Part) { got.keys = append(got.keys, key) },
		single: func(_ beam.EventTime, key string, _ fold.Single) { got.keys = append(got.keys, key) },
		batch:  func(_ beam.EventTime, batch record.Batch) { t.Errorf("rejected %+v", batch.Rejects) },
	}
	for _, key := range keys {
		message := record.Message{Data: []byte("{}"), Attributes: map[string]string{"k": key}}
		f.add(1000, message)
		if f.isFull() {
			f.makeRoom(*out)
		}
	}
	if err := f.finishBundle(t.Context(), *out); err != nil {
		t.Fatal(err)
	}
	return got
}

func numberedKeys(n int) (keys []string) {
	for i := range n {
		keys = append(keys, fmt.Sprint("key ", i))
	}
	return keys
}

// partByKey gives some blocks to the step after the shards' grouping.
func partByKey(t *testing.T, c config, blocks [][]byte) (got shuffled) {
	next := func(block *[]byte) bool {
		if len(blocks) == 0 {
			return false
		}
		*block, blocks = blocks[0], blocks[1:]
		return true
	}
	if err := (&sliceFn{Config: c}).ProcessElement(window.IntervalWindow{}, "", next, got.addBlock); err != nil {
		t.Fatal(err)
	}
	return got
}

func TestShuffledKeysAreUTF8(t *testing.T) {
	for name, change := range map[string]func(*spec.Aggregation){
		"fixed":    func(*spec.Aggregation) {},
		"sessions": func(a *spec.Aggregation) { a.Window = windows.Sessions(time.Minute) },
		"paged":    func(a *spec.Aggregation) { a.Having = "n > 1" },
		"dedupe":   func(a *spec.Aggregation) { a.Dedupe.Field = "_attributes.k" },
	} {
		f := newFolding(t, change)
		got := foldBundle(t, f, append(numberedKeys(100), "é", "\x00")...)
		f.out.single = func(_ beam.EventTime, key string, _ fold.Single) { got.keys = append(got.keys, key) }
		f.emitters[0].divert(fold.Single{ID: "\xff\xfe"}, 0)
		keys := slices.Concat(got.keys, partByKey(t, f.Configs[0], got.blocks).keys)
		if len(keys) < streamShards/2 {
			t.Errorf("%s: the keys are only %q", name, keys)
		}
		for _, key := range keys {
			if !utf8.ValidString(key) {
				t.Errorf("%s: the key %q is not UTF-8", name, key)
			}
		}
	}
}

func TestSliceEntersBeamWindowsOnceForEachKey(t *testing.T) {
	const keys, bundles = 2000, 3
	f := newFolding(t, func(a *spec.Aggregation) { a.Window = windows.Sliding(time.Hour, time.Minute) })
	var blocks [][]byte
	for range bundles {
		blocks = append(blocks, foldBundle(t, f, numberedKeys(keys)...).blocks...)
	}
	if len(blocks) != bundles*streamShards {
		t.Errorf("%d bundles gave %d blocks", bundles, len(blocks))
	}
	got := partByKey(t, f.Configs[0], blocks)
	events := map[string]int64{}
	for i, block := range got.blocks {
		for entry := range engine.Entries(block) {
			events[got.keys[i]] += entry.Events
		}
	}
	inFirst := events[got.keys[0]]
	if len(got.blocks) != keys || len(events) != keys || inFirst != bundles {
		t.Errorf("got %d blocks under %d keys, and %d events in the first", len(got.blocks), len(events), inFirst)
	}
	straggler := partByKey(t, f.Configs[0], foldBundle(t, f, "key 0").blocks)
	if len(straggler.keys) != 1 || events[straggler.keys[0]] == 0 {
		t.Errorf("a straggler went to %q, want only where its key's slice went", straggler.keys)
	}
}

func TestNoBlockGrowsWithTheKeys(t *testing.T) {
	const keys = 400_000 // They take more than bytesPerMerge.
	f := newFolding(t, func(*spec.Aggregation) {})
	f.scanner.Folders[0].Routing.Shards = 1
	blocks := foldBundle(t, f, numberedKeys(keys)...).blocks
	size := 0
	for _, block := range blocks {
		size += len(block)
		if len(block) > 128<<10 {
			t.Fatalf("a block has %d bytes", len(block))
		}
	}
	twice := slices.Concat(blocks, blocks)
	events := int64(0)
	for _, block := range partByKey(t, f.Configs[0], twice).blocks {
		for entry := range engine.Entries(block) {
			events += entry.Events
		}
	}
	if 2*size <= bytesPerMerge || events != 2*keys {
		t.Errorf("%d bytes held %d events, want %d", 2*size, events, 2*keys)
	}
}

func TestTotalDoesNotGrowWithOverlap(t *testing.T) {
	const minutes = 60
	f := newFolding(t, func(a *spec.Aggregation) { a.Window = windows.Sliding(minutes*time.Minute, time.Minute) })
	plan := f.Configs[0].plan
	var blocks [][]byte
	for entry := range engine.Entries(foldBundle(t, f, "a").blocks[0]) {
		for slice := range int64(minutes) {
			entry.First, entry.Last = slice, slice
			blocks = append(blocks, entry.Append(engine.NewBlock()))
		}
		entry.Last++ // It came when this window, the first of its slice, had expired.
		blocks = append(blocks, entry.Append(engine.NewBlock()))
	}
	total, err := finish.NewFinisher(plan).Total(blocks, minutes*60_000)
	end, events := (&waitFn{Config: f.Configs[0]}).endAndEvents(total)
	if err != nil || len(total) >= 2*len(blocks[0]) || end != minutes*60_000 || events != minutes {
		t.Errorf("the total has %d bytes and %d events, and ends at %d: %v", len(total), events, end, err)
	}
}

func TestBusyFoldHoldsFewCountsBack(t *testing.T) {
	h := newPendingCounts(configs{dataflowConfig(t, func(*spec.Aggregation) {})})
	var given, reported, reports int64
	bundle := func(now time.Duration, tally record.Tally) (behind int64) {
		ctx := metrics.SetPTransformID(metrics.SetBundleID(t.Context(), "bundle"), "fold")
		h.tallies[0].Add(tally)
		h.endBundle(ctx, now)
		sum := metrics.Extractor{SumInt64: func(_ metrics.Labels, n int64) {
			reported += n
			reports++
		}}
		if err := sum.ExtractFrom(metrics.GetStore(ctx)); err != nil {
			t.Fatal(err)
		}
		given += tally.Read()
		return given - reported
	}
	one := record.Tally{Counted: 1}
	for i := range 1000 {
		if behind := bundle(0, one); behind > mostHeld || i < busyBundles && behind > 0 {
			t.Fatalf("after %d bundles the counter is %d behind", i+1, behind)
		}
	}
	if reports > 2*busyBundles {
		t.Errorf("1000 bundles made %d reports", reports)
	}
	if bundle(0, record.Tally{Late: 1}) != 0 {
		t.Error("a late event's count was held back")
	}
	if bundle(0, one) != 1 || bundle(time.Second, one) != 0 {
		t.Error("the counter did not catch up once the bundles slowed")
	}
}
