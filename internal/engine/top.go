package engine

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mullion/mullion/internal/mistake"
	"github.com/mullion/mullion/transforms/record"
)

// Ranking is what a plan knows of top.
type Ranking struct {
	// TopBy is the place in a row's values of the measure that top ranks by, and TopPer those of the keys in top.per.
	TopBy  int
	TopPer []int
	// TopRank is the place of the rank, which is the last, if the job has top.rank.
	TopRank int
}

// HasRank reports whether rows have a column for their rank.
func (p *Plan) HasRank() bool { return p.Spec.Top.Rank != "" }

// AppendPer appends a row's values of top.per. Rows compete if they have these and their window in common.
func (r *Ranking) AppendPer(dst []byte, row *record.Row) []byte {
	for _, place := range r.TopPer {
		dst = row.Values[place].Encode(dst)
	}
	return dst
}

func (c *compiler) readTop() {
	top := c.Spec.Top
	if top.N == 0 && top.By == "" && len(top.Per) == 0 && top.Rank == "" {
		return
	}
	if top.N < 1 {
		c.found.Add("top.n", "it must be 1 or more")
	}
	c.readTopBy()
	c.readTopPer()
	if c.HasRank() {
		c.readTopRank()
	}
	if c.Schema.Sessions {
		c.found.Add("top", "each key has its own sessions, so there is no window to rank groups in; "+
			"use a fixed or sliding window")
	}
}

func (c *compiler) readTopBy() {
	by := c.Spec.Top.By
	measures := record.Names(c.Schema.Measures)
	c.TopBy = len(c.Keys) + slices.Index(measures, by)
	switch {
	case slices.Contains(measures, by):
	case by != "" && by == c.Spec.Top.Rank:
		c.found.Add("top.by", "%q is the rank itself; name the measure whose largest values win", by)
	default:
		c.found.Add("top.by", "%q is not a measure; %s", by, mistake.Suggest(by, measures))
	}
}

func (c *compiler) readTopPer() {
	keys := record.Names(c.Schema.Keys)
	for _, name := range c.Spec.Top.Per {
		place := slices.Index(keys, name)
		switch {
		case len(keys) == 0:
			c.found.Add("top.per", "%q is not a key; add it to group_by, beside the key to rank", name)
		case slices.Contains(record.Names(c.Schema.Measures), name):
			c.found.Add("top.per", "%q is a measure; name columns of group_by here", name)
		case place < 0:
			c.found.Add("top.per", "%q is not a column of group_by; %s", name, mistake.Suggest(name, keys))
		case slices.Contains(c.TopPer, place):
			c.found.Add("top.per", "%q is named twice; remove one", name)
		default:
			c.TopPer = append(c.TopPer, place)
		}
	}
	if len(keys) > 0 && len(c.TopPer) == len(keys) {
		c.found.Add("top.per", "it names every key, so each row would compete only with itself; "+
			"leave out the key to rank, or add that to group_by")
	}
}

// readTopRank adds the rank as a last measure, which is NULL until a ranking fills it in.
func (c *compiler) readTopRank() {
	name := c.Spec.Top.Rank
	isTaken := func(other record.Column) bool { return strings.EqualFold(other.Name, name) }
	switch {
	case !columnName.MatchString(name):
		c.found.Add("top.rank", "%q cannot name a column; "+
			"use a letter and then letters, digits or _, as in position", name)
	case slices.ContainsFunc(slices.Concat(c.Schema.Columns(), record.WindowColumns()), isTaken):
		c.found.Add("top.rank", "there is already a column named %q; "+
			"top adds this one itself, so give it a new name", name)
	default:
		c.checkName("top.rank", name)
	}
	c.TopRank = len(c.Keys) + len(c.Measures)
	c.Measures = append(c.Measures, len(c.Keys)+len(c.Terms))
	c.addTerm(Term{Expr: c.expression("top.rank", "null", c.rowScope(), record.Any)}, record.Null)
	c.Schema.Measures = append(c.Schema.Measures, record.Column{Name: name, Kind: record.Int})
}

// topText is the part of the fingerprint that describes top. The rank is among the measures.
func (p *Plan) topText() string {
	text := fmt.Sprintf("{%d %s}", p.Spec.Top.N, p.Spec.Top.By)
	for _, name := range p.Spec.Top.Per {
		text += " per " + name
	}
	return text
}
