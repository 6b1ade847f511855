package job

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/mullion/mullion/internal/gcp"
)

// PlaceKind says what an input or output is.
type PlaceKind int

// The kinds of place.
const (
	// Standard is standard input or output.
	Standard PlaceKind = iota
	// File is a local path or glob.
	File
	// Bucket is a gs:// pattern.
	Bucket
	Subscription
	Topic
	// BigQuery is a view over a log table, or with ?table a table that is written directly.
	BigQuery
)

// Place is a parsed input or output.
type Place struct {
	Kind PlaceKind
	// Text is the place as it was written.
	Text string
	// Project and Name are set for Pub/Sub and BigQuery; Dataset and Direct for BigQuery.
	Project, Dataset, Name string
	Direct                 bool
}

var (
	pubsubLike    = regexp.MustCompile(`^/?projects/[^/]*/(sub|topic)`)
	bigQueryPlace = regexp.MustCompile(`^bq://([\w.:-]+)[.:](\w+)\.([\w-]+)(\?table)?$`)
)

// ParsePlace reads an input or an output.
func ParsePlace(text string) (Place, error) {
	name, notPubSub := gcp.ParseName(text)
	if notPubSub == nil {
		kind := Subscription
		if name.IsTopic {
			kind = Topic
		}
		return Place{Kind: kind, Text: text, Project: name.Project, Name: name.ID}, nil
	}
	if m := bigQueryPlace.FindStringSubmatch(text); m != nil {
		return Place{Kind: BigQuery, Text: text, Project: m[1], Dataset: m[2], Name: m[3], Direct: m[4] != ""}, nil
	}
	switch {
	case text == "-":
		return Place{Kind: Standard, Text: text}, nil
	case strings.HasPrefix(text, "gs://"):
		return Place{Kind: Bucket, Text: text}, nil
	case strings.HasPrefix(text, "bq:"):
		return Place{}, fmt.Errorf("%q is not a BigQuery name; "+
			"write bq://PROJECT.DATASET.NAME, with letters, digits and _", text)
	case pubsubLike.MatchString(text) && filepath.Ext(text) == "":
		return Place{}, notPubSub
	case text == "" || strings.Contains(text, "://"):
		return Place{}, fmt.Errorf("%q is not a place that Mullion knows; "+
			"use a path, gs://, bq://, a Pub/Sub name or -", text)
	}
	return Place{Kind: File, Text: text}, nil
}

// IsPubSub reports whether p is a subscription or a topic.
func (p Place) IsPubSub() bool { return p.Kind == Subscription || p.Kind == Topic }
