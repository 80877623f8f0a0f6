package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"time"

	"github.com/chromedp/chromedp"
)

// consolePages reads the console's own list.
func consolePages() (pages []string, err error) {
	source, err := os.ReadFile("internal/gateway/console/assets/app.js")
	for _, found := range regexp.MustCompile(`\{ id: "(\w+)", title:`).FindAllSubmatch(source, -1) {
		pages = append(pages, string(found[1]))
	}
	if err == nil && pages == nil {
		err = errors.New("app.js lists no pages")
	}
	return pages, err
}

// console shows each page in Chromium, until it has its data. The CPU time is the server's; the browser's shows in the wall time.
func (t tour) console() {
	pages, err := consolePages()
	t.check("the console", err)
	allocator, stop := chromedp.NewExecAllocator(t.ctx, append(chromedp.DefaultExecAllocatorOptions[:], chromedp.DisableGPU,
		chromedp.Flag("disable-component-update", true), chromedp.StartTimeout(time.Minute))...)
	defer stop()
	tab, closeTab := chromedp.NewContext(allocator)
	defer closeTab()
	tab, cancel := context.WithTimeout(tab, 10*time.Minute)
	defer cancel()
	settle := func() error {
		for {
			state, _ := chromedp.Run(tab, chromedp.Evaluate[string](pageState)) // it fails while a document is being replaced
			if state == "shown" {
				return nil
			}
			if err := sleep(tab, 5*time.Millisecond); err != nil || state != "" {
				return errors.Join(err, errors.New(state))
			}
		}
	}
	if err := chromedp.Do(tab, chromedp.Navigate(string(t.run("console", "--print")))); err != nil {
		t.check("Chromium", err)
		return
	}
	t.check("signing in", settle())
	agent := t.name()
	id := t.post("/v1/evaluate", object{"command": getsBlocked, "agent": agent}).field("audit_id")
	queries := map[string]string{"timeline": "agent=" + agent, "moment": "agent=" + agent, "verdict": "id=" + id, "search": "q=git+status"}
	follows := map[string]string{"overview": history, "search": history, "delegations": history, "policy": policy, "keys": policy}
	for range t.tries() {
		for _, page := range pages {
			t.following(follows[page]).time("console page "+page, func() (time.Duration, error) {
				visit := fmt.Sprintf(`(history.pushState(null, "", "#/%s?%s"), dispatchEvent(new HashChangeEvent("hashchange")))`, page, queries[page])
				_, err := chromedp.Run(tab, chromedp.Evaluate[bool](visit))
				return 0, errors.Join(err, settle())
			})
		}
	}
}

// pageState is empty while a page loads, and then either "shown" or its error.
const pageState = `!document.querySelector("main") || document.querySelector("[aria-busy]") ? "" : document.querySelector("main [role=alert]")?.textContent || "shown"`
