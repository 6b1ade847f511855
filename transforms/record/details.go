package record

import "encoding/json"

// Detail is a member of a stored reject that only some rejects have. Value is NULL in the others.
type Detail struct {
	Column
	Value Value
}

// Details returns what is stored of r besides its cause, reason, origin and payload, always in the same order.
func (r Reject) Details() [7]Detail {
	return [...]Detail{
		{Column{"aggregations", JSON}, jsonUnlessEmpty(r.Aggregations)},
		{Column{"message_id", String}, nullUnless(r.MessageID != "", StringValue(r.MessageID))},
		{Column{"item", Int}, nullUnless(r.Item != 0, IntValue(r.Item))},
		{Column{"publish_time", Timestamp}, nullUnless(r.Published != 0, TimestampValue(r.Published))},
		{Column{"attributes", JSON}, jsonUnlessEmpty(r.Attributes)},
		{Column{"header", String}, nullUnless(r.Header != "", StringValue(r.Header))},
		{Column{"decimal_mark", String}, nullUnless(r.DecimalMark != "", StringValue(r.DecimalMark))},
	}
}

func nullUnless(isKnown bool, v Value) Value {
	if !isKnown {
		return Value{}
	}
	return v
}

func jsonUnlessEmpty[T []string | map[string]string](texts T) Value {
	if len(texts) == 0 {
		return Value{}
	}
	encoded, _ := json.Marshal(texts) // Strings always marshal.
	return JSONValue(string(encoded))
}
