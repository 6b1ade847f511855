package job

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/token"
)

type nodeKind int

const (
	null nodeKind = iota
	scalar
	list
	mapping
)

func (k nodeKind) String() string { return [...]string{"nothing", "one value", "a list", "a map"}[k] }

// node is a YAML value with its aliases, merges and variables resolved.
// A scalar stays text until the setting that takes it gives it a type.
type node struct {
	kind    nodeKind
	line    int
	text    string
	quoted  bool
	items   []*node
	entries []entry
	// variables are those of its text that came from the environment.
	variables []filling
	// problem is reported only if the value is used, when its path is known.
	problem string
	// weight and height are the size and depth of the value with its aliases written out.
	weight, height int
}

type entry struct {
	key   string
	line  int
	value *node
}

func (n *node) has(key string) bool { return n.get(key) != nil }

// get returns the value of a key, or nil.
func (n *node) get(key string) *node {
	i := slices.IndexFunc(n.entries, func(e entry) bool { return e.key == key })
	if i < 0 {
		return nil
	}
	return n.entries[i].value
}

// set gives a key a value that has no line.
func (n *node) set(key string, value *node) {
	n.entries = slices.DeleteFunc(n.entries, func(e entry) bool { return e.key == key })
	n.entries = append(n.entries, entry{key: key, value: value})
}

// without returns a copy that lacks some entries. An alias may share those of n.
func (n *node) without(isDropped func(entry) bool) *node {
	copied := *n
	copied.entries = slices.DeleteFunc(slices.Clone(n.entries), isDropped)
	return &copied
}

// isEmpty is true of null, "", [] and {}.
func (n *node) isEmpty() bool {
	return n.problem == "" && n.text == "" && len(n.items) == 0 && len(n.entries) == 0
}

// builder turns the parser's syntax tree into nodes.
type builder struct {
	masks   masks
	anchors map[string]*node
	fatal   *Mistake
}

func (b *builder) build(syntax ast.Node, depth int) *node {
	if syntax == nil || b.fatal != nil {
		return &node{line: 1}
	}
	n := &node{line: lineOf(syntax)}
	if depth > maxDepth {
		b.fatal = &Mistake{Line: n.line, Message: tooDeep}
		return n
	}
	switch s := syntax.(type) {
	case *ast.NullNode:
	case *ast.AnchorNode:
		n = b.build(s.Value, depth+1)
		b.anchors[s.Name.GetToken().Value] = n
	case *ast.AliasNode:
		name := s.Value.GetToken().Value
		if target := b.anchors[name]; target != nil {
			alias := *target
			alias.line = n.line
			return &alias
		}
		n.kind = scalar
		n.problem = fmt.Sprintf("YAML reads *%s as an alias, and no such anchor comes before it; "+
			"if it is text, %s", b.masks.restore(name), quoteIt)
	case *ast.TagNode:
		if s.Start.Value == "!!str" {
			tagged := *b.build(s.Value, depth+1)
			tagged.quoted = true
			return &tagged
		}
		n.kind = scalar
		n.problem = fmt.Sprintf("YAML reads %s as a tag; %s", b.masks.restore(s.Start.Value), quoteIt)
	case *ast.SequenceNode:
		b.list(n, s, depth)
	case *ast.MappingNode:
		b.mapping(n, s, depth)
	case *ast.LiteralNode:
		n.kind, n.quoted = scalar, true
		b.masks.fill(n, s.Value.Value)
	default:
		t := s.GetToken()
		n.kind = scalar
		b.masks.fill(n, t.Value)
		n.quoted = t.Type == token.SingleQuoteType || t.Type == token.DoubleQuoteType || n.text != t.Value
	}
	return n
}

// child builds a value inside parent, and holds parent to the limits.
func (b *builder) child(parent *node, syntax ast.Node, depth int) *node {
	const bytesPerValue = 64
	n := b.build(syntax, depth+1)
	parent.weight += 1 + n.weight + len(n.text)/bytesPerValue
	parent.height = max(parent.height, n.height+1)
	switch {
	case b.fatal != nil:
	case parent.height > maxDepth:
		b.fatal = &Mistake{Line: n.line, Message: tooDeep}
	case parent.weight > maxValues:
		b.fatal = mistakeAt(n.line, "with its aliases written out the file has more than %d values; "+
			"use fewer", maxValues)
	}
	return n
}

func (b *builder) list(n *node, s *ast.SequenceNode, depth int) {
	n.kind = list
	for i := 0; i < len(s.Values); i++ {
		item := b.child(n, s.Values[i], depth)
		if s.IsFlowStyle {
			rest := s.Values[i+1:]
			i += rejoin(item, len(rest), func(k int) string { return b.masks.restore(rest[k].String()) })
		}
		n.items = append(n.items, item)
	}
}

func (b *builder) mapping(n *node, s *ast.MappingNode, depth int) {
	n.kind = mapping
	var merged []entry
	written := map[string]int{}
	for i := 0; i < len(s.Values); i++ {
		pair := s.Values[i]
		e := entry{b.masks.restore(pair.Key.GetToken().Value), lineOf(pair.Key), b.child(n, pair.Value, depth)}
		n.weight += len(e.key) / 64
		if s.IsFlowStyle {
			rest := s.Values[i+1:]
			i += rejoin(e.value, len(rest), func(k int) string { return b.masks.restore(rest[k].Key.String()) })
		} else if i == 0 {
			n.line = e.line
		}
		if pair.Key.IsMergeKey() {
			if sources, ok := mergedEntries(e.value); ok {
				merged = append(merged, sources...)
				continue
			}
			e.value = unusable(e.line, cmp.Or(e.value.problem, "only maps can be merged; write <<: *ANCHOR"))
		}
		if first, repeated := written[e.key]; repeated {
			e.value = unusable(e.line, fmt.Sprintf("it is already set on line %d; remove one of the two", first))
		} else {
			written[e.key] = e.line
		}
		n.entries = append(n.entries, e)
	}
	var inherited []entry
	for _, e := range merged {
		if _, overridden := written[e.key]; !overridden {
			written[e.key] = e.line
			inherited = append(inherited, e)
		}
	}
	n.entries = append(inherited, n.entries...)
}

func unusable(line int, problem string) *node {
	return &node{kind: scalar, line: line, problem: problem}
}

func mergedEntries(source *node) (entries []entry, ok bool) {
	for _, item := range source.items {
		if item.kind != mapping {
			return nil, false
		}
		entries = append(entries, item.entries...)
	}
	return append(entries, source.entries...), source.kind == mapping || source.kind == list
}

// rejoin notices an unquoted call that YAML has cut at a comma, as in {m: round(x, 2)}.
// It marks the first piece, and returns how many of the pieces that follow belong to it.
func rejoin(first *node, following int, piece func(int) string) int {
	const mostPieces = 50
	open := func(text string) bool { return strings.Count(text, "(") > strings.Count(text, ")") }
	whole := first.text
	if first.quoted || !open(whole) {
		return 0
	}
	for k := range min(following, mostPieces) {
		whole += ", " + piece(k)
		if !open(whole) {
			first.problem = fmt.Sprintf("inside { } or [ ] a comma ends the value; write it in quotes, as %q", whole)
			return k + 1
		}
	}
	return 0
}
