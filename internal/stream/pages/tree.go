package pages

import (
	"slices"
	"strconv"

	"github.com/mullion/mullion/internal/column"
)

// Tree is a B-tree of three levels: a root lists branches, a branch lists leaves, and a leaf is
// a page of records in the order of their arrival. Only the root stays in memory after a Flush.
type Tree struct {
	store     Store
	name      string
	pageBytes int
	merge     Merge

	branches []*node
	lastID   uint64
	changed  bool
}

// node is a branch or a leaf. It holds the positions from its start up to the next node's.
type node struct {
	start Position
	id    uint64

	// size is the bytes of a leaf's records, and mergedSize what that was when they were last merged.
	size, mergedSize int
	// added holds the records that the store does not have yet.
	added []byte

	// leaves is nil until a branch is loaded.
	leaves  []*node
	changed bool
}

// Open returns the tree of a name. A page that grows past pageBytes is merged, and split if it is still large.
func Open(store Store, name string, pageBytes int, merge Merge) *Tree {
	t := &Tree{store: store, name: name, pageBytes: pageBytes, merge: merge}
	t.lastID, t.branches = decodeRoot(store.Get(name))
	return t
}

// Empty reports whether the tree holds no record.
func (t *Tree) Empty() bool { return len(t.branches) == 0 }

// Add adds a record. Queries see it at once, and the store has it after Flush.
func (t *Tree) Add(r Record) {
	if t.Empty() {
		branch := t.newNode(r.Position)
		branch.leaves = []*node{t.newNode(r.Position)}
		t.branches = []*node{branch}
	}
	branch := t.branches[find(t.branches, r.Position)]
	leaves := t.leavesOf(branch)
	leaf := leaves[find(leaves, r.Position)]
	if r.before(leaf.start) {
		leaf.start = r.Position
		branch.start = r.Position
	}
	sizeBefore := len(leaf.added)
	leaf.added = r.appendTo(leaf.added)
	leaf.size += len(leaf.added) - sizeBefore
	branch.changed = true
	t.changed = true
}

// find returns the index of the node that holds a position, or of the first node if it starts later.
func find(nodes []*node, p Position) int {
	found := 0
	for size := len(nodes); size > 1; { // Positions are hashes, so a branch here would be mispredicted half the time.
		half := size / 2
		start := &nodes[found+half].start
		isLater := column.Bit(start.Time > p.Time) | column.Bit(start.Time == p.Time)&column.Bit(start.Hash > p.Hash)
		found += half * int(1-isLater)
		size -= half
	}
	return found
}

func (t *Tree) newNode(start Position) *node {
	t.lastID++
	return &node{start: start, id: t.lastID}
}

func (t *Tree) nameOf(n *node) string { return t.name + "/" + strconv.FormatUint(n.id, 10) }

func (t *Tree) leavesOf(branch *node) []*node {
	if branch.leaves == nil {
		branch.leaves = decodeNodes(t.store.Get(t.nameOf(branch)))
	}
	if len(branch.leaves) == 0 { // The store has failed.
		branch.leaves = []*node{t.newNode(branch.start)}
	}
	return branch.leaves
}

// page returns a leaf's records, encoded.
func (t *Tree) page(leaf *node) []byte {
	if leaf.size == len(leaf.added) {
		return leaf.added
	}
	stored := t.store.Get(t.nameOf(leaf))
	if len(leaf.added) == 0 {
		return stored
	}
	return slices.Concat(stored, leaf.added)
}

// place is a leaf with its branch, and the position at which the next leaf starts.
type place struct {
	branch, leaf *node
	end          Position
}

// locate returns the place of the leaf that holds a position. The tree must not be empty.
func (t *Tree) locate(p Position) place {
	b := find(t.branches, p)
	leaves := t.leavesOf(t.branches[b])
	l := find(leaves, p)
	found := place{branch: t.branches[b], leaf: leaves[l], end: end}
	if l+1 < len(leaves) {
		found.end = leaves[l+1].start
	} else if b+1 < len(t.branches) {
		found.end = t.branches[b+1].start
	}
	return found
}
