package sink

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"cloud.google.com/go/bigquery/storage/apiv1/storagepb"
	"google.golang.org/api/googleapi"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/mullion/mullion/internal/gcp"
)

const editorRole = "roles/bigquery.dataEditor on the dataset"

func (t Table) patience() time.Duration { return cmp.Or(t.Patience, 10*time.Minute) }

// worthRetry returns the retry rule for one write: without end while BigQuery is
// down, and for t's patience while the failure may be one that passes.
func (t Table) worthRetry() func(error) bool {
	var giveUp time.Time
	return func(err error) bool {
		if gcp.Transient(err) {
			return true
		}
		if giveUp.IsZero() {
			giveUp = time.Now().Add(t.patience())
		}
		// A token that could not be refreshed, as when the network is down, shows as Unauthenticated.
		code := status.Code(err)
		mayPass := code == codes.NotFound || code == codes.FailedPrecondition || code == codes.Unauthenticated || staleSchema(err)
		return mayPass && time.Now().Before(giveUp)
	}
}

func staleSchema(err error) bool {
	for _, detail := range status.Convert(err).Details() {
		if failure, ok := detail.(*storagepb.StorageError); ok {
			return failure.Code == storagepb.StorageError_SCHEMA_MISMATCH_EXTRA_FIELDS
		}
	}
	return false
}

// accessDenied tells a missing role from the other things that BigQuery answers with 403, such as a quota.
func accessDenied(err error) bool {
	failure, ok := errors.AsType[*googleapi.Error](err)
	return ok && len(failure.Errors) > 0 && failure.Errors[0].Reason == "accessDenied"
}

// serviceError is a failure in plain words, with the client's error behind it.
type serviceError struct {
	text  string
	cause error
}

func (e serviceError) Error() string { return e.text }
func (e serviceError) Unwrap() error { return e.cause }

// explain turns the failure of an action on t into one sentence. role is what the action needs.
func (t Table) explain(err error, action, role string) error {
	var remedy string
	switch code := status.Code(err); {
	case err == nil:
		return nil
	case code == codes.PermissionDenied || accessDenied(err):
		remedy = "; permission was denied, so grant " + role
	case code == codes.Unauthenticated || hasStatus(err, http.StatusUnauthorized):
		remedy = "; renew your credentials with `gcloud auth application-default login`"
	case code == codes.NotFound:
		remedy = fmt.Sprintf("; it was still not found after %v, so start the job again to create it", t.patience())
	case staleSchema(err):
		remedy = fmt.Sprintf("; a column was still missing after %v, so start the job again to add it", t.patience())
	case errors.Is(err, context.DeadlineExceeded):
		remedy = "; BigQuery did not answer, so check the network and " + gcp.BigQueryHost
	}
	return serviceError{fmt.Sprintf("cannot %s %s: %s%s", action, t, gcp.Reason(err), remedy), err}
}
