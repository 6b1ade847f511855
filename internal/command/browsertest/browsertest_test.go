package browsertest

import (
	"fmt"
	"image/png"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const faultyPage = `<!doctype html><body style="margin: 0; font: 16px sans-serif; white-space: nowrap">
<p style="font-size: 9px">small</p>
<p style="font-size: 9px" hidden>hidden</p>
<p style="width: 20px; overflow: hidden">clipped</p>
<p style="width: 30px; overflow: hidden; text-overflow: ellipsis" title="abridged">abridged</p>
<p style="width: 20px; overflow: auto">scrolled</p>
<svg width="100" height="50" viewBox="0 0 200 100"><text y="20">scaled</text></svg><br>
<svg width="200" height="50"><text y="20">under</text><text x="9" y="22">over</text>
<text x="190" y="20">edge</text></svg>
<div style="width: 500px; height: 1500px"></div>
<button onclick="alert('hello'); fetch('/more').then(() => { document.title = 'done' }); missing()">go</button>`

func TestTheRigSeesWhatAPageDoes(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, faultyPage)
	}))
	t.Cleanup(server.Close)
	p := Open(t, server.URL)

	p.Click("button")
	p.WaitFor(`document.title === "done"`)
	if got := p.Dialogs(); !slices.Equal(got, []string{"hello"}) {
		t.Errorf("dialogs: %q", got)
	}
	if got := p.ScriptErrors(); len(got) != 1 || !strings.Contains(got[0], "missing is not defined") {
		t.Errorf("script errors: %q", got)
	}
	if got := p.Requests(); !slices.Contains(got, server.URL+"/more") {
		t.Errorf("requests: %q", got)
	}

	p.SetScheme(Dark)
	if !Eval[bool](p, `matchMedia("(prefers-color-scheme: dark)").matches`) {
		t.Error("the page is not dark")
	}

	p.SetWidth(390)
	want := []string{
		"the page scrolls sideways: it is 500 px wide in a window of 390",
		`"small" is drawn at 9.0 px`,
		`"clipped" is cut off`,
		`"scaled" is drawn at 8.0 px`,
		`"under" overlaps "over"`,
		`"edge" is cut off`,
	}
	if diff := cmp.Diff(want, p.LayoutFaults()); diff != "" {
		t.Error(diff)
	}

	path := filepath.Join(t.TempDir(), "page.png")
	p.Screenshot(path)
	file, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	if size, err := png.DecodeConfig(file); err != nil || size.Height < 1500 {
		t.Errorf("the screenshot is %d px high: %v", size.Height, err)
	}
}
