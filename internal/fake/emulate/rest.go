package emulate

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	bq "google.golang.org/api/bigquery/v2"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// restHandler serves the part of BigQuery's REST API that makes tables and queries them.
func restHandler(s *store, jobs *jobList, faults *injector) http.Handler {
	mux := http.NewServeMux()
	route := func(method, verb, path string, serve func(*http.Request) (any, error)) {
		mux.HandleFunc(verb+" /bigquery/v2/projects/{project}"+path, func(w http.ResponseWriter, r *http.Request) {
			if err := faults.failure(method); err != nil {
				reply(w, nil, err)
				return
			}
			body, err := serve(r)
			reply(w, body, err)
		})
	}
	const (
		dataset  = "/datasets/{dataset}"
		tables   = dataset + "/tables"
		routines = dataset + "/routines"
	)
	name := func(r *http.Request) string { return r.PathValue("dataset") + "." + r.PathValue("id") }

	route("datasets.get", "GET", dataset, func(r *http.Request) (any, error) {
		return get[bq.Dataset](s, r.PathValue("dataset"))
	})
	route("datasets.insert", "POST", "/datasets", withBody(func(_ *http.Request, d *bq.Dataset) (any, error) {
		return d, s.change(func(tx transaction) error { return tx.createDataset(d) })
	}))
	route("tables.get", "GET", tables+"/{id}", func(r *http.Request) (any, error) {
		return jobs.table(name(r))
	})
	route("tables.insert", "POST", tables, withBody(func(r *http.Request, t *bq.Table) (any, error) {
		return t, s.change(func(tx transaction) error { return tx.createTable(r.PathValue("dataset"), t) })
	}))
	route("tables.patch", "PATCH", tables+"/{id}", withBody(func(r *http.Request, t *bq.Table) (any, error) {
		etag := r.Header.Get("If-Match")
		return transact(s, func(tx transaction) (*bq.Table, error) { return tx.patchTable(name(r), etag, t) })
	}))
	route("tables.delete", "DELETE", tables+"/{id}", func(r *http.Request) (any, error) {
		return struct{}{}, s.change(func(tx transaction) error { return tx.deleteTable(name(r)) })
	})
	route("routines.get", "GET", routines+"/{id}", func(r *http.Request) (any, error) {
		return get[bq.Routine](s, routineKey(name(r)))
	})
	route("routines.insert", "POST", routines, withBody(func(_ *http.Request, f *bq.Routine) (any, error) {
		return f, s.change(func(tx transaction) error { return tx.defineRoutine(f, false) })
	}))
	route("routines.update", "PUT", routines+"/{id}", withBody(func(_ *http.Request, f *bq.Routine) (any, error) {
		return f, s.change(func(tx transaction) error { return tx.defineRoutine(f, true) })
	}))
	route("tables.testIamPermissions", "POST", tables+"/{id}",
		withBody(func(r *http.Request, asked *bq.TestIamPermissionsRequest) (any, error) {
			return testPermissions(s, faults.current(), name(r), asked.Permissions)
		}))
	route("jobs.query", "POST", "/queries", withBody(func(_ *http.Request, q *bq.QueryRequest) (any, error) {
		return s.runJob(q)
	}))
	route("jobs.insert", "POST", "/jobs", withBody(func(r *http.Request, job *bq.Job) (any, error) {
		return jobs.run(r.PathValue("project"), job)
	}))
	route("jobs.get", "GET", "/jobs/{job}", func(r *http.Request) (any, error) {
		return jobs.get(r.PathValue("job"))
	})
	route("jobs.getQueryResults", "GET", "/queries/{job}", func(r *http.Request) (any, error) {
		return jobs.outcome(r.PathValue("job"))
	})
	// A page in the user's browser can reach loopback too.
	return http.NewCrossOriginProtection().Handler(mux)
}

// testPermissions grants all that is asked, except writing while a fault denies that. A missing table grants nothing.
func testPermissions(s *store, faults Faults, path string, asked []string) (*bq.TestIamPermissionsResponse, error) {
	name, ok := strings.CutSuffix(path, ":testIamPermissions")
	if !ok {
		return nil, notFound(path)
	}
	_, err := get[bq.Table](s, name)
	if status.Code(err) == codes.NotFound {
		return new(bq.TestIamPermissionsResponse), nil
	}
	for _, method := range writeMethods {
		if faults.Fail[method] == codes.PermissionDenied {
			asked = slices.DeleteFunc(asked, func(p string) bool { return p == "bigquery.tables.updateData" })
		}
	}
	return &bq.TestIamPermissionsResponse{Permissions: asked}, err
}

func withBody[T any](serve func(*http.Request, *T) (any, error)) func(*http.Request) (any, error) {
	return func(r *http.Request) (any, error) {
		body := new(T)
		if err := json.NewDecoder(r.Body).Decode(body); err != nil {
			return nil, invalid("Invalid JSON payload: %v", err)
		}
		return serve(r, body)
	}
}

type restFailure struct {
	status int
	reason string
}

var restFailures = map[codes.Code]restFailure{
	codes.InvalidArgument:    {http.StatusBadRequest, "invalid"},
	codes.Unauthenticated:    {http.StatusUnauthorized, "authError"},
	codes.PermissionDenied:   {http.StatusForbidden, "accessDenied"},
	codes.NotFound:           {http.StatusNotFound, "notFound"},
	codes.AlreadyExists:      {http.StatusConflict, "duplicate"},
	codes.FailedPrecondition: {http.StatusPreconditionFailed, "conditionNotMet"},
	codes.Unavailable:        {http.StatusServiceUnavailable, "backendError"},
}

func reply(w http.ResponseWriter, body any, err error) {
	w.Header().Set("Content-Type", "application/json")
	if err != nil {
		cause := status.Convert(err)
		failure, known := restFailures[cause.Code()]
		if !known { // SQLite failed, and a retry would not help.
			failure = restFailures[codes.InvalidArgument]
		}
		w.WriteHeader(failure.status)
		body = map[string]any{"error": map[string]any{
			"code": failure.status, "message": cause.Message(),
			"errors": []bq.ErrorProto{{Reason: failure.reason, Message: cause.Message()}},
		}}
	}
	_ = json.NewEncoder(w).Encode(body) // It fails only if the client has gone.
}
