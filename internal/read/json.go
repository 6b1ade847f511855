package read

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"math/bits"
	"strconv"
	"strings"
)

// This scanner exists because the job's time goes here. Events of one stream
// mostly repeat the same names in the same order, so it remembers the bytes
// between values and compares them whole. A fuzz test holds it to encoding/json.

// node is a place in an event: the top, or a path below it.
type node struct {
	// token is where the value here goes, or -1.
	token int
	// children is keyed by name, or by "[n]" for an item.
	children map[string]*node
	hasItems bool
	// members is the shape that the object here last had.
	members []member
}

type member struct {
	// lead is everything from the end of the value before to the start of this one.
	lead []byte
	// words holds its first 16 bytes, and masks says how many of those it has.
	words, masks [2]uint64
	// wanted is the child that the name leads to; spare stands in for unwanted ones.
	wanted *node
	spare  node
}

// insert adds every reading of path, since a dot may be nesting or part of a name.
func (n *node) insert(path string, token int) {
	const mostReadings = 8 // Each dot doubles them.
	n.child(path).token = token
	for i := 1; i < len(path); i++ {
		if path[i] == '.' || path[i] == '[' {
			n.child(path[:i]).insert(strings.TrimPrefix(path[i:], "."), token)
			if strings.Count(path, ".")+strings.Count(path, "[") > mostReadings {
				return
			}
		}
	}
}

func (n *node) child(name string) *node {
	if n.children == nil {
		n.children = map[string]*node{}
	}
	if n.children[name] == nil {
		n.children[name] = &node{token: -1}
	}
	n.hasItems = n.hasItems || strings.HasPrefix(name, "[")
	return n.children[name]
}

// The scanning functions return the position after what they read, or one of these.
const (
	invalid = -1
	tooDeep = -2
)

// JSON reads an event that is one JSON object.
func (d *Decoder) JSON(data []byte) error {
	const sampleSize, sampleBytes = 3, 1 << 16
	d.reset()
	d.table = nil
	end := invalid
	if start := skipSpace(data, 0); start < len(data) && data[start] == '{' {
		end = d.object(data, start, d.root, 1)
	}
	switch {
	case end >= 0 && skipSpace(data, end) == len(data):
		if d.sampled < sampleSize && len(data) < sampleBytes {
			d.sampled++
			d.noteNames("", data)
		}
		return nil
	case end == tooDeep:
		return fmt.Errorf("the event is nested deeper than the limit of %d levels", MaxNesting)
	}
	if err := json.Unmarshal(data, new(json.RawMessage)); err != nil {
		return fmt.Errorf("not valid JSON: %w", err)
	}
	return errors.New("an event must be a JSON object, in { }")
}

// object reads the object whose brace is at data[i].
func (d *Decoder) object(data []byte, i int, n *node, depth int) int {
	for position := 0; ; position++ {
		var m *member
		if position < len(n.members) {
			m = &n.members[position]
		}
		if m != nil && i+len(m.lead) < len(data) && m.leads(data[i:cap(data)]) {
			i += len(m.lead)
		} else if position > 0 && i < len(data) && data[i] == '}' {
			return i + 1
		} else if m, i = n.learn(data, i, position); m == nil {
			return i
		}
		at := m.wanted
		if at == nil {
			at = &m.spare
		}
		if i = d.value(data, i, at, depth); i < 0 {
			return i
		}
	}
}

// leads reports whether data, which is longer than m's lead, starts with it.
func (m *member) leads(data []byte) bool {
	if len(data) < 16 || len(m.lead) > 16 {
		return string(data[:len(m.lead)]) == string(m.lead)
	}
	return (binary.LittleEndian.Uint64(data)^m.words[0])&m.masks[0]|(binary.LittleEndian.Uint64(data[8:])^m.words[1])&m.masks[1] == 0
}

// learn reads a member's name the slow way, and remembers it. At the object's end, or at a fault, it returns no member.
func (n *node) learn(data []byte, start, position int) (m *member, next int) {
	const mostRemembered = 512
	mark := skipSpace(data, start)
	open := skipSpace(data, mark+1)
	switch {
	case position > 0 && mark < len(data) && data[mark] == '}':
		return nil, mark + 1
	case position == 0 && open < len(data) && data[open] == '}':
		return nil, open + 1
	case open >= len(data) || data[open] != '"' || position > 0 && data[mark] != ',':
		return nil, invalid
	}
	end, plain := scanString(data, open)
	if end < 0 {
		return nil, end
	}
	colon := skipSpace(data, end)
	if colon == len(data) || data[colon] != ':' {
		return nil, invalid
	}
	name := view(data[open+1 : end-1])
	if !plain {
		name = unescape(data[open:end])
	}
	slot := min(position, mostRemembered)
	if slot == len(n.members) {
		n.members = append(n.members, member{spare: node{token: -1}})
	}
	m, next = &n.members[slot], skipSpace(data, colon+1)
	m.lead, m.wanted = append(m.lead[:0], data[start:next]...), n.children[name]
	var padded [16]byte
	length := copy(padded[:], m.lead)
	for half := range m.words {
		m.words[half], m.masks[half] = binary.LittleEndian.Uint64(padded[8*half:]), 1<<(8*max(0, length-8*half))-1
	}
	return m, next
}

