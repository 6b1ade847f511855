package engine

// Joins is what a plan knows of its lookups.
type Joins struct{}

// readLookups comes before any expression.
func (c *compiler) readLookups() {}
