package report_test

import (
	"bytes"
	"context"
	"encoding/json"
	"html"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/headwater/headwater/engine/report"
	"github.com/headwater/headwater/internal/prereq"
)

// A view is what Chromium made of a page.
type view struct {
	// Sections has the visible text of each, by id.
	Sections map[string]string
	// Foreign lists the elements that could run or load something.
	Foreign []string
	// Spans counts the timeline's visible marks, and Tasks the attempts that they stand for.
	Spans, Tasks int
	// Astray counts the lineage's nodes that are not level with their text, and Kept its squares.
	Astray, Kept int
	Overflows    bool
}

// probe measures the report from a page around it, since the report itself allows no script.
const probe = `<!doctype html><iframe src="/report" width="1280" height="900"></iframe><pre></pre><script>
onload = () => {
  const page = frames[0].document, all = selector => [...page.querySelectorAll(selector)]
  const middle = e => { const box = e.getBoundingClientRect(); return box.top + box.height / 2 }
  const lines = all('.lineage li:not(.heading)'), spans = all('.lane i').filter(e => e.offsetWidth && e.offsetHeight)
  document.querySelector('pre').textContent = JSON.stringify({
    sections: Object.fromEntries(all('section').map(e => [e.id, e.innerText])),
    foreign: all('script, img, iframe, object, [src], [onerror], [href]:not([href^="#"], [href^="data:"])').map(e => e.outerHTML),
    spans: spans.length,
    tasks: spans.reduce((sum, e) => sum + Number(e.title.match(/([\d,]+) tasks/)?.[1].replace(',', '') ?? 1), 0),
    astray: all('.lineage :is(circle, rect)').filter((e, i) => Math.abs(middle(e) - middle(lines[i])) > 1).length,
    kept: all('.lineage rect').length,
    overflows: page.documentElement.scrollWidth > page.documentElement.clientWidth,
  })
}
</script>`

// browse opens a report in headless Chromium, and checks what holds for every page.
func browse(t *testing.T, r *report.Report) (v view) {
	t.Helper()
	var page bytes.Buffer
	check(t, r.WriteHTML(&page))
	var (
		mu       sync.Mutex
		requests []string
	)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		switch request.URL.Path {
		case "/":
			_, _ = w.Write([]byte(probe))
		case "/report":
			_, _ = w.Write(page.Bytes())
		case "/favicon.ico": // the probe's
		default:
			requests = append(requests, request.URL.Path)
		}
	}))
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	var messages bytes.Buffer
	chromium := exec.CommandContext(ctx, "chromium", "--headless", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage", "--user-data-dir="+t.TempDir(),
		"--disable-background-networking", "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--dump-dom", server.URL)
	chromium.Stderr = &messages
	dom, err := chromium.Output()
	server.Close()
	found := regexp.MustCompile(`(?s)<pre>(\{.*?)</pre>`).FindSubmatch(dom)
	if err != nil || found == nil {
		t.Fatalf("chromium: %v\n%s", err, &messages)
	}
	check(t, json.Unmarshal([]byte(html.UnescapeString(string(found[1]))), &v))
	if foreign := slices.Concat(requests, v.Foreign); len(foreign) > 0 || v.Astray > 0 || v.Overflows {
		t.Errorf("foreign: %q; nodes astray: %d; too wide: %v", foreign, v.Astray, v.Overflows)
	}
	return v
}

func (v view) shows(t *testing.T, section string, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if !strings.Contains(v.Sections[section], text) {
			t.Errorf("the section %s lacks %q:\n%s", section, text, v.Sections[section])
		}
	}
}

func TestBrowser(t *testing.T) {
	if _, err := exec.LookPath("chromium"); err != nil {
		prereq.Missing(t, "chromium")
	}
	t.Run("three stages", func(t *testing.T) {
		o := run(t, `datasets:
  orders: [read: examples/data/orders.parquet, persist: memory, {aggregate: {by: [status], compute: [count(*) AS n]}}, checkpoint: local]
  most: [from: orders, sort: [n], print: csv]`, 0, nil)
		v := browse(t, o.Report)
		v.shows(t, "lineage", "orders.parquet", "cached: memory", "local checkpoint", "most: sort")
		v.shows(t, "stages", "orders: scan, combine", "1,000", "no pref")
		v.shows(t, "cache", "orders", "1 of 1")
		v.shows(t, "plugins", "parquet")
		v.shows(t, "advice", "persist used once", "Remove its persist step.")
		if len(o.Stages) != 3 || v.Tasks != o.Tasks || v.Kept != 2 {
			t.Errorf("%d stages; %d of %d tasks drawn; %d nodes kept", len(o.Stages), v.Tasks, o.Tasks, v.Kept)
		}
	})
	t.Run("ten thousand tasks", func(t *testing.T) {
		o := run(t, "datasets: {a: [read: examples/data/orders.parquet, repartition: 10000, print: csv]}", 0, nil)
		v := browse(t, o.Report)
		if v.shows(t, "stages", "10,000"); v.Tasks != 10_001 || v.Spans > 4000 {
			t.Errorf("%d marks stand for %d tasks", v.Spans, v.Tasks)
		}
	})
	t.Run("names and keys stay text in a failed run", func(t *testing.T) {
		const markup = `"></title><img src=/loaded onerror=alert(1)><script>alert(1)</script>`
		const key = `<img src=/key>`
		source := strings.NewReplacer(
			"pairs:", "'"+markup+"':",
			"- repartition: {by: [status]", "- derive: [\"concat('"+key+"', status) AS status\"]\n    - repartition: {by: [status]",
		).Replace(read(t, "examples/troubles/skew.yaml"))
		o := run(t, source+"  bad: [from: others, derive: [\"CAST(concat('"+key+"', status) AS int) AS n\"], print: csv]\n", 0, nil)
		o.Title = markup
		v := browse(t, o.Report)
		v.shows(t, "advice", markup, key+"shipped")
		v.shows(t, "lineage", markup, key)
		v.shows(t, "error", key)
		v.shows(t, "failures", key)
		v.shows(t, "stages", "stopped")
	})
}
