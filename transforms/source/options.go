package source

import (
	"cmp"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"strings"
	"time"

	"github.com/mullion/mullion/internal/gcp"
	"github.com/mullion/mullion/internal/stream/subscription"
)

// Option changes how [PubSub] reads. Those that concern only the local runners are ignored on Dataflow.
type Option struct{ apply func(*settings) }

type settings struct {
	// input is a subscription or a topic.
	input           string
	timeAttribute   string
	subscriber, dir string
	untilIdle, keep time.Duration
}

// TimeAttribute stamps each message with the time in an attribute, as RFC 3339 or epoch milliseconds,
// and lets the watermark follow those times. The default is publish time.
//
// On a local runner, a message whose attribute is missing or unreadable gets its publish time,
// with a warning, and is counted in the metric mullion/untimed.
func TimeAttribute(name string) Option { return Option{func(s *settings) { s.timeAttribute = name }} }

// Subscriber names the reader of a topic, whose subscription is then mullion-NAME-TOPIC. Pipelines with
// one name share out the messages. The default is the last element of the main package's path.
func Subscriber(name string) Option { return Option{func(s *settings) { s.subscriber = name }} }

// StateDir is the folder, for this source alone, in which a local runner keeps the messages that it has acked.
// The default is .mullion/pubsub/PROJECT/SUBSCRIPTION under the working directory.
func StateDir(dir string) Option { return Option{func(s *settings) { s.dir = dir }} }

// UntilIdle ends the input of a local runner after so long with no message. By default
// Prism reads for ever, and the direct runner until it has what was published before it began.
func UntilIdle(d time.Duration) Option { return Option{func(s *settings) { s.untilIdle = d }} }

// Keep is the least time for which a local runner keeps a message; the default is an hour. If it is given, it also
// limits how far back a restart restores sessions, fill and the global window. Without it they are restored whole.
// Fixed and sliding windows keep their messages for as long as they need them, whatever this says.
func Keep(d time.Duration) Option { return Option{func(s *settings) { s.keep = d }} }

func newSettings(input string, options []Option) (settings, error) {
	s := settings{input: input}
	for _, option := range options {
		if option.apply != nil {
			option.apply(&s)
		}
	}
	s.subscriber = cmp.Or(s.subscriber, programName())
	if s.untilIdle < 0 || s.keep < 0 {
		return s, fmt.Errorf("%w: UntilIdle is %v and Keep is %v, and neither may be negative",
			ErrOption, s.untilIdle, s.keep)
	}
	_, err := parseName(input)
	return s, err
}

// programName outlasts the renaming of a binary, where Go has recorded its package.
func programName() string {
	info, found := debug.ReadBuildInfo()
	if found && info.Path != "" && info.Path != "command-line-arguments" {
		return path.Base(info.Path)
	}
	return strings.TrimSuffix(filepath.Base(os.Args[0]), ".exe")
}

// subscription returns the name of the one that is read.
func (s settings) subscription() string {
	name, _ := gcp.ParseName(s.input) // It has been checked.
	if name.IsTopic {
		return subscription.For(name, s.subscriber)
	}
	return s.input
}

var notInFolderName = regexp.MustCompile(`[^\w.~+%-]`)

// stateDir gives each emulator its own default, so that a test's messages never reach a real table.
func (s settings) stateDir() (string, error) {
	if s.dir != "" {
		return filepath.Abs(s.dir)
	}
	service := "pubsub"
	if host := os.Getenv(gcp.PubSubHost); host != "" {
		service += "-" + host
	}
	name, err := gcp.ParseName(s.subscription())
	if err != nil {
		return "", err
	}
	folders := []string{".mullion"}
	for _, part := range []string{service, name.Project, name.ID} {
		folders = append(folders, notInFolderName.ReplaceAllString(part, "_"))
	}
	return filepath.Abs(filepath.Join(folders...))
}
