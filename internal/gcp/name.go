package gcp

import (
	"fmt"
	"regexp"
)

// Name is a parsed Pub/Sub name.
type Name struct {
	Project, ID string
	IsTopic     bool
}

var pubsubName = regexp.MustCompile(`^projects/([\w.:-]+)/(subscriptions|topics)/([A-Za-z][\w.~+%-]*)$`)

// ParseName reads the name of a subscription or a topic.
func ParseName(text string) (Name, error) {
	m := pubsubName.FindStringSubmatch(text)
	if m == nil {
		return Name{}, fmt.Errorf("%q is not a Pub/Sub name; write projects/P/subscriptions/S or projects/P/topics/T",
			text)
	}
	return Name{Project: m[1], ID: m[3], IsTopic: m[2] == "topics"}, nil
}
