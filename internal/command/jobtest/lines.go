package jobtest

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/token"

	"github.com/mullion/mullion/pipelines/job"
)

// jobLines is a job file's lines, counted from zero.
type jobLines []string

var (
	// beforeKey matches a line's indentation, with the dash of a list's item.
	beforeKey = regexp.MustCompile(`^ *(- +)?`)
	noContent = regexp.MustCompile(`^\s*(#|$)`)
)

// lineOf returns the line of one of a test's settings or, if the file lacks it, of the one that would hold it.
func lineOf(j *job.Job, test int, path string) int {
	return settingLine(j, "tests.%d.%s", test, path) - 1
}

// depth returns the column at which a line's key starts.
func (l jobLines) depth(line int) int { return len(beforeKey.FindString(l[line])) }

func (l jobLines) startsWith(line int, key string) bool {
	written, _, _ := strings.Cut(l[line][l.depth(line):], ":")
	return strings.Trim(written, `"' `) == key
}

// bare returns a key's line without its value, but with the comments in that, and the line after the value.
func (l jobLines) bare(line int, key, value string) (text string, end int) {
	end = l.end(line, l.depth(line), true)
	return l[line][:l.depth(line)] + key + ":" + value + l.comment(line, end), end
}

// addKey gives a test rows or rejected, unless it has that key.
func (l jobLines) addKey(j *job.Job, test int, key string) jobLines {
	if l.startsWith(lineOf(j, test, key), key) {
		return l
	}
	depth := l.depth(lineOf(j, test, "events"))
	end := l.end(settingLine(j, "tests.%d", test)-1, depth-1, false)
	return slices.Insert(l, end, strings.Repeat(" ", depth)+key+":")
}

// spreadNames gives each aggregation its own line, if a test's rows or rejected has them inside { }.
func (l jobLines) spreadNames(j *job.Job, test int, key string) jobLines {
	line := lineOf(j, test, key)
	_, value, _ := strings.Cut(l[line], ":")
	if noContent.MatchString(value) {
		return l
	}
	lists := j.Tests[test].RowsOf
	if key == "rejected" {
		lists = j.Tests[test].RejectedOf
	}
	first, end := l.bare(line, key, "")
	spread := []string{first}
	for _, name := range slices.Sorted(maps.Keys(lists)) {
		var items []string
		for _, item := range lists[name] {
			items = append(items, flowMap(item))
		}
		spread = append(spread, strings.Repeat(" ", l.depth(line)+2)+name+": ["+strings.Join(items, ", ")+"]")
	}
	return slices.Replace(l, line, end, spread...)
}

func flowMap(item job.Object) string {
	members := membersOf(item)
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(members)) {
		pairs = append(pairs, name+": "+yamlValue(members[name]))
	}
	return "{" + strings.Join(pairs, ", ") + "}"
}

// addName puts an aggregation last under a test's rows or rejected, unless it is there.
func (l jobLines) addName(j *job.Job, test int, e *expectation) jobLines {
	key := lineOf(j, test, e.key)
	if lineOf(j, test, e.path()) != key {
		return l
	}
	end := l.end(key, l.depth(key), true)
	depth := l.depth(key) + 2
	if n := slices.IndexFunc(l[key+1:end], func(line string) bool { return !noContent.MatchString(line) }); n >= 0 {
		depth = l.depth(key + 1 + n)
	}
	return slices.Insert(l, end, strings.Repeat(" ", depth)+e.aggregation+":")
}

// update mends one list of a test, whose key is there.
func (l jobLines) update(j *job.Job, test int, e *expectation) jobLines {
	key := lineOf(j, test, e.path())
	name := e.path()[strings.IndexByte(e.path(), '.')+1:]
	if !l.startsWith(key, name) {
		return l
	}
	dash := strings.Repeat(" ", l.depth(key)) + "  - "
	end := l.end(key, l.depth(key), true)
	var starts []int
	for n := key + 1; n < end; n++ {
		lead := beforeKey.FindString(l[n])
		if strings.Contains(lead, "-") && (starts == nil || strings.Index(lead, "-") == strings.Index(dash, "-")) {
			starts = append(starts, n)
			dash = lead
		}
	}
	if len(e.got) == 0 && e.aggregation != "" {
		empty, _ := l.bare(key, name, " []")
		return slices.Replace(l, key, end, empty)
	}
	if len(starts) != len(e.want) || len(starts) == 0 { // The list is empty, in [ ], or an alias.
		first, _ := l.bare(key, name, "")
		items := []string{first}
		for i := range e.got {
			items = append(items, dash+e.written(i))
		}
		return slices.Replace(l, key, end, items...)
	}
	missing, extra := e.unmatched()
	for _, i := range slices.Backward(extra[min(len(missing), len(extra)):]) {
		l = slices.Insert(l, end, dash+e.written(i))
	}
	for n, i := range slices.Backward(missing) {
		var item []string
		stop := l.end(starts[i], strings.Index(dash, "-"), false)
		if n < len(extra) {
			item = []string{dash + e.written(extra[n]) + l.comment(starts[i], stop)}
		}
		l = slices.Replace(l, starts[i], stop, item...)
	}
	return l
}

// end returns the line after the value that starts on line start: what is indented beyond
// depth and, under a key, the items and the closing bracket that YAML allows level with it.
func (l jobLines) end(start, depth int, underKey bool) int {
	end := start + 1
	for n := end; n < len(l); n++ {
		if noContent.MatchString(l[n]) {
			continue
		}
		content := strings.TrimLeft(l[n], " ")
		indent := len(l[n]) - len(content)
		mayBeLevel := underKey && strings.ContainsAny(content[:1], "-]")
		if indent < depth || indent == depth && !mayBeLevel {
			break
		}
		end = n + 1
	}
	return end
}

// comment returns the comments of some lines, to go at the end of the line that replaces them.
func (l jobLines) comment(start, end int) (comments string) {
	for _, t := range lexer.Tokenize(strings.Join(l[start:end], "\n")) {
		if t.Type == token.CommentType {
			comments += " #" + t.Value
		}
	}
	return comments
}
