package sink

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"cloud.google.com/go/bigquery/storage/apiv1/storagepb"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/mullion/mullion/internal/gcp"
)

const editorRole = "roles/bigquery.dataEditor on the dataset"

func (t Table) patience() time.Duration { return cmp.Or(t.Patience, 10*time.Minute) }

// doubtPatience limits the wait on a denial when BigQuery will not say whether the role is there.
const doubtPatience = 2 * time.Minute

// writeRetry is the retry rule for one write: without end while BigQuery is
// down, and for the table's patience while the failure may be one that passes.
type writeRetry struct {
	table  Table
	since  time.Time
	access access
}

func (r *writeRetry) worthRetry(ctx context.Context, err error) bool {
	if gcp.Transient(err) {
		return true
	}
	if r.since.IsZero() {
		r.since = time.Now()
	}
	if deniedOrUnseen(err) && r.access == accessUnknown {
		r.access = r.table.testAccess(ctx)
	}
	return time.Since(r.since) < r.patience(err)
}

// patience returns how long a failure may take to pass, or zero if it will not.
func (r *writeRetry) patience(err error) time.Duration {
	switch code := status.Code(err); {
	case deniedOrUnseen(err) && r.access == accessUnknown:
		return min(r.table.patience(), doubtPatience)
	case deniedOrUnseen(err) && r.access == accessGranted, code == codes.NotFound, staleSchema(err):
		return r.table.patience()
	case code == codes.FailedPrecondition, code == codes.Unauthenticated:
		// A token that could not be refreshed, as when the network is down, shows as Unauthenticated.
		return r.table.patience()
	}
	return 0
}

// explain words the failure that ended the write.
func (r *writeRetry) explain(err error) error {
	const action = "write to"
	if !deniedOrUnseen(err) || r.access == accessLacking {
		return r.table.explain(err, action, editorRole)
	}
	remedy := "; if the table is gone, start the job again to create it, and otherwise grant " + editorRole
	if r.access == accessGranted {
		remedy = "; you have the permission, so check that the table exists, and start the job again"
	}
	return r.table.failure(err, action, fmt.Sprintf(" for %v%s", r.patience(err), remedy))
}

// deniedOrUnseen recognises BigQuery's one answer for a missing role, a missing table and a table that was just made.
func deniedOrUnseen(err error) bool {
	return status.Code(err) == codes.PermissionDenied && strings.Contains(err.Error(), "or it may not exist")
}

func staleSchema(err error) bool {
	for _, detail := range status.Convert(err).Details() {
		failure, ok := detail.(*storagepb.StorageError)
		if ok && failure.Code == storagepb.StorageError_SCHEMA_MISMATCH_EXTRA_FIELDS {
			return true
		}
	}
	// BigQuery does not always send the detail.
	const text = "Input schema has more fields than BigQuery schema"
	return status.Code(err) == codes.InvalidArgument && strings.Contains(err.Error(), text)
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
	case code == codes.PermissionDenied || gcp.IsAccessDenied(err):
		remedy = "; permission was denied, so grant " + role
	case code == codes.Unauthenticated || gcp.HasStatus(err, http.StatusUnauthorized):
		remedy = "; renew your credentials with `gcloud auth application-default login`"
	case code == codes.NotFound:
		remedy = fmt.Sprintf("; it was still not found after %v, so start the job again to create it", t.patience())
	case staleSchema(err):
		remedy = fmt.Sprintf("; a column was still missing after %v, so start the job again to add it", t.patience())
	case errors.Is(err, context.DeadlineExceeded):
		remedy = "; BigQuery did not answer, so check the network and " + gcp.BigQueryHost
	}
	return t.failure(err, action, remedy)
}

func (t Table) failure(err error, action, remedy string) error {
	return serviceError{fmt.Sprintf("cannot %s %s: %s%s", action, t, gcp.Reason(err), remedy), err}
}
