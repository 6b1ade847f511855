package read

import (
	"slices"
	"strings"
)

// ListMark follows the path of a list, to make a name that says that it is one.
const ListMark = "[]"

// ListAbove returns the list that a path goes into without picking an item, or "".
func (s Survey) ListAbove(path string) string {
	for end, c := range path {
		if c == '.' && s.Names[path[:end]+ListMark] {
			return path[:end]
		}
	}
	return ""
}

// LikelyPayload returns the field that holds each event if the records look like Pub/Sub's messages, or "".
func (s Survey) LikelyPayload() string {
	metadata := []string{"message_id", "messageId", "publish_time", "publishTime", "attributes"}
	others := []string{"data", "ordering_key", "orderingKey", "subscription_name"}
	hasMetadata := slices.ContainsFunc(metadata, func(name string) bool { return s.Names[name] })
	switch {
	case s.Names["message.data"] && s.hasOnly("message", "subscription", "deliveryAttempt", "ackId", "ack_id"):
		return "message.data"
	case s.Names["data"] && hasMetadata && s.hasOnly(slices.Concat(metadata, others)...):
		return "data"
	}
	return ""
}

// LooksLikeRejects reports whether the records have the members of Mullion's own rejects.
func (s Survey) LooksLikeRejects() bool {
	return s.Names["cause"] && s.Names["reason"] && s.Names["origin"] && s.Names["payload"]
}

// hasOnly reports whether every path starts with one of some names.
func (s Survey) hasOnly(names ...string) bool {
	for path := range s.Names {
		first, _, _ := strings.Cut(path, ".")
		if !slices.Contains(names, strings.TrimSuffix(first, ListMark)) {
			return false
		}
	}
	return true
}
