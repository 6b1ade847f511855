// Package browsertest drives a page in headless Chromium, for tests. The browser reaches only 127.0.0.1.
package browsertest

import (
	"context"
	_ "embed"
	"os"
	"os/exec"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
)

// timeout is for each step. It is long so that a busy machine fails no test.
const timeout = 2 * time.Minute

// Scheme is a value of the media feature prefers-color-scheme.
type Scheme string

// The colour schemes.
const (
	Light Scheme = "light"
	Dark  Scheme = "dark"
)

// Page is a browser's tab. Its methods end the test if the browser fails.
type Page struct {
	t   testing.TB
	tab context.Context

	mu                        sync.Mutex
	errors, dialogs, requests []string
}

// Open starts a browser that lasts as long as the test, and loads url at a width of 1280 px in light colours.
// It skips the test if chromium is not on PATH.
func Open(t testing.TB, url string) *Page {
	t.Helper()
	path, err := exec.LookPath("chromium")
	if err != nil {
		t.Skip("chromium is not on PATH")
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(path),
		chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true),
		chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
		chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), // Chromium has no sandbox for root.
		chromedp.WSURLReadTimeout(timeout),
	)
	browser, stopBrowser := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(stopBrowser)
	p := &Page{t: t}
	tab, closeTab := chromedp.NewContext(browser, chromedp.WithListener(p.record))
	t.Cleanup(closeTab)
	p.tab = tab
	// The browser lives as long as the context of its first use, so this use has no timeout.
	if err := chromedp.Do(tab); err != nil {
		t.Fatalf("starting chromium: %v", err)
	}
	p.SetWidth(1280)
	p.SetScheme(Light)
	p.Visit(url)
	return p
}

func (p *Page) record(event any) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch e := event.(type) {
	case *runtime.EventExceptionThrown:
		thrown := chromedp.ExceptionError{ExceptionDetails: e.ExceptionDetails}
		p.errors = append(p.errors, thrown.Error())
	case *network.EventRequestWillBeSent:
		p.requests = append(p.requests, e.Request.URL)
	case *page.EventJavascriptDialogOpening:
		p.dialogs = append(p.dialogs, e.Message)
		go p.dismissDialog() // A listener may not wait for the browser.
	}
}

// dismissDialog lets the page go on. If that fails, the test's next step times out.
func (p *Page) dismissDialog() {
	_, _ = chromedp.Call(p.tab, page.HandleJavaScriptDialog, page.HandleJavaScriptDialogParams{})
}

func run[T any](p *Page, what string, action chromedp.Action[T]) T {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.tab, timeout)
	defer cancel()
	result, err := chromedp.Run(ctx, action)
	if err != nil {
		p.t.Fatalf("%s: %v (script errors: %q)", what, err, p.ScriptErrors())
	}
	return result
}

// Visit loads another page in the same tab.
func (p *Page) Visit(url string) {
	p.t.Helper()
	run(p, "loading "+url, chromedp.Navigate(url))
}

// SetWidth resizes the window, and returns once the page has been drawn at that width.
func (p *Page) SetWidth(pixels int) {
	p.t.Helper()
	run(p, "setting the width", chromedp.EmulateViewport(int64(pixels), 900))
	Eval[bool](p, `new Promise(done => requestAnimationFrame(() => requestAnimationFrame(() => done(true))))`)
}

// SetScheme chooses light or dark colours.
func (p *Page) SetScheme(scheme Scheme) {
	p.t.Helper()
	media := emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: string(scheme)}},
	}
	run(p, "setting the colours", chromedp.Func(func(ctx context.Context, _ *chromedp.Target) error {
		_, err := chromedp.Call(ctx, emulation.SetEmulatedMedia, media)
		return err
	}))
}

// Eval returns the value of a JavaScript expression, or of the promise that it gives, decoded as JSON.
func Eval[T any](p *Page, expression string) T {
	p.t.Helper()
	return run(p, "evaluating "+expression, chromedp.Evaluate[T](expression, chromedp.EvalAwaitPromise))
}

// WaitFor returns once a JavaScript expression is truthy.
func (p *Page) WaitFor(condition string) {
	p.t.Helper()
	poll := `new Promise((done, fail) => {
		const poll = () => { try { (` + condition + `) ? done(true) : setTimeout(poll, 50) } catch (e) { fail(e) } };
		poll();
	})`
	run(p, "waiting for "+condition, chromedp.Evaluate[bool](poll, chromedp.EvalAwaitPromise))
}

// Click presses the mouse on the first element that a CSS selector matches, once it is visible.
func (p *Page) Click(selector string) {
	p.t.Helper()
	run(p, "clicking "+selector, chromedp.Click(chromedp.CSS(selector)))
}

// Screenshot saves the whole page as a PNG file.
func (p *Page) Screenshot(path string) {
	p.t.Helper()
	const lossless = 100
	image := run(p, "taking a screenshot", chromedp.FullScreenshot(lossless))
	if err := os.WriteFile(path, image, 0o600); err != nil {
		p.t.Fatal(err)
	}
}

//go:embed layout.js
var layoutScript string

// LayoutFaults says whether the page scrolls sideways, and lists the visible text that is cut off, overlaps other
// text or is drawn under 11 px. Text is not cut off if it can be scrolled to, or if it ends in an ellipsis inside
// an element with a title.
func (p *Page) LayoutFaults() []string {
	p.t.Helper()
	return run(p, "checking the layout", chromedp.Evaluate[[]string](layoutScript))
}

// ScriptErrors returns the exceptions that no script caught.
func (p *Page) ScriptErrors() []string { return p.snapshot(&p.errors) }

// Dialogs returns the message of each alert, confirm and prompt. They are dismissed as they open.
func (p *Page) Dialogs() []string { return p.snapshot(&p.dialogs) }

// Requests returns every URL that was asked for, the pages' own included.
func (p *Page) Requests() []string { return p.snapshot(&p.requests) }

func (p *Page) snapshot(list *[]string) []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(*list)
}
