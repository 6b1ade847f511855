package phrase

// Named puts an aggregation's name, if it has one, before a message.
func Named(aggregation, message string) string {
	if aggregation == "" {
		return message
	}
	return aggregation + ": " + message
}
