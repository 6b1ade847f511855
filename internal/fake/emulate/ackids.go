package emulate

import (
	"strings"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// ackIDPadding is in neither broker's own ack ids.
const ackIDPadding = "~"

func checkAckRequest(ids []string, bytes int) error {
	if len(ids) == 0 || bytes > maxAckBytes {
		return invalid("the request needs at least one ack id, and at most %d bytes", maxAckBytes)
	}
	return nil
}

// padAckIDs replaces each message with a copy, since pstest keeps the ones that it returns.
func (p *pubsubFront) padAckIDs(messages []*pubsubpb.ReceivedMessage, length int) {
	p.padded.Store(true)
	for i, received := range messages {
		messages[i] = &pubsubpb.ReceivedMessage{
			AckId:           received.AckId + strings.Repeat(ackIDPadding, max(0, length-len(received.AckId))),
			Message:         received.Message,
			DeliveryAttempt: received.DeliveryAttempt,
		}
	}
}

func (p *pubsubFront) unpadAckIDs(ids []string) {
	if !p.padded.Load() {
		return
	}
	for i, id := range ids {
		ids[i] = strings.TrimRight(id, ackIDPadding)
	}
}

// expiredAckIDs is the answer of an exactly-once subscription to ids whose lease has ended.
func expiredAckIDs(ids []string) error {
	info := &errdetails.ErrorInfo{
		Reason: "EXACTLY_ONCE_ACKID_FAILURE", Domain: "pubsub.googleapis.com", Metadata: map[string]string{},
	}
	for _, id := range ids {
		info.Metadata[id] = "PERMANENT_FAILURE_INVALID_ACK_ID"
	}
	const text = "Some acknowledgement ids in the request were invalid. This could be because " +
		"the acknowledgement ids have expired or the acknowledgement ids were malformed."
	failure, err := status.New(codes.InvalidArgument, text).WithDetails(info)
	if err != nil {
		return err
	}
	return failure.Err()
}
