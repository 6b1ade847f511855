package console

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestOnlyLoopbackAddressesAreListenedAt(t *testing.T) {
	for given, want := range map[string]string{
		":8080": "127.0.0.1:8080", "localhost:1": "127.0.0.1:1", "[::1]:2": "[::1]:2", "127.0.0.2:3": "127.0.0.2:3",
		"0.0.0.0:8080": "", "[::]:8080": "", "192.0.2.1:80": "", "example.com:80": "", "8080": "",
	} {
		got, err := LoopbackAddress(given)
		if got != want || (err == nil) != (want != "") {
			t.Errorf("%s: got %q and %v, want %q", given, got, err, want)
		}
	}
}

func TestOnlyReadsAtALoopbackNameAreAnswered(t *testing.T) {
	handler := newConsole(t).handler()
	for _, c := range []struct {
		method, host, path string
		want               int
	}{
		{"GET", "localhost:9999", "/", http.StatusOK},
		{"GET", "[::1]:8080", "/look.css", http.StatusOK},
		{"HEAD", "127.0.0.1", "/snapshots", http.StatusOK},
		{"GET", "example.com:8080", "/", http.StatusForbidden},
		{"GET", "localhost.example.com", "/snapshots", http.StatusForbidden},
		{"GET", "127.0.0.1.example.com", "/snapshots", http.StatusForbidden},
		{"GET", "", "/snapshots", http.StatusForbidden},
		{"POST", "localhost", "/snapshots", http.StatusMethodNotAllowed},
		{"DELETE", "localhost", "/", http.StatusMethodNotAllowed},
	} {
		request := httptest.NewRequest(c.method, c.path, nil)
		request.Host = c.host
		answer := httptest.NewRecorder()
		handler.ServeHTTP(answer, request)
		if answer.Code != c.want {
			t.Errorf("%+v: got %d", c, answer.Code)
		}
	}
}

func TestPagesPastTheLimitAreRefusedAndTheOthersHearOfTheEnd(t *testing.T) {
	c := newConsole(t)
	server := httptest.NewServer(c.handler())
	defer server.Close()
	var pages []io.Reader
	for range mostPages {
		page, err := server.Client().Get(server.URL + "/snapshots")
		if err != nil {
			t.Fatal(err)
		}
		defer page.Body.Close()
		pages = append(pages, page.Body)
	}
	oneMore, err := server.Client().Get(server.URL + "/snapshots")
	if err != nil {
		t.Fatal(err)
	}
	defer oneMore.Body.Close()
	c.End(errors.New("the disk is full"))
	if oneMore.StatusCode != http.StatusServiceUnavailable {
		t.Errorf("one page too many got %d", oneMore.StatusCode)
	}
	for _, page := range pages {
		sent, err := io.ReadAll(page)
		if err != nil || !strings.Contains(string(sent), `{"state":"failed","findings":["the disk is full"]}`) {
			t.Fatalf("got %s and %v", sent, err)
		}
	}
}
