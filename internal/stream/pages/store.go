// Package pages keeps records in pages of bounded size, on any store of named values.
// Adding a record appends to one page, and a query reads only the pages that it needs.
package pages

// Store holds pages by name: in Beam's state, on disk, or in memory.
//
// Its methods return no error. A store that fails acts as if it were empty and remembers the
// failure, which its owner must look at before it keeps or sends anything that came of the work.
type Store interface {
	// Get returns nil for a page that does not exist. The result never changes.
	Get(name string) []byte
	Put(name string, page []byte)
	Append(name string, more []byte)
	Delete(name string)
}

// Memory is a Store in a map.
type Memory map[string][]byte

// Get returns a page.
func (m Memory) Get(name string) []byte {
	page := m[name]
	return page[:len(page):len(page)]
}

// Has reports whether a page exists.
func (m Memory) Has(name string) bool { return m[name] != nil }

// Put replaces a page.
func (m Memory) Put(name string, page []byte) { m[name] = append([]byte(nil), page...) }

// Append adds to the end of a page.
func (m Memory) Append(name string, more []byte) { m[name] = append(m[name], more...) }

// Delete removes a page.
func (m Memory) Delete(name string) { delete(m, name) }
