package standin

import (
	"bytes"
	"encoding/json"
	"io"
	"maps"
	"mime"
	"mime/multipart"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"google.golang.org/api/storage/v1"
)

// Storage stands in for Cloud Storage: buckets, listing, ranged reads, and both kinds of upload.
type Storage struct {
	buckets []string

	mu sync.Mutex
	// objects and unfinished are keyed by gs:// URL.
	objects, unfinished map[string][]byte
}

func newStorage(mux *http.ServeMux, buckets []string) *Storage {
	s := &Storage{buckets: buckets, objects: map[string][]byte{}, unfinished: map[string][]byte{}}
	for pattern, handle := range map[string]func(w http.ResponseWriter, r *http.Request, bucket string){
		"GET /storage/v1/b/{bucket}":             func(w http.ResponseWriter, _ *http.Request, name string) { reply(w, storage.Bucket{Name: name}) },
		"GET /storage/v1/b/{bucket}/o":           s.list,
		"GET /storage/v1/b/{bucket}/o/{name...}": s.read,
		"GET /{bucket}/{name...}":                s.read,
		"POST /upload/storage/v1/b/{bucket}/o":   s.upload,
		"POST /resume/{bucket}":                  s.resume,
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			if bucket := r.PathValue("bucket"); slices.Contains(s.buckets, bucket) {
				handle(w, r, bucket)
			} else {
				refuse(w, http.StatusNotFound, "The specified bucket does not exist.")
			}
		})
	}
	return s
}

// Put stores an object at a gs:// URL.
func (s *Storage) Put(object string, data []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.objects[object] = data
}

// Get returns the object at a gs:// URL.
func (s *Storage) Get(object string) (data []byte, found bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	data, found = s.objects[object]
	return data, found
}

func objectURL(bucket, name string) string { return "gs://" + bucket + "/" + name }

func describe(bucket, name string, data []byte) *storage.Object {
	return &storage.Object{Bucket: bucket, Name: name, Size: uint64(len(data)), Generation: 1}
}

func (s *Storage) list(w http.ResponseWriter, r *http.Request, bucket string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var page storage.Objects
	for _, object := range slices.Sorted(maps.Keys(s.objects)) {
		if strings.HasPrefix(object, objectURL(bucket, r.FormValue("prefix"))) {
			page.Items = append(page.Items, describe(bucket, strings.TrimPrefix(object, objectURL(bucket, "")), s.objects[object]))
		}
	}
	reply(w, page)
}

func (s *Storage) read(w http.ResponseWriter, r *http.Request, bucket string) {
	name := r.PathValue("name")
	data, found := s.Get(objectURL(bucket, name))
	switch {
	case !found:
		refuse(w, http.StatusNotFound, "No such object: %s/%s", bucket, name)
	case r.FormValue("alt") == "json":
		reply(w, describe(bucket, name, data))
	default:
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(data))
	}
}

func (s *Storage) upload(w http.ResponseWriter, r *http.Request, bucket string) {
	query := r.URL.Query()
	if query.Get("uploadType") == "resumable" {
		w.Header().Set("Location", "http://"+r.Host+"/resume/"+bucket+"?name="+url.QueryEscape(query.Get("name")))
		return
	}
	name, data, err := readMultipart(r)
	if err != nil {
		refuse(w, http.StatusBadRequest, "%v", err)
		return
	}
	s.Put(objectURL(bucket, name), data)
	reply(w, describe(bucket, name, data))
}

func readMultipart(r *http.Request) (name string, data []byte, err error) {
	_, params, err := mime.ParseMediaType(r.Header.Get("Content-Type"))
	if err != nil {
		return "", nil, err
	}
	parts := multipart.NewReader(r.Body, params["boundary"])
	part, err := parts.NextPart()
	if err != nil {
		return "", nil, err
	}
	var object storage.Object
	if err := json.NewDecoder(part).Decode(&object); err != nil {
		return "", nil, err
	}
	if part, err = parts.NextPart(); err != nil {
		return "", nil, err
	}
	data, err = io.ReadAll(part)
	return object.Name, data, err
}

func (s *Storage) resume(w http.ResponseWriter, r *http.Request, bucket string) {
	chunk, err := io.ReadAll(r.Body)
	if err != nil {
		refuse(w, http.StatusBadRequest, "%v", err)
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	name := r.URL.Query().Get("name")
	object := objectURL(bucket, name)
	s.unfinished[object] = append(s.unfinished[object], chunk...)
	if strings.HasSuffix(r.Header.Get("Content-Range"), "/*") {
		w.Header().Set("X-Http-Status-Code-Override", "308") // Asks for the next chunk.
		return
	}
	s.objects[object] = s.unfinished[object]
	delete(s.unfinished, object)
	reply(w, describe(bucket, name, s.objects[object]))
}
