package compare

import (
	"flag"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/mullion/mullion/internal/command/browsertest"
	"github.com/mullion/mullion/internal/secrets"
)

var screenshots = flag.String("screenshots", "", "save pictures in this `folder`; docs/compare.png is clicks-1170.png")

func pageOf(reports ...*Report) string {
	var page strings.Builder
	if err := WriteHTML(&page, "clicks", reports...); err != nil {
		panic(err)
	}
	return page.String()
}

// serve returns the address of a page.
func serve(t *testing.T, page string) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, page)
	}))
	t.Cleanup(server.Close)
	return server.URL + "/"
}

// each returns a property, such as textContent, of each element that a selector matches.
func each(p *browsertest.Page, selector, property string) []string {
	script := fmt.Sprintf(`[...document.querySelectorAll(%q)].map(e => e.%s)`, selector, property)
	return browsertest.Eval[[]string](p, script)
}

func numbered(format string, n int) (keys []string) {
	for i := range n {
		keys = append(keys, fmt.Sprintf(format, i+1))
	}
	return keys
}

var devices = numbered("projects/acme-production/locations/europe-west1/devices/%04d/telemetry/state", 4)

func TestPagesAreLegibleAndAgreeWithTheText(t *testing.T) {
	visits := counting("fixed 30m")
	visits.Wait = "10s"
	onVisits := func(users ...string) *Report { return reportOn(t, visits, clicks(users...)) }
	daily := reportOn(t, counting("fixed 1d zone America/Argentina/Buenos_Aires"), weather())
	named := func(name string, r Report) *Report {
		r.Aggregation = name
		return &r
	}
	p := browsertest.Open(t, "about:blank")
	for name, reports := range map[string][]*Report{
		"clicks": {onVisits(numbered("user-%03d", 150)...)},
		"uuids": {onVisits("3f2a9c1e-77b0-4c55-9d1e-0a6b5c4d3e2f", "b81d44aa-02c9-4e0f-8a37-d9e8f7a6b5c4",
			"0c9e5d70-6a1b-4f83-b2d4-1f2e3d4c5b6a", "e47f0b36-c8d2-49a1-a5f6-7a8b9c0d1e2f")},
		"prefix":  {onVisits(devices...)},
		"cjk":     {onVisits(numbered("東京都千代田区丸の内一丁目第%d気象観測所の温度センサー", 4)...)},
		"hourly":  {daily},
		"one":     {reportOn(t, counting("fixed 10s"), at(march2))},
		"decades": {reportOn(t, counting("fixed 12mo"), at(every(200*86400, 0, 100)...))},
		"several": {named("daily", *daily), named(strings.Repeat("a_long_name_", 6), *onVisits("a", "b"))},
	} {
		p.Visit(serve(t, pageOf(reports...)))
		for _, width := range []int{320, 390, 861, 1170} { // The layout changes below 861.
			p.SetWidth(width)
			for _, fault := range layoutFaults(p) {
				t.Errorf("%s at %d px: %s", name, width, fault)
			}
			if *screenshots != "" {
				p.Screenshot(filepath.Join(*screenshots, fmt.Sprintf("%s-%d.png", name, width)))
			}
		}

		var text string
		for _, r := range reports {
			text += r.String()
		}
		for _, said := range each(p, ".finding, tr", "innerText") {
			if !strings.Contains(words(text), words(said)) {
				t.Errorf("%s: only the page says %q", name, said)
			}
		}
	}
}

func words(text string) string {
	return strings.Join(strings.Fields(strings.NewReplacer("│", "", "(", "", ")", "").Replace(text)), " ")
}

// layoutFaults adds the cards that scroll, and the names that run into their lanes.
func layoutFaults(p *browsertest.Page) []string {
	const tooWide = `[...document.querySelectorAll("section, .name")]
		.filter(e => e.scrollWidth > e.clientWidth).map(e => "too wide: " + e.innerText.slice(0, 40))`
	return append(p.LayoutFaults(), browsertest.Eval[[]string](p, tooWide)...)
}

func TestLongKeysAreWholeOnHover(t *testing.T) {
	p := browsertest.Open(t, serve(t, pageOf(reportOn(t, counting("fixed 1d"), clicks(devices...)))))
	if titles := each(p, ".key .name", "title"); !slices.Equal(slices.Sorted(slices.Values(titles)), devices) {
		t.Errorf("the titles are %q", titles)
	}
	if labels := each(p, ".key .name", "innerText"); !slices.Contains(labels, "projects/a…/0003/tele…/state") {
		t.Errorf("the labels are %q", labels)
	}
}

func TestShortLabelsDiffer(t *testing.T) {
	const filler = "-----------------------------"
	for _, c := range []struct{ names, want []string }{
		{[]string{"hall", "NULL", "NULL"}, []string{"hall", "NULL", "NULL (2)"}},
		{[]string{"3f2a9c1e-77b0-4c55-9d1e-0a6b5c4d3e2f", "b"}, []string{"3f2a9c1e-7…4d3e2f", "b"}},
		{
			[]string{filler + "A" + filler + "1", filler + "A" + filler + "2", filler + "B" + filler + "1"},
			[]string{"----------…----A-----…-----1", "----------…----A-----…-----2", "----------…----B-----…-----1"},
		},
	} {
		if got := shortLabels(c.names); !slices.Equal(got, c.want) {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}

func TestThePageShowsNoSecret(t *testing.T) {
	const secret = "tenant-7f3a9c1e"
	secrets.Add(secret, "${TENANT}")
	page := pageOf(reportOn(t, counting("fixed 1m"), eventLine(secret, 0)))
	if strings.Contains(page, secret) || !strings.Contains(page, "${TENANT}") {
		t.Error("the page shows a variable's value in place of its name")
	}
}

func TestKeysStayText(t *testing.T) {
	keys := []string{`"><img src=/image>`, "</svg><iframe src=/frame>", "<script>alert(1)</script>"}
	r := reportOn(t, counting("fixed 1m"), eventLine(keys[0], 0)+eventLine(keys[1], 1)+eventLine(keys[2], 2))
	r.Aggregation = "<i>name"
	page := pageOf(r)
	policy := regexp.MustCompile(`<meta http-equiv="Content-Security-Policy" content="default-src 'none'.*`)
	if !policy.MatchString(page) || regexp.MustCompile(`https?:|url\(|@import`).MatchString(page) {
		t.Error("the page names an address, or lacks the policy that forbids fetching one")
	}

	url := serve(t, policy.ReplaceAllString(page, "")) // The policy would hide a fault in the escaping.
	p := browsertest.Open(t, url)
	if labels := each(p, ".key .name", "textContent"); !slices.Equal(labels, keys) {
		t.Errorf("the labels are %q", labels)
	}
	if elements := each(p, "script, img, iframe, i", "outerHTML"); len(elements) > 0 {
		t.Errorf("the page has %q", elements)
	}
	if !slices.Equal(p.Requests(), []string{url}) || len(p.Dialogs()) > 0 {
		t.Errorf("the page asked for %q, and showed %q", p.Requests(), p.Dialogs())
	}
}
