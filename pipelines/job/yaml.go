package job

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// The limits of a job file.
const (
	maxBytes = 256 << 10
	maxDepth = 64
	// maxValues counts an alias as all that it stands for.
	maxValues = 100_000
	// maxBlockKeys bounds the parser's time, which is quadratic in the keys of one map.
	maxBlockKeys = 10_000
)

const quoteIt = "put the whole value in quotes"

var tooDeep = fmt.Sprintf("values are nested more than %d deep; flatten them", maxDepth)

// readYAML turns a file into a tree. Nothing can be said about the rest of a
// file whose syntax is wrong, so such a mistake comes alone.
func readYAML(raw []byte) (*node, *Mistake) {
	if len(raw) > maxBytes {
		return nil, mistakeAt(0, "the file is larger than a job's limit of %d KiB; "+
			"if it holds events, name it as a job's input", maxBytes>>10)
	}
	raw, _, err := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), raw)
	if at := bytes.IndexAny(raw, "\x00\uFFFD"); err != nil || at >= 0 {
		line := 1 + bytes.Count(raw[:max(at, 0)], []byte("\n"))
		return nil, mistakeAt(line, "this is not UTF-8 text; save the file as UTF-8")
	}
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(raw))
	b := builder{anchors: map[string]*node{}}
	tokens := lexer.Tokenize(b.masks.hide(text) + "\n")
	if bad := checkLimits(tokens); bad != nil {
		return nil, bad
	}
	documents, err := parseTokens(tokens)
	if err != nil {
		return nil, syntaxMistake(err, text, b.masks)
	}
	root := &node{}
	for _, document := range documents {
		if _, directive := document.Body.(*ast.DirectiveNode); directive || document.Body == nil {
			continue
		}
		if root.kind != null {
			return nil, mistakeAt(lineOf(document.Body), "a second YAML document starts here; keep one job in a file")
		}
		root = b.build(document.Body, 0)
	}
	return root, b.fatal
}

func parseTokens(tokens token.Tokens) (documents []*ast.DocumentNode, err error) {
	defer func() {
		if recover() != nil { // The parser dereferences nil on some cut-off input.
			err = errors.New("it cannot be parsed")
		}
	}()
	file, err := parser.Parse(tokens, 0, parser.AllowDuplicateMapKey())
	if err != nil {
		return nil, err
	}
	return file.Docs, nil
}

// checkLimits refuses what would make the parser slow, before it runs.
func checkLimits(tokens token.Tokens) *Mistake {
	var brackets, run, keys int
	for _, t := range tokens {
		run++
		switch t.Type {
		case token.SequenceStartType, token.MappingStartType:
			brackets++
		case token.SequenceEndType, token.MappingEndType:
			brackets, run = max(brackets-1, 0), 0
		case token.MappingValueType:
			if brackets == 0 {
				keys++
			}
		case token.SequenceEntryType, token.MappingKeyType, token.TagType:
			// These nest when they follow each other, as in "- - - x".
		default:
			run = 0
		}
		switch {
		case max(brackets, run) > maxDepth:
			return &Mistake{Line: t.Position.Line, Message: tooDeep}
		case keys > maxBlockKeys:
			return mistakeAt(t.Position.Line, "the file has more than %d keys; "+
				"use fewer or smaller tests", maxBlockKeys)
		}
	}
	return nil
}

func syntaxMistake(err error, text string, m masks) *Mistake {
	lines := strings.Split(strings.TrimRight(text, "\n"), "\n")
	line, cause := 1, err.Error()
	if syntax, ok := errors.AsType[yaml.Error](err); ok && syntax.GetToken() != nil {
		line = min(max(syntax.GetToken().Position.Line, 1), len(lines))
		cause = m.restore(syntax.GetMessage())
	}
	for i, written := range lines[:min(line+1, len(lines))] {
		content := strings.TrimLeft(written, " \t")
		indent := written[:len(written)-len(content)]
		if content != "" && i+2 >= line && strings.Contains(indent, "\t") {
			return mistakeAt(i+1, "this line is indented with a tab, which YAML forbids; indent with spaces")
		}
	}
	return mistakeAt(line, "this is not valid YAML (%s); check the indentation and brackets, "+
		`and if a value starts with a sign or a quote, or holds ": " or (inside { } or [ ]) a comma, %s`,
		cause, quoteIt)
}

func lineOf(n ast.Node) int {
	if t := n.GetToken(); t != nil && t.Position != nil {
		return max(t.Position.Line, 1)
	}
	return 1
}
