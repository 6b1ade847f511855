package output

import (
	"bufio"
	"cmp"
	"container/heap"
	"encoding/binary"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// spoolBytes is how much a spool holds in memory.
const spoolBytes = 4 << 20

// spool sorts any number of rejects by origin. It keeps sorted runs in a file, and merges them at the end.
type spool struct {
	// beside is the output on whose disk the file goes. The temporary folder may be memory.
	beside string
	count  int

	held      []spooled
	heldBytes int
	file      *draft
	// runEnds says where in the file each run ends.
	runEnds []int64
}

// spooled is a reject, as a line of JSON without its newline.
type spooled struct {
	origin string
	line   []byte
	// isEarlier says that it is from the file of an earlier run.
	isEarlier bool
}

// compareOrigins goes by file and line. The items of one line are in order already.
func compareOrigins(a, b string) int {
	a, _, _ = strings.Cut(a, ", item ")
	b, _, _ = strings.Cut(b, ", item ")
	fileA, fileB := withoutNumber(a), withoutNumber(b)
	return cmp.Or(strings.Compare(fileA, fileB), len(a)-len(b), strings.Compare(a, b))
}

func withoutNumber(origin string) string {
	return strings.TrimRightFunc(origin, func(r rune) bool { return '0' <= r && r <= '9' })
}

func (s *spool) add(reject spooled) error {
	s.count++
	s.held = append(s.held, reject)
	s.heldBytes += len(reject.origin) + len(reject.line)
	if s.heldBytes < spoolBytes {
		return nil
	}
	return s.spill()
}

func (s *spool) sortHeld() {
	slices.SortStableFunc(s.held, func(a, b spooled) int { return compareOrigins(a.origin, b.origin) })
}

func (s *spool) spill() error {
	if err := s.open(); err != nil {
		return err
	}
	s.sortHeld()
	out := bufio.NewWriterSize(s.file, 64<<10)
	var encoded []byte
	for _, reject := range s.held {
		encoded = reject.appendTo(encoded[:0])
		_, _ = out.Write(encoded) // Flush reports any failure.
	}
	if err := out.Flush(); err != nil {
		return err
	}
	end, err := s.file.Seek(0, io.SeekCurrent)
	s.runEnds = append(s.runEnds, end)
	s.held = nil
	s.heldBytes = 0
	return err
}

func (s *spool) open() error {
	if s.file != nil {
		return nil
	}
	path := s.beside
	if path == Standard {
		path = filepath.Join(os.TempDir(), "mullion-rejects")
	}
	file, err := newDraft(path, true)
	if err != nil {
		return err
	}
	s.file = file
	_ = os.Remove(file.Name()) // So a run that is killed leaves nothing. On Windows that is left to close.
	return nil
}

func (s *spool) close() {
	if s.file != nil {
		s.file.discard()
	}
}

// each visits the rejects in order, and those of one line in the order that they came.
func (s *spool) each(visit func(spooled) error) error {
	if s.file != nil {
		return s.merge(visit)
	}
	s.sortHeld()
	for _, reject := range s.held {
		if err := visit(reject); err != nil {
			return err
		}
	}
	return nil
}

func (s *spool) merge(visit func(spooled) error) error {
	if len(s.held) > 0 {
		if err := s.spill(); err != nil {
			return err
		}
	}
	var runs runHeap
	var start int64
	for number, end := range s.runEnds {
		r := &sortedRun{number: number, in: bufio.NewReader(io.NewSectionReader(s.file, start, end-start))}
		if err := r.advance(); err != nil {
			return err
		}
		heap.Push(&runs, r)
		start = end
	}
	for len(runs) > 0 {
		if err := visit(runs[0].head); err != nil {
			return err
		}
		switch err := runs[0].advance(); err {
		case nil:
			heap.Fix(&runs, 0)
		case io.EOF:
			heap.Pop(&runs)
		default:
			return err
		}
	}
	return nil
}

// A stored reject is a flag and the lengths of its origin and its line, and then those two.
const spooledHeaderBytes = 9

func (r spooled) appendTo(dst []byte) []byte {
	var flag byte
	if r.isEarlier {
		flag = 1
	}
	dst = binary.LittleEndian.AppendUint32(append(dst, flag), uint32(len(r.origin)))
	dst = binary.LittleEndian.AppendUint32(dst, uint32(len(r.line)))
	return append(append(dst, r.origin...), r.line...)
}

type sortedRun struct {
	number int
	in     *bufio.Reader
	head   spooled
}

// advance returns io.EOF after the last reject.
func (r *sortedRun) advance() error {
	var header [spooledHeaderBytes]byte
	if _, err := io.ReadFull(r.in, header[:]); err != nil {
		return err
	}
	originBytes := binary.LittleEndian.Uint32(header[1:])
	text := make([]byte, originBytes+binary.LittleEndian.Uint32(header[5:]))
	_, err := io.ReadFull(r.in, text)
	r.head = spooled{origin: string(text[:originBytes]), line: text[originBytes:], isEarlier: header[0] == 1}
	return err
}

// runHeap implements heap.Interface.
type runHeap []*sortedRun

func (h *runHeap) Len() int      { return len(*h) }
func (h *runHeap) Swap(i, j int) { (*h)[i], (*h)[j] = (*h)[j], (*h)[i] }
func (h *runHeap) Push(run any)  { *h = append(*h, run.(*sortedRun)) }

func (h *runHeap) Less(i, j int) bool {
	a, b := (*h)[i], (*h)[j]
	return cmp.Or(compareOrigins(a.head.origin, b.head.origin), a.number-b.number) < 0
}

func (h *runHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
