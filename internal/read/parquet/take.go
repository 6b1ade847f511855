package parquet

import (
	"bytes"
	"fmt"

	"github.com/mullion/mullion/internal/read"
	"github.com/mullion/mullion/internal/read/columnar"
)

const wordBytes = 8

var errLargeRow = fmt.Errorf("a row unpacks to more than the limit of %d MB", limitMB)

// skip passes over some rows. Where each entry is a row, it does not read the pages that have no others.
func (c *columnReader) skip(rows int64) error {
	for rows > 0 {
		if c.repetition == 0 && c.entry == c.page.entries {
			h, err := c.nextHeader()
			if err != nil {
				return err
			}
			if count := int64(countOf(h)); count <= rows {
				c.pages.skip(h)
				c.header = nil
				c.unread -= count
				rows -= count
				continue
			}
		}
		if err := c.fill(); err != nil {
			return err
		}
		n := c.rowsWithin(int(min(rows, mostPageValues)), read.MaxUnpackedBytes)
		if err := c.take(n, nil); err != nil {
			return err
		}
		rows -= int64(n)
	}
	return nil
}

// rowsWithin returns how many of some rows begin in this page, and before it has given so many bytes.
// That is at least one.
func (c *columnReader) rowsWithin(rows, size int) int {
	p := &c.page
	end, missing := c.endOfRows(rows)
	if (end-c.entry)*(wordBytes+p.longest) <= size {
		return max(rows-missing, 1)
	}
	found := 0
	value := c.value
	for entry := c.entry; entry < p.entries; entry++ {
		if c.repetition == 0 || p.repetitions[entry] == 0 {
			if found == rows || size < 0 {
				break
			}
			found++
		}
		size -= wordBytes
		if p.longest > 0 && (c.defined == 0 || p.definitions[entry] == c.defined) {
			size -= read.WordSpan(p.words[value]).Len()
			value++
		}
	}
	return max(found, 1)
}

// take gives a batch, unless that is nil, some rows that begin in this page. The last may end in a later one.
func (c *columnReader) take(rows int, b *columnar.Batch) error {
	if c.repetition == 0 {
		return c.takeEntries(c.entry+rows, b)
	}
	if c.page.repetitions[c.entry] != 0 {
		return damaged("the column begins in the middle of a list")
	}
	for {
		end, _ := c.endOfRows(rows)
		if err := c.takeEntries(end, b); err != nil {
			return err
		}
		if c.entry < c.page.entries || c.unread <= 0 {
			return nil
		}
		if err := c.fill(); err != nil {
			return err
		}
		rows = 0
	}
}

// endOfRows returns the entry that begins the row after some more, or the end of the page and how many it lacks.
func (c *columnReader) endOfRows(rows int) (end, missing int) {
	p := &c.page
	end = c.entry
	for rows > 0 && end < p.entries {
		leap := min(rows, p.entries-end) // An entry begins at most one row.
		if c.repetition == 0 {
			rows -= leap
		} else {
			rows -= bytes.Count(p.repetitions[end:end+leap], []byte{0})
		}
		end += leap
	}
	for c.repetition > 0 && end < p.entries && p.repetitions[end] != 0 {
		end++
	}
	return end, rows
}

func (c *columnReader) takeEntries(end int, b *columnar.Batch) error {
	p := &c.page
	start := c.entry
	words := p.words[c.value : c.value+p.valuesIn(c.leaf, start, end)]
	c.entry = end
	c.value += len(words)
	if b == nil {
		return nil
	}
	if c.repetition > 0 {
		c.repetitions = append(c.repetitions, p.repetitions[start:end]...)
	}
	if c.defined > 0 {
		c.definitions = append(c.definitions, p.definitions[start:end]...)
	}
	c.size += wordBytes*(end-start) + c.takeValues(words, b)
	if max(c.size, len(b.Data)-b.Shared) > read.MaxUnpackedBytes {
		return errLargeRow
	}
	return nil
}

// takeValues returns about how long their texts are. It copies none that is in the dictionary.
func (c *columnReader) takeValues(words []int64, b *columnar.Batch) (length int) {
	a := &b.Arrays[c.Number]
	first := len(a.Words)
	a.Words = append(a.Words, words...)
	if !c.holdsBytes() || len(words) == 0 {
		return 0
	}
	a.IsASCII = (first == 0 || a.IsASCII) && c.page.isFromDictionary && c.isDictionaryASCII
	if c.page.isFromDictionary {
		return textLength(words, c.page.longest)
	}
	start := int(read.WordSpan(words[0]).Start)
	end := int(read.WordSpan(words[len(words)-1]).End)
	shift(a.Words[first:], len(b.Data)-start)
	b.Data = append(b.Data, c.page.text[start:end]...)
	return end - start
}

func textLength(spans []int64, longest int) (length int) {
	const short = 64
	if longest <= short {
		return len(spans) * longest
	}
	for _, span := range spans {
		length += read.WordSpan(span).Len()
	}
	return length
}
