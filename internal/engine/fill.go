package engine

import (
	"cmp"
	"fmt"
	"slices"
)

func (c *compiler) readFill() {
	if c.Spec.FillLimit < 0 || c.Spec.FillLimit > 0 && c.Spec.Fill == "" {
		c.found.Add("fill_limit", "it must be 1 or more, and goes with fill")
	}
	if c.Spec.Fill == "" {
		return
	}
	c.choose("fill", c.Spec.Fill, "zero", "previous")
	c.FillLimit = int64(cmp.Or(c.Spec.FillLimit, 10_000))
	if c.Schema.Sessions || c.IsGlobal() {
		c.found.Add("fill", "%s windows are never empty; use a fixed, sliding or cumulative window", c.Layout.Type)
	}
}

// FillsAfter reports whether the plan takes over from another whose keys it can go on filling.
func (p *Plan) FillsAfter(earlier *Plan) bool {
	from, until := p.Tenure().From, earlier.Tenure().Until
	follows := from != nil && until != nil && *from == *until
	return follows && p.Fills() && earlier.Fills() && p.HasSameGrid(earlier) && p.HasSameKeys(earlier)
}

// LastOwnWindow returns the number of the last window that the plan may write. It is not for sessions.
func (p *Plan) LastOwnWindow() int64 {
	if until := p.Tenure().Until; until != nil {
		return p.WindowAfter(until.End) - 1
	}
	return p.WindowAfter(Never)
}

// ResultsIn returns, for each of the plan's terms, the place of the other's term that is the result of the same call.
// It is NoPlace for one that has none, or that is an expression.
func (p *Plan) ResultsIn(other *Plan) (places []int) {
	for _, term := range p.Terms {
		isSame := func(theirs Term) bool {
			areResults := term.Expr == nil && theirs.Expr == nil
			return areResults && term.Param == theirs.Param && p.callText(term.Call) == other.callText(theirs.Call)
		}
		places = append(places, slices.IndexFunc(other.Terms, isSame))
	}
	return places
}

func (p *Plan) callText(number int) string {
	call := p.Calls[number]
	return fmt.Sprint(call.text, p.Arguments[call.Arguments].variant, call.Result)
}
