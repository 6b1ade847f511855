package standin

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"mime"
	"mime/multipart"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/api/storage/v1"
)

// Storage stands in for Cloud Storage: buckets, listing, ranged reads, and both kinds of upload.
type Storage struct {
	buckets []string

	mu sync.Mutex
	// objects and unfinished are keyed by gs:// URL.
	objects, unfinished map[string][]byte
	// generations counts the times that each object has been written.
	generations map[string]int64
	// served counts the bytes of the ranges that have been asked for.
	served atomic.Int64
}

// pageSize is the most objects in one answer of a listing.
const pageSize = 1000

func newStorage(mux *http.ServeMux, buckets []string) *Storage {
	s := &Storage{buckets: buckets, objects: map[string][]byte{}, unfinished: map[string][]byte{}}
	s.generations = map[string]int64{}
	for pattern, handle := range map[string]func(w http.ResponseWriter, r *http.Request, bucket string){
		"GET /storage/v1/b/{bucket}":             describeBucket,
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

func describeBucket(w http.ResponseWriter, _ *http.Request, bucket string) {
	reply(w, storage.Bucket{Name: bucket})
}

// Put stores an object at a gs:// URL.
func (s *Storage) Put(object string, data []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.objects[object] = data
	s.generations[object]++
}

// RangeBytes returns how many bytes have been read in ranges that have an end.
func (s *Storage) RangeBytes() int64 { return s.served.Load() }

// Get returns the object at a gs:// URL.
func (s *Storage) Get(object string) (data []byte, found bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	data, found = s.objects[object]
	return data, found
}

func objectURL(bucket, name string) string { return "gs://" + bucket + "/" + name }

// describe returns nil if there is no such object. Its caller holds the lock.
func (s *Storage) describe(bucket, name string) *storage.Object {
	object := objectURL(bucket, name)
	data, found := s.objects[object]
	if !found {
		return nil
	}
	return &storage.Object{Bucket: bucket, Name: name, Size: uint64(len(data)), Generation: s.generations[object]}
}

func (s *Storage) find(bucket, name string) (*storage.Object, []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.describe(bucket, name), s.objects[objectURL(bucket, name)]
}

// list gives a page at a time. Its prefix is plain text, whatever marks of a glob or a URL it has.
func (s *Storage) list(w http.ResponseWriter, r *http.Request, bucket string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var page storage.Objects
	for _, object := range slices.Sorted(maps.Keys(s.objects)) {
		name, isInBucket := strings.CutPrefix(object, objectURL(bucket, ""))
		if !isInBucket || !strings.HasPrefix(name, r.FormValue("prefix")) || name < r.FormValue("pageToken") {
			continue
		}
		if len(page.Items) == pageSize {
			page.NextPageToken = name
			break
		}
		page.Items = append(page.Items, s.describe(bucket, name))
	}
	reply(w, page)
}

// read keeps no generation but the last, like a bucket without versioning.
func (s *Storage) read(w http.ResponseWriter, r *http.Request, bucket string) {
	name := r.PathValue("name")
	object, data := s.find(bucket, name)
	generation := r.FormValue("generation")
	switch {
	case object == nil || generation != "" && generation != fmt.Sprint(object.Generation):
		refuse(w, http.StatusNotFound, "No such object: %s/%s", bucket, name)
	case r.FormValue("alt") == "json":
		reply(w, object)
	default:
		var first, last int64
		if _, err := fmt.Sscanf(r.Header.Get("Range"), "bytes=%d-%d", &first, &last); err == nil {
			s.served.Add(last - first + 1)
		}
		w.Header().Set("X-Goog-Generation", fmt.Sprint(object.Generation))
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
	object, _ := s.find(bucket, name)
	reply(w, object)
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
	part, err = parts.NextPart()
	if err != nil {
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
	s.generations[object]++
	reply(w, s.describe(bucket, name))
}
