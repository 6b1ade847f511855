package pages

import "encoding/binary"

// A branch is stored as its leaves, and the root as the last id and then its branches.
// A node is five varints: the time and hash at which it starts, its id, its size and its merged size.

func encodeNodes(page []byte, nodes []*node) []byte {
	for _, n := range nodes {
		numbers := [...]int64{n.start.Time, int64(n.start.Hash), int64(n.id), int64(n.size), int64(n.mergedSize)}
		for _, number := range numbers {
			page = binary.AppendVarint(page, number)
		}
	}
	return page
}

func decodeNodes(page []byte) (nodes []*node) {
	next := func() int64 {
		number, n := binary.Varint(page)
		page = page[n:]
		return number
	}
	for len(page) > 0 {
		n := new(node)
		n.start.Time = next()
		n.start.Hash = uint32(next())
		n.id = uint64(next())
		n.size = int(next())
		n.mergedSize = int(next())
		nodes = append(nodes, n)
	}
	return nodes
}

func encodeRoot(lastID uint64, branches []*node) []byte {
	return encodeNodes(binary.AppendUvarint(nil, lastID), branches)
}

func decodeRoot(page []byte) (lastID uint64, branches []*node) {
	lastID, n := binary.Uvarint(page)
	return lastID, decodeNodes(page[n:])
}
