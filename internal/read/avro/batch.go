package avro

import (
	"bytes"
	"fmt"
	"sort"

	"github.com/mullion/mullion/internal/column"
	"github.com/mullion/mullion/internal/read"
)

// batch is some blocks of a container file. Each is unpacked only when it is used, and one at a time.
type batch struct {
	*header
	// before counts the file's earlier records.
	before  int64
	records int
	blocks  []block
	packed  []byte
	// scanner gives values to a writer. finder finds where records begin, and prints them.
	scanner, finder *decoder
	// found is the block that finder holds, starts where its records begin, unless it isDamaged.
	found     *block
	starts    []int
	isDamaged bool
}

type block struct {
	span column.Span
	// first is the number in the batch of the first of its records.
	first, records int
	// offset is its place in the file.
	offset int64
	codec  codec
}

func blockError(offset int64, cause error) error {
	return fmt.Errorf("the Avro block at byte %d cannot be read: %w", offset, cause)
}

func (b *batch) reset(h *header, before int64) {
	if b.header != h {
		b.header = h
		b.scanner = h.schema.newDecoder()
		b.finder = h.schema.newDecoder()
	}
	b.before = before
	b.records = 0
	b.blocks = b.blocks[:0]
	b.packed = b.packed[:0]
	b.found = nil
}

func (b *batch) add(next block) {
	next.first = b.records
	b.blocks = append(b.blocks, next)
	b.records += next.records
}

// Len returns the number of records that the blocks claim.
func (b *batch) Len() int { return b.records }

// Bytes returns their size in the file.
func (b *batch) Bytes() int { return len(b.packed) }

// Name returns that of the file.
func (b *batch) Name() string { return b.name }

// Origin counts records from one.
func (b *batch) Origin(record int) string {
	return fmt.Sprintf("%s:record %d", b.name, b.before+int64(record)+1)
}

// Scan implements read.Records. Damage often shows only in a later record, so it spoils every record of its block.
func (b *batch) Scan(w *read.Writer) {
	d := b.scanner
	d.prepare(w)
	for i := range b.blocks {
		block := &b.blocks[i]
		err := b.walk(d, block, func(record, start int) {
			if d.at-start > read.MaxEventBytes {
				w.Fail(record, read.ErrTooLarge)
			} else if d.fault != nil {
				w.Fail(record, d.fault)
			}
		})
		if err == nil {
			continue
		}
		err = fmt.Errorf("%w; all %d of its records are rejected, the first with its bytes",
			blockError(block.offset, err), block.records)
		for record := range block.records {
			w.Fail(block.first+record, err)
		}
	}
}

// walk unpacks a block and has d read it. It calls done after each record, with where that began.
func (b *batch) walk(d *decoder, block *block, done func(record, start int)) error {
	data, err := block.codec(b.packed[block.span.Start:block.span.End], d.data)
	if err != nil {
		return err
	}
	d.reset(data)
	for record := block.first; record < block.first+block.records; record++ {
		start := d.at
		d.event(record)
		if d.err != nil {
			return fmt.Errorf("record %d: %w", b.before+int64(record)+1, d.failure())
		}
		done(record, start)
	}
	return d.finish()
}

// Payload returns a record as JSON. If its block is damaged, the first record has the block's bytes, and the rest none.
func (b *batch) Payload(record int) []byte {
	block := &b.blocks[sort.Search(len(b.blocks), func(i int) bool { return b.blocks[i].first > record })-1]
	b.find(block)
	var payload []byte
	switch {
	case !b.isDamaged:
		p := printer{}
		p.reset(b.finder.data)
		p.at = b.starts[record-block.first]
		payload = p.asJSON(b.schema.root)
	case record == block.first:
		payload = bytes.Clone(b.packed[block.span.Start:block.span.End])
	}
	return payload
}

func (b *batch) find(block *block) {
	if b.found == block {
		return
	}
	b.found = block
	b.starts = b.starts[:0]
	b.finder.prepare(nil)
	b.isDamaged = b.walk(b.finder, block, func(_, start int) { b.starts = append(b.starts, start) }) != nil
}
