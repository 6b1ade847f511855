package pages

import "slices"

const (
	// MaxPageBytes is passed only by a page that holds one position, whose records cannot be merged into less.
	MaxPageBytes = 8_000_000
	// A merged page is cut to this share of the page size, so that it takes many appends before the next merge.
	growth = 4
	// nodeBytes is about what a branch stores for a leaf.
	nodeBytes = 32
	// recordBytes is about what a page stores for a record beside its data.
	recordBytes = 8
)

// Flush writes what has changed to the store.
func (t *Tree) Flush() {
	m := &merger{merge: t.merge}
	var branches []*node
	for _, branch := range t.branches {
		if branch.changed {
			branches = append(branches, t.flushBranch(branch, m)...)
		} else {
			branches = append(branches, branch)
		}
		branch.leaves = nil
	}
	t.branches = branches
	if t.changed && t.Empty() {
		t.store.Delete(t.name)
	} else if t.changed {
		t.store.Put(t.name, encodeRoot(t.lastID, t.branches))
	}
	t.changed = false
}

// flushBranch writes a branch and its leaves, and returns the branches that take its place.
func (t *Tree) flushBranch(branch *node, m *merger) (branches []*node) {
	var leaves []*node
	for _, leaf := range branch.leaves {
		leaves = append(leaves, t.flushLeaf(leaf, m)...)
	}
	if len(leaves) == 0 {
		t.store.Delete(t.nameOf(branch))
	}
	perBranch := max(t.pageBytes/nodeBytes/growth, 2)
	if len(leaves) <= 2*perBranch {
		perBranch *= 2
	}
	for some := range slices.Chunk(leaves, perBranch) {
		next := &node{start: some[0].start, id: branch.id}
		if len(branches) > 0 {
			next = t.newNode(some[0].start)
		}
		t.store.Put(t.nameOf(next), encodeNodes(nil, some))
		branches = append(branches, next)
	}
	return branches
}

// flushLeaf writes a leaf, and returns the leaves that take its place.
func (t *Tree) flushLeaf(leaf *node, m *merger) []*node {
	switch {
	case leaf.size == 0:
		return nil
	case len(leaf.added) == 0:
	case leaf.size > t.limit(leaf):
		return t.split(leaf, m)
	default:
		t.store.Append(t.nameOf(leaf), leaf.added)
		leaf.added = nil
	}
	return []*node{leaf}
}

// limit is the size past which a leaf is merged. One that a single key fills may double first.
func (t *Tree) limit(leaf *node) int {
	limit := max(t.pageBytes, 2*leaf.mergedSize)
	if leaf.mergedSize < MaxPageBytes {
		return min(limit, MaxPageBytes)
	}
	return limit
}

// split merges a leaf's records, and writes them as new leaves with room to grow.
func (t *Tree) split(leaf *node, m *merger) (leaves []*node) {
	records, _ := m.merged(recordsOf(t.page(leaf)))
	t.empty(leaf)
	var page []byte
	for len(records) > 0 {
		n := t.fitting(records)
		page = page[:0]
		for _, r := range records[:n] {
			page = r.appendTo(page)
		}
		next := t.newNode(records[0].Position)
		next.size, next.mergedSize = len(page), len(page)
		t.store.Put(t.nameOf(next), page)
		leaves = append(leaves, next)
		records = records[n:]
	}
	return leaves
}

// fitting returns how many of the sorted records go in the next new leaf. A position is never divided.
func (t *Tree) fitting(records []Record) (n int) {
	size := 0
	for i, r := range records {
		if i > 0 && r.Position != records[i-1].Position {
			n = i
		}
		size += recordBytes + len(r.Data)
		if n > 0 && size > t.pageBytes/growth {
			return n
		}
	}
	return len(records)
}

// empty removes a leaf's records. Flush then removes the leaf.
func (t *Tree) empty(leaf *node) {
	if leaf.size > len(leaf.added) {
		t.store.Delete(t.nameOf(leaf))
	}
	leaf.size, leaf.added = 0, nil
}

// replace gives a leaf other records.
func (t *Tree) replace(at place, records []Record) {
	t.empty(at.leaf)
	for _, r := range records {
		at.leaf.added = r.appendTo(at.leaf.added)
	}
	at.leaf.size = len(at.leaf.added)
	at.branch.changed = true
	t.changed = true
}

// DropBefore removes the records of earlier times, and flushes.
func (t *Tree) DropBefore(time int64) {
	cut := Position{Time: time}
	if t.Empty() || !t.branches[0].start.before(cut) {
		return
	}
	for at := range t.places(Span{Always.First, time - 1}, AllKeys) {
		var kept []Record
		if cut.before(at.end) {
			kept = slices.Collect(t.matches(at, Span{time, Always.Last}, AllKeys))
			at.leaf.start = cut
		}
		t.replace(at, kept)
	}
	t.Flush()
}

// Clear removes every record, and flushes.
func (t *Tree) Clear() { t.DropBefore(end.Time) }

// Compact merges about size bytes of the pages of one time, from a hash on, so that what
// Merge drops leaves the store. It returns the hash to go on from, unless it is done.
func (t *Tree) Compact(time int64, from uint32, size int) (next uint32, done bool) {
	m := merger{merge: t.merge}
	for at := range t.places(At(time), Keys{Low: from, High: AllKeys.High}) {
		if size <= 0 {
			return at.leaf.start.Hash, false
		}
		size -= at.leaf.size
		kept, before := m.merged(recordsOf(t.page(at.leaf)))
		if len(kept) < before {
			t.replace(at, kept)
		}
	}
	return 0, true
}
