package protobuf

import (
	"errors"
	"fmt"

	"github.com/mullion/mullion/internal/read"
)

var (
	errTooLarge   = fmt.Errorf("unpacked, it is larger than the limit of %d bytes", read.MaxUnpackedBytes)
	errOtherType  = errors.New("none of its fields is in the schema")
	errNoRequired = errors.New("it is required, and absent")
)

// fieldError is a fault in one field of a message.
type fieldError struct {
	path  string
	cause error
}

func (e *fieldError) Error() string { return fmt.Sprintf("field %.200q: %v", e.path, e.cause) }

func (e *fieldError) Unwrap() error { return e.cause }

// within puts a field's name in front of an error's path.
func within(name string, err error) error {
	if inner, ok := errors.AsType[*fieldError](err); ok {
		return &fieldError{name + "." + inner.path, inner.cause}
	}
	return &fieldError{name, err}
}
