package engine

import (
	"fmt"
	"slices"

	"github.com/mullion/mullion/internal/mistake"
)

// Ranking is what a plan knows of top.
type Ranking struct {
	// TopBy is the place in a row's values of the measure that top ranks by.
	TopBy int
}

func (c *compiler) readTop() {
	top := c.Spec.Top
	if top.N == 0 && top.By == "" && len(top.Per) == 0 && top.Rank == "" {
		return
	}
	if top.N < 1 {
		c.found.Add("top.n", "it must be 1 or more")
	}
	var names []string
	for _, measure := range c.Schema.Measures {
		names = append(names, measure.Name)
	}
	c.TopBy = len(c.Keys) + slices.Index(names, top.By)
	if !slices.Contains(names, top.By) {
		c.found.Add("top.by", "%q is not a measure; %s", top.By, mistake.Suggest(top.By, names))
	}
	if c.Schema.Sessions {
		c.found.Add("top", "each key has its own sessions, so there is no window to rank groups in; "+
			"use a fixed or sliding window")
	}
}

// topText is the part of the fingerprint that describes top.
func (p *Plan) topText() string { return fmt.Sprintf("{%d %s}", p.Spec.Top.N, p.Spec.Top.By) }
