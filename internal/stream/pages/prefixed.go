package pages

// Prefixed is the pages of a store whose names begin with a prefix, as a store of their own.
type Prefixed struct {
	Store  LongStore
	Prefix string
}

// Get returns a page.
func (p Prefixed) Get(name string) []byte { return p.Store.Get(p.Prefix + name) }

// Has reports whether a page exists.
func (p Prefixed) Has(name string) bool { return p.Store.Has(p.Prefix + name) }

// Put replaces a page.
func (p Prefixed) Put(name string, page []byte) { p.Store.Put(p.Prefix+name, page) }

// Append adds to the end of a page.
func (p Prefixed) Append(name string, more []byte) { p.Store.Append(p.Prefix+name, more) }

// Delete removes a page.
func (p Prefixed) Delete(name string) { p.Store.Delete(p.Prefix + name) }
