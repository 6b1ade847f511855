package expr

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

type tokenKind uint8

const (
	endToken tokenKind = iota
	// wordToken is a field, a function or a keyword. Only its place tells which.
	wordToken
	// quotedNameToken is a name in backticks, or one that begins with @.
	quotedNameToken
	numberToken
	textToken
	symbolToken
)

type token struct {
	kind tokenKind
	// written is as the expression has it, from the byte at on. value is a name or a text without its quotes.
	written, value string
	at             int
	afterSpace     bool
}

// is reports whether the token is a symbol or, in any case of letters, a word.
func (t token) is(spellings ...string) bool {
	matches := func(spelling string) bool { return strings.EqualFold(t.written, spelling) }
	return (t.kind == symbolToken || t.kind == wordToken) && slices.ContainsFunc(spellings, matches)
}

func (t token) isName() bool { return t.kind == wordToken || t.kind == quotedNameToken }

func (t token) endsValue() bool {
	return t.kind != symbolToken && !t.is("and", "or", "not", "in") || t.is(")", "]", ".", "#")
}

// symbols has the longer ones first.
var symbols = strings.Fields("== != <> <= >= && || ** ?? ?. :: .. = < > + - * / % ^ ! ? : . , ; | # ( ) [ ] { }")

// lex splits an expression into tokens, of which the last is an endToken.
func lex(text string) (tokens []token, failure *syntaxError) {
	for at := 0; ; {
		rest := strings.TrimLeft(text[at:], " \t")
		if strings.HasPrefix(rest, "//") && len(tokens) > 0 && tokens[len(tokens)-1].endsValue() {
			return nil, errorAt(len(text)-len(rest),
				"// is not an operator; write floor(x / y), or /* */ for a comment")
		}
		start, failure := skipSpace(text, at)
		if failure != nil {
			return nil, failure
		}
		if start == len(text) {
			return append(tokens, token{at: start}), nil
		}
		t, failure := nextToken(text[start:])
		if failure != nil {
			failure.at += start
			return nil, failure
		}
		t.at = start
		t.afterSpace = start > at
		tokens = append(tokens, t)
		at = start + len(t.written)
	}
}

// skipSpace also skips comments.
func skipSpace(text string, at int) (int, *syntaxError) {
	for rest := text[at:]; ; {
		rest = strings.TrimLeftFunc(rest, unicode.IsSpace)
		at = len(text) - len(rest)
		switch {
		case strings.HasPrefix(rest, "//"):
			_, rest, _ = strings.Cut(rest, "\n")
		case !strings.HasPrefix(rest, "/*"):
			return at, nil
		case strings.Contains(rest[2:], "*/"):
			_, rest, _ = strings.Cut(rest[2:], "*/")
		default:
			return 0, errorAt(at, "this comment has no end; close it with */")
		}
	}
}

// nextToken reads the token that text begins with.
func nextToken(text string) (token, *syntaxError) {
	first, _ := utf8.DecodeRuneInString(text)
	switch {
	case first == '"' || first == '\'':
		return lexText(text)
	case beginsNumber(text):
		return lexNumber(text)
	case first == '`':
		name, _, isClosed := strings.Cut(text[1:], "`")
		if !isClosed {
			return token{}, errorAt(0, "this name has no end; close it with another backtick")
		}
		return token{kind: quotedNameToken, written: text[:len(name)+2], value: name}, nil
	case first == '@':
		name := "@" + leadingWord(text[1:])
		return token{kind: quotedNameToken, written: name, value: name}, nil
	case isInWord(first):
		word := leadingWord(text)
		return token{kind: wordToken, written: word, value: word}, nil
	case first == '?' && beginsNumber(text[1:]): // ok ?.5 : 1 has no ?. in it.
		return token{kind: symbolToken, written: "?"}, nil
	}
	for _, symbol := range symbols {
		if strings.HasPrefix(text, symbol) {
			return token{kind: symbolToken, written: symbol}, nil
		}
	}
	return token{}, strayCharacter(first)
}

func isInWord(r rune) bool { return r == '_' || r == '$' || unicode.IsLetter(r) || unicode.IsDigit(r) }

func leadingWord(text string) string {
	return text[:len(text)-len(strings.TrimLeftFunc(text, isInWord))]
}
