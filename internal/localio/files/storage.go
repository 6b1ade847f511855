package files

import (
	"context"
	"errors"
	"slices"

	"github.com/mullion/mullion/internal/remote"
)

// cloudStorage connects when it is first used.
type cloudStorage struct{ storage remote.Storage }

func (c *cloudStorage) connected() remote.Storage {
	if c.storage == nil {
		c.storage = remote.NewStorage()
	}
	return c.storage
}

func (c *cloudStorage) close() {
	if c.storage != nil {
		c.storage.Close()
	}
}

// match does what matchLocal does.
func (c *cloudStorage) match(ctx context.Context, pattern string) ([]string, error) {
	names, err := c.connected().Match(ctx, pattern)
	if errors.Is(err, remote.ErrFolder) {
		return nil, folderError(pattern)
	}
	isLeftOut := func(name string) bool { return name != pattern && isPassedOver(pattern, name) }
	return slices.DeleteFunc(names, isLeftOut), err
}

func (c *cloudStorage) open(ctx context.Context, name string) (*content, error) {
	o, err := c.connected().Open(ctx, name)
	if err != nil {
		return nil, err
	}
	return &content{
		ReadCloser: o.ReadCloser, ranges: o.Ranges, size: o.Size, isRemote: true, version: o.Generation,
	}, nil
}
