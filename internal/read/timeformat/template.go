package timeformat

import (
	"bytes"

	"github.com/mullion/mullion/internal/column"
)

// timeTemplate reads the RFC 3339 times that differ from a known one only in their seconds and fraction.
// It takes a time as four words: the minute in two, and then such as ":05.1234" and "56+01:00".
// The zero value fits none.
type timeTemplate struct {
	length uint32
	minute [2]uint64
	// start is the time at which that minute begins.
	start int64
	// The last two words fit if, once they are XORed with pattern, they and their sums with room have no checked bit.
	// So a digit has '0' in pattern, and a room that carries into its top bit if it is too great.
	pattern, room, checked [2]uint64
	// inText masks the bytes of the third word that are part of the time.
	inText uint64
	// places is the length of the fraction.
	places int
}

// follow makes the template fit the minute of a time that has been read. The first such time gives its layout too.
func (t *timeTemplate) follow(data []byte, text column.Span, millis int64) {
	if t.length == 0 {
		t.learnLayout(data[text.Start:text.End])
	}
	i := int(text.Start)
	third := column.Word(data, i+16) ^ t.pattern[0]
	fourth := column.Word(data, i+24) ^ t.pattern[1]
	if text.End-text.Start == t.length && t.fits(third, fourth) {
		t.minute = [2]uint64{column.Word(data, i), column.Word(data, i+8)}
		t.start = millis - t.millisInMinute(third)
	}
}

func (t *timeTemplate) learnLayout(text []byte) {
	const seconds, fraction, longest = minuteLength + 1, minuteLength + 4, 32
	if len(text) < seconds+2 || len(text) > longest || text[seconds-1] != ':' || text[seconds] > '5' {
		return
	}
	var pattern, room, checked [longest]byte
	copy(pattern[:], text)
	for i := range text {
		checked[i] = 0xff
	}
	allowDigit := func(i int, greatest byte) {
		pattern[i] = '0'
		room[i] = 0x7f - greatest
		checked[i] = 0x80
	}
	allowDigit(seconds, 5)
	allowDigit(seconds+1, 9)
	hasFraction := len(text) > fraction && text[fraction-1] == '.'
	for i := fraction; hasFraction && i < len(text) && text[i]-'0' <= 9; i++ {
		allowDigit(i, 9)
	}
	if len(text) > fraction && (text[fraction-1] == '.' || text[fraction-1] == ',') {
		t.places = len(text) - fraction - len(bytes.TrimLeft(text[fraction:], "0123456789"))
	}
	t.length = uint32(len(text))
	t.inText = column.Masks[len(text)-minuteLength][0]
	for half := range 2 {
		t.pattern[half] = column.Word(pattern[:], minuteLength+8*half)
		t.room[half] = column.Word(room[:], minuteLength+8*half)
		t.checked[half] = column.Word(checked[:], minuteLength+8*half)
	}
}

func (t *timeTemplate) fits(third, fourth uint64) bool {
	return (third|(third+t.room[0]))&t.checked[0]|(fourth|(fourth+t.room[1]))&t.checked[1] == 0
}

// millisInMinute takes a third word that fits, in which all but the digits are zero as far as the text goes.
func (t *timeTemplate) millisInMinute(third uint64) int64 {
	third &= t.inText
	return int64(third>>8&0xff*10_000 + third>>16&0xff*1000 + third>>32&0xff*100 + third>>40&0xff*10 + third>>48&0xff)
}

// readNanos adds to some times that readRun has read what they have past the millisecond.
func (t *timeTemplate) readNanos(nanos []int32, texts []column.Span, data []byte) {
	const fraction = minuteLength + len(":05.")
	for i, text := range texts[:len(nanos)] {
		nanos[i] = nanosOf(data, int(text.Start)+fraction, t.places)
	}
}

// readRun reads the times from a place on, up to the first that does not fit. It returns that place.
func (t *timeTemplate) readRun(times []int64, texts []column.Span, data []byte, place int) int {
	texts = texts[:len(times)]
	for ; t.length != 0 && uint(place) < uint(len(times)); place++ {
		text := texts[place]
		i := int(text.Start)
		if text.End-text.Start != t.length {
			break
		}
		if column.Word(data, i+8) != t.minute[1] || column.Word(data, i) != t.minute[0] {
			break
		}
		third := column.Word(data, i+16) ^ t.pattern[0]
		if !t.fits(third, column.Word(data, i+24)^t.pattern[1]) {
			break
		}
		times[place] = t.start + t.millisInMinute(third)
	}
	return place
}