func (d *Decoder) value(data []byte, start int, n *node, depth int) int {
	if start = skipSpace(data, start); start == len(data) {
		return invalid
	}
	end, kind := 0, nestedToken
	switch c := data[start]; c {
	case '"':
		var plain bool
		if end, plain = scanString(data, start); end >= 0 && n.token >= 0 {
			t := &d.tokens[n.token]
			if t.seen = true; plain {
				t.kind, t.text = asciiToken, view(data[start+1:end-1])
			} else {
				t.kind, t.text = stringToken, unescape(data[start:end])
			}
		}
		return end
	case '{', '[':
		if depth == MaxNesting {
			return tooDeep
		} else if c == '{' {
			end = d.object(data, start, n, depth+1)
		} else {
			end = d.array(data, start, n, depth+1)
		}
	case 't':
		end, kind = scanWord(data, start, "true"), boolToken
	case 'f':
		end, kind = scanWord(data, start, "false"), boolToken
	case 'n':
		end, kind = scanWord(data, start, "null"), nullToken
	default:
		end, kind = scanNumber(view(data), start), numberToken
	}
	if end >= 0 && n.token >= 0 {
		t := &d.tokens[n.token]
		t.kind, t.seen, t.text = kind, true, view(data[start:end])
	}
	return end
}

func (d *Decoder) array(data []byte, i int, n *node, depth int) int {
	if next := skipSpace(data, i+1); next < len(data) && data[next] == ']' {
		return next + 1
	}
	unwanted := n.children[""] // No path has an empty part, so the name is free.
	if unwanted == nil {
		unwanted = n.child("")
	}
	for index := 0; ; index++ {
		at := unwanted
		if n.hasItems {
			if item := n.children["["+strconv.Itoa(index)+"]"]; item != nil {
				at = item
			}
		}
		if i = d.value(data, i+1, at, depth); i < 0 {
			return i
		}
		if i = skipSpace(data, i); i < len(data) && data[i] == ']' {
			return i + 1
		} else if i == len(data) || data[i] != ',' {
			return invalid
		}
	}
}

func skipSpace(data []byte, i int) int {
	for i < len(data) && data[i] <= ' ' && (data[i] == ' ' || data[i] == '\n' || data[i] == '\r' || data[i] == '\t') {
		i++
	}
	return i
}

func scanWord(data []byte, i int, word string) int {
	if !strings.HasPrefix(view(data[i:]), word) {
		return invalid
	}
	return i + len(word)
}

// scanString reads the string whose quote is at data[i]. It is plain if it is ASCII with no escapes.
func scanString(data []byte, i int) (end int, plain bool) {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	for i, plain = i+1, true; ; i++ {
		for ; i+8 <= len(data); i += 8 {
			// The lowest bit set marks the first quote, backslash, control or non-ASCII byte.
			w := binary.LittleEndian.Uint64(data[i : i+8 : i+8])
			if special := ((w ^ ones*'"' - ones) | (w ^ ones*'\\' - ones) | (w - ones*' ') | w) & highs; special != 0 {
				shift := bits.TrailingZeros64(special) &^ 7
				if i += shift >> 3; byte(w>>(shift&63)) == '"' {
					return i + 1, plain
				}
				break
			}
		}
		switch {
		case i >= len(data) || data[i] < ' ':
			return invalid, false
		case data[i] == '"':
			return i + 1, plain
		case data[i] == '\\':
			if i, plain = scanEscape(data, i+1), false; i < 0 {
				return invalid, false
			}
		case data[i] >= 0x80:
			plain = false
		}
	}
}

// scanEscape returns the position of the last byte of the escape whose letter is at data[i].
func scanEscape(data []byte, i int) int {
	if i < len(data) && strings.IndexByte(`"\/bfnrt`, data[i]) >= 0 {
		return i
	}
	if i+4 < len(data) && data[i] == 'u' && strings.Trim(view(data[i+1:i+5]), "0123456789abcdefABCDEF") == "" {
		return i + 4
	}
	return invalid
}

// unescape returns the text of a string that scanString accepted. Bytes that are
// not UTF-8 are left for convert to refuse, where encoding/json would replace them.
func unescape(quoted []byte) string {
	text := view(quoted[1 : len(quoted)-1])
	if strings.IndexByte(text, '\\') < 0 || checkUTF8(text) != nil {
		return text
	}
	var unescaped string
	_ = json.Unmarshal(quoted, &unescaped)
	return unescaped
}

func scanNumber(text string, i int) int {
	if i < len(text) && text[i] == '-' {
		i++
	}
	if i < len(text) && text[i] == '0' {
		i++
	} else if i = scanDigits(text, i); i < 0 {
		return i
	}
	if i < len(text) && text[i] == '.' {
		if i = scanDigits(text, i+1); i < 0 {
			return i
		}
	}
	if i < len(text) && text[i]|0x20 == 'e' {
		if i++; i < len(text) && (text[i] == '+' || text[i] == '-') {
			i++
		}
		return scanDigits(text, i)
	}
	return i
}

func scanDigits(text string, start int) int {
	i := start
	for i < len(text) && text[i]-'0' <= 9 {
		i++
	}
	if i == start {
		return invalid
	}
	return i
}
