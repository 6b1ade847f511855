package fold

func floorTo(t, step int64) int64 { return t - (t%step+step)%step }

// lead is the length of a session of one event.
func (p *Plan) lead() int64 {
	if limit := p.Layout.MaxLength; limit != 0 {
		return min(limit, p.Layout.Gap)
	}
	return p.Layout.Gap
}

// closes returns the end of the first window that ends after t.
func (p *Plan) closes(t int64) int64 {
	grid := p.Layout.Grid
	if grid == nil {
		return t + p.lead()
	}
	first, _ := grid.Windows(grid.Slice(t))
	_, end := grid.Bounds(first)
	return end
}

// LastEnd returns a time by which every window that holds the instant t has ended, if no event is later.
func (p *Plan) LastEnd(t int64) int64 {
	grid := p.Layout.Grid
	if grid == nil {
		return t + p.Layout.Gap
	}
	_, last := grid.Windows(grid.Slice(t))
	_, end := grid.Bounds(last)
	return end
}
