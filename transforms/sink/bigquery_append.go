package sink

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"sync"
	"time"

	"cloud.google.com/go/bigquery"
	"cloud.google.com/go/bigquery/storage/apiv1/storagepb"
	"cloud.google.com/go/bigquery/storage/managedwriter"

	"github.com/mullion/mullion/internal/gcp"
)

const (
	requestBytes = 1 << 20
	// maxInFlight is how many requests are sent before their answers are awaited.
	maxInFlight = 8
	// maxRowBytes keeps a request within the 10 MB that BigQuery took before it took 20.
	maxRowBytes = 9_900_000
	rowFraming  = 5

	// appendTimeout hands the waiting back to gcp.Retry.
	appendTimeout = 2 * time.Minute
)

// appender writes to a table's default stream, over a connection that outlives bundles and that others share.
type appender struct {
	table Table
	slot  *slot
	// disconnect ends the appender's life.
	disconnect func()
}

func newAppender(table Table, fields bigquery.Schema) *appender {
	slot, leave := joinPool(table, describe(fields))
	return &appender{table: table, slot: slot, disconnect: sync.OnceFunc(leave)}
}

// appendRequest holds encoded rows end to end, and the number of each within its write.
type appendRequest struct {
	buffer        []byte
	ends, numbers []int
}

func (r *appendRequest) add(number int, row []byte) {
	r.buffer = append(r.buffer, row...)
	r.ends = append(r.ends, len(r.buffer))
	r.numbers = append(r.numbers, number)
}

func (r *appendRequest) size() int { return len(r.buffer) + rowFraming*len(r.ends) }

func (r *appendRequest) rows() [][]byte {
	rows := make([][]byte, len(r.ends))
	start := 0
	for i, end := range r.ends {
		rows[i] = r.buffer[start:end]
		start = end
	}
	return rows
}

// without returns a copy of r that lacks the rows in failures, whose reasons it adds to refused.
func (r *appendRequest) without(failures []*storagepb.RowError, refused map[int]string) *appendRequest {
	reasons := map[int]string{}
	for _, failure := range failures {
		reasons[int(failure.Index)] = "BigQuery refused the row: " + failure.Message
	}
	rest := new(appendRequest)
	for i, row := range r.rows() {
		if reason, bad := reasons[i]; bad {
			refused[r.numbers[i]] = reason
		} else {
			rest.add(r.numbers[i], row)
		}
	}
	return rest
}

// write stores rows, and returns why any was refused, by its number from 0.
func (a *appender) write(ctx context.Context, rows iter.Seq[[]byte]) (refused map[int]string, err error) {
	refused = map[int]string{}
	var requests []*appendRequest
	number := -1
	for row := range rows {
		number++
		if len(row) > maxRowBytes {
			refused[number] = fmt.Sprintf("the row has %d bytes, and at most %d go to BigQuery; shorten its text",
				len(row), maxRowBytes)
			continue
		}
		if len(requests) == 0 || requests[len(requests)-1].size()+len(row) > requestBytes {
			if len(requests) == maxInFlight {
				if err := a.deliver(ctx, requests, refused); err != nil {
					return nil, err
				}
				requests = nil
			}
			requests = append(requests, new(appendRequest))
		}
		requests[len(requests)-1].add(number, row)
	}
	if err := a.deliver(ctx, requests, refused); err != nil {
		return nil, err
	}
	return refused, nil
}

func (a *appender) deliver(ctx context.Context, requests []*appendRequest, refused map[int]string) error {
	rule := &writeRetry{table: a.table}
	worthRetry := func(err error) bool { return rule.worthRetry(ctx, err) }
	err := gcp.Retry(ctx, a.table.String(), worthRetry, func() error {
		if len(requests) == 0 {
			return nil
		}
		c, err := a.slot.acquire(ctx)
		if err != nil {
			return err
		}
		defer c.release()
		for len(requests) > 0 && err == nil {
			requests, err = c.send(ctx, requests, refused)
		}
		if err != nil { // A connection also keeps the schema that it began with.
			a.slot.drop(c)
		}
		return err
	})
	return rule.explain(err)
}

// send makes one pipelined attempt at each request, and returns what is still to be stored.
func (c *connection) send(
	ctx context.Context, requests []*appendRequest, refused map[int]string,
) (left []*appendRequest, failure error) {
	ctx, cancel := context.WithTimeout(ctx, appendTimeout)
	defer cancel()
	var results []*managedwriter.AppendResult
	var sendErr error
	for _, request := range requests {
		var result *managedwriter.AppendResult
		result, sendErr = c.stream.AppendRows(ctx, request.rows())
		if sendErr != nil {
			break
		}
		results = append(results, result)
	}
	for i, result := range results {
		response, err := result.FullResponse(ctx)
		if failures := response.GetRowErrors(); len(failures) > 0 { // Nothing of the request was stored.
			if rest := requests[i].without(failures, refused); rest.size() > 0 {
				left = append(left, rest)
			}
		} else if err != nil {
			left = append(left, requests[i])
			failure = cmp.Or(failure, err)
		}
	}
	// A failed send says only EOF; the answer to an earlier request has the cause.
	return append(left, requests[len(results):]...), cmp.Or(failure, sendErr)
}
