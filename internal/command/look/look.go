// Package look holds the style that Mullion's pages share.
package look

import (
	_ "embed"
	"html/template"
)

//go:embed look.css
var source string

// CSS sets the colours, light and dark, and the style of text, cards and tables. A page adds its own rules after it.
var CSS = template.CSS(source)
