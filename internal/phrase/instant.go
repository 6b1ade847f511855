package phrase

import "time"

// Instant writes milliseconds since the epoch as RFC 3339 in UTC.
func Instant(millis int64) string { return time.UnixMilli(millis).UTC().Format(time.RFC3339Nano) }
