// Package expr compiles a job's expressions to typed functions. The grammar is
// expr-lang's with SQL's common spellings; NULL behaves as in SQL.
package expr

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/builtin"
	"github.com/expr-lang/expr/conf"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"
)

// Node is a parsed expression.
type Node = ast.Node

const maxLength = 10_000

var (
	// spelling matches strings too, so that nothing inside one is rewritten.
	spelling = regexp.MustCompile(`(?i)"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|` + "`[^`]*`" +
		`|\bis\s+(?:not\s+)?null\b|\bin\s*\((?:"[^"]*"|'[^']*'|[^()"'])*\)|\bcount\s*\(\s*(?:\*\s*\)|distinct\s)|\.?[\pL_@$][\pL\d_]*|[<>!=]=|<>|=`)
	keywords = map[string]string{
		"and": "and", "or": "or", "not": "not", "in": "in", "true": "true", "false": "false", "null": "nil",
		"is null": "== nil", "is not null": "!= nil", "=": "==", "<>": "!=",
	}
	// plainCalls makes the parser read its own builtins, such as count and sum, as ordinary calls.
	plainCalls = func() *conf.Config {
		config := conf.CreateNew()
		for _, name := range builtin.Names {
			config.Functions[name] = &builtin.Function{Name: name}
		}
		return config
	}()
)

// Parse reads an expression.
func Parse(text string) (Node, error) {
	if strings.TrimSpace(text) == "" || len(text) > maxLength {
		return nil, fmt.Errorf("an expression must have from 1 to %d characters", maxLength)
	}
	tree, err := parser.ParseWithConfig(spelling.ReplaceAllStringFunc(text, respell), plainCalls)
	if syntax, ok := errors.AsType[*file.Error](err); ok {
		return nil, fmt.Errorf("cannot read %q: %s; put text in quotes, and a field name with spaces in `backticks`", text, syntax.Message)
	} else if err != nil {
		return nil, err
	}
	return tree.Node, nil
}

func respell(token string) string {
	lower := strings.Join(strings.Fields(strings.ToLower(token)), " ")
	switch {
	case keywords[lower] != "":
		return " " + keywords[lower] + " "
	case token[0] == '`' || token[0] == '@':
		return "$env[" + strconv.Quote(strings.Trim(token, "`")) + "]"
	case strings.HasPrefix(lower, "in") && strings.HasSuffix(token, ")"):
		return "in [" + token[strings.IndexByte(token, '(')+1:len(token)-1] + "]"
	case strings.HasPrefix(lower, "count") && strings.Contains(token, "("):
		if strings.HasSuffix(token, ")") {
			return "count()"
		}
		return "distinct("
	}
	return token
}

// Field returns the expression that reads the field at path, whatever characters the path has.
func Field(path string) Node { return &ast.IdentifierNode{Value: path} }

// Path returns the field path that node is, if it is one.
func Path(node Node) (string, bool) {
	switch n := node.(type) {
	case *ast.IdentifierNode:
		return n.Value, true
	case *ast.ChainNode:
		return Path(n.Node)
	case *ast.MemberNode:
		parent, ok := Path(n.Node)
		switch property := n.Property.(type) {
		case *ast.StringNode:
			return strings.TrimPrefix(parent+"."+property.Value, "$env."), ok
		case *ast.IntegerNode:
			return fmt.Sprintf("%s[%d]", parent, property.Value), ok
		}
	}
	return "", false
}
