package engine

// Lookback is what a plan knows of the rows that depend on earlier windows.
type Lookback struct{}

// readLookback comes after the measures and having.
func (c *compiler) readLookback() {}
