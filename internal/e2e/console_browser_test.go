package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"example.com/sluice/internal/testenv"
)

// A tab drives Chromium as a person would: with real clicks and keys.
type tab struct {
	t   *testing.T
	ctx context.Context
}

// openBrowser fails the test at its end if a page threw, or broke its content policy.
func openBrowser(t *testing.T) tab {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(testenv.Tool(t, "chromium")), chromedp.WindowSize(1360, 1000),
		chromedp.DisableGPU, chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true), chromedp.StartTimeout(testenv.Patience))
	allocator, stop := chromedp.NewExecAllocator(context.WithoutCancel(t.Context()), options...)
	ctx, cancel := chromedp.NewContext(allocator)
	b := tab{t, ctx}
	var faults testenv.Buffer
	t.Cleanup(func() {
		cancel()
		if stop(); faults.String() != "" {
			t.Errorf("the browser reported:\n%s", &faults)
		}
	})
	testenv.Must(t, chromedp.Do(ctx))
	messages := chromedp.Console(ctx)
	go func() {
		for message, err := range messages {
			if err == nil && (message.Exception != nil || message.Source == "security") {
				fmt.Fprintln(&faults, message.Text)
			}
		}
	}()
	return b
}

func (b tab) in(t *testing.T) tab { return tab{t, b.ctx} }

func (b tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, testenv.Patience)
	defer cancel()
	testenv.Must(b.t, chromedp.Do(ctx, steps...))
}

// script fills an expression's verbs with strings.
func script(format string, texts ...string) string {
	values := make([]any, len(texts))
	for i, text := range texts {
		values[i], _ = json.Marshal(text)
	}
	return fmt.Sprintf(format, values...)
}

func (b tab) read(format string, texts ...string) string {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+script(format, texts...)+")"))
	testenv.Must(b.t, err)
	return value
}

func (b tab) await(format string, texts ...string) {
	b.t.Helper()
	for deadline := time.Now().Add(testenv.Patience / 3); ; time.Sleep(20 * time.Millisecond) {
		// It fails while a document is being replaced.
		if holds, _ := chromedp.Run(b.ctx, chromedp.Evaluate[bool]("Boolean("+script(format, texts...)+")")); holds {
			return
		}
		if time.Now().After(deadline) {
			b.t.Fatalf("gave up waiting for %s in:\n%s", script(format, texts...), b.read("document.body.innerText"))
		}
	}
}

const withText = "[...document.querySelectorAll(%s)].find((e) => e.textContent.includes(%s))"

// see waits for each text to be in an element that a selector matches.
func (b tab) see(selector string, texts ...string) {
	b.t.Helper()
	for _, text := range texts {
		b.await(withText, selector, text)
	}
}

func (b tab) settle() {
	b.t.Helper()
	b.await(`document.querySelector("main") && !document.querySelector("[aria-busy]")`)
}

func (b tab) wantTexts(selector string, want ...string) {
	b.t.Helper()
	b.await(`[...document.querySelectorAll(%s)].map((e) => e.textContent).join("|") === %s`, selector, strings.Join(want, "|"))
}

func (b tab) click(selector, text string) {
	b.t.Helper()
	b.see(selector, text)
	b.settle()
	var x, y float64
	_, err := fmt.Sscan(b.read(`((e) => { e.scrollIntoView({block: "center"}); const r = e.getClientRects()[0]; return (r.x + 4) + " " + (r.y + r.height / 2) })(`+withText+")", selector, text), &x, &y)
	testenv.Must(b.t, err)
	// The pointer leaves again, since lists hold still under it.
	b.do(chromedp.MouseClickXY(x, y), chromedp.MouseEvent("mouseMoved", 0, 0))
}

func (b tab) press(keys string) {
	b.t.Helper()
	b.do(chromedp.KeyEvent(keys))
}

// paste replaces a field's text, and leaves the focus in it.
func (b tab) paste(selector, text string) {
	b.t.Helper()
	b.await("document.querySelector(%s)", selector)
	b.read(`((e) => { e.focus(); e.select(); return document.execCommand("insertText", false, %s) })(document.querySelector(%s))`, text, selector)
}

// visit shows a page, and waits for its data.
func (b tab) visit(page string) {
	b.t.Helper()
	b.read(`(history.pushState(null, "", %s), dispatchEvent(new HashChangeEvent("hashchange")))`, "#/"+page)
	b.settle()
}

// follow opens a link in a new document.
func (b tab) follow(link string) {
	b.t.Helper()
	b.do(chromedp.Navigate("about:blank"), chromedp.Navigate(link))
	b.settle()
}
