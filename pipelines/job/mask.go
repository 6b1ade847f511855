package job

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
)

// masks holds text that is hidden from the YAML parser, which would misread it: a variable or {name},
// whose braces would start or end a flow map, and a lone -, which would start a list. Hiding it,
// and filling it in after parsing, also keeps a variable's value from being read as YAML.
type masks []string

// A mask is an index between two private-use characters.
const maskStart, maskEnd = "\uE000", "\uE001"

var (
	variableLike = regexp.MustCompile(`\$?\$\{[^{}\n]*\}|\{name\}|` + maskStart)
	variable     = regexp.MustCompile(`^\$\{([A-Za-z_]\w*)(:-(.*))?\}$`)
	loneDash     = regexp.MustCompile(`(?m)((?:[:-][ \t]+|[\[,][ \t]*))-([ \t]*(?:[,\]}]|$)|[ \t]+#)`)
	mask         = regexp.MustCompile(maskStart + `\d+` + maskEnd)
)

func (m *masks) hide(text string) string {
	add := func(hidden string) string {
		*m = append(*m, hidden)
		return maskStart + strconv.Itoa(len(*m)-1) + maskEnd
	}
	text = variableLike.ReplaceAllStringFunc(text, add)
	return loneDash.ReplaceAllString(text, "${1}"+add("-")+"${2}")
}

// restore returns text as it was written.
func (m masks) restore(text string) string {
	return mask.ReplaceAllStringFunc(text, func(found string) string {
		if i, err := strconv.Atoi(strings.Trim(found, maskStart+maskEnd)); err == nil && i < len(m) {
			return m[i]
		}
		return found
	})
}

// expand returns text with its variables filled in, and what was wrong with them, if anything.
func (m masks) expand(text string) (expanded, problem string) {
	var unset []string
	expanded = mask.ReplaceAllStringFunc(text, func(found string) string {
		written := m.restore(found)
		if !strings.HasPrefix(written, "${") {
			return strings.TrimPrefix(written, "$")
		}
		parts := variable.FindStringSubmatch(written)
		if parts == nil {
			problem = fmt.Sprintf("%s is not a variable; write ${NAME} or ${NAME:-default}, or $%[1]s for the text itself", written)
			return ""
		}
		value, set := os.LookupEnv(parts[1])
		if value == "" && parts[2] != "" {
			return parts[3]
		}
		if !set {
			unset = append(unset, parts[1])
		}
		return value
	})
	if len(unset) > 0 {
		problem = fmt.Sprintf("the environment has no %s; export it, or give a default as in ${%s:-value}", strings.Join(unset, " and no "), unset[0])
	}
	return expanded, problem
}
