package compare

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
)

// TestPageInABrowser serves the page without its content policy, which would hide a fault in the escaping.
func TestPageInABrowser(t *testing.T) {
	browser, err := exec.LookPath("chromium")
	if err != nil {
		t.Skip("chromium is not on PATH")
	}
	events := ""
	for i, key := range []string{"<script>document.title=1</script>", "</text><img src=/image>", "</svg><iframe src=/frame>"} {
		events += fmt.Sprintf("{\"k\":%q,\"t\":%d}\n", key, i)
	}
	var page strings.Builder
	if err := WriteHTML(&page, "<i>job", must(Compare(sampleOf(t, counting("fixed 1m"), events), nil))); err != nil {
		t.Fatal(err)
	}
	policy := regexp.MustCompile(`<meta http-equiv="Content-Security-Policy" content="default-src 'none'.*`)
	if !policy.MatchString(page.String()) || regexp.MustCompile(`https?:|url\(|@import`).MatchString(page.String()) {
		t.Error("the page names an address, or lacks the policy that forbids fetching one")
	}
	var fetched atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/" {
			fetched.Add(1)
		}
		fmt.Fprint(w, policy.ReplaceAllString(page.String(), ""))
	}))
	defer server.Close()

	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync",
		"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server", "--user-data-dir=" + t.TempDir(), "--dump-dom", server.URL,
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox")
	}
	dom, err := exec.CommandContext(t.Context(), browser, args...).Output()
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"<title>Windows for &lt;i&gt;job</title>", "&lt;script&gt;document.title=1&lt;/script&gt;</text>", "&lt;/text&gt;&lt;img src=/image&gt;", `<rect class="window"`, "<polyline"} {
		if !strings.Contains(string(dom), want) {
			t.Errorf("the page lacks %s", want)
		}
	}
	if element := regexp.MustCompile(`<(script|img|iframe|i)\b`).Find(dom); element != nil || fetched.Load() > 0 {
		t.Errorf("the page has the element %q, and fetched %d things", element, fetched.Load())
	}
}
