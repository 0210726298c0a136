package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/headwater/headwater/engine"
	"github.com/headwater/headwater/sdk"
)

func TestMain(m *testing.M) {
	engine.Init(plugin())
	os.Exit(m.Run())
}

const token, total, largestPage = "hunter2-token", 250, 100

// A desk is the API, on loopback.
type desk struct {
	url              string
	refusals         atomic.Int64 // the requests, after the first, still to be refused
	requests         atomic.Int64
	running, busiest atomic.Int64
}

func newDesk(t *testing.T) *desk {
	d := new(desk)
	server := httptest.NewServer(d)
	t.Cleanup(server.Close)
	d.url = "tickets://" + server.Listener.Addr().String()
	return d
}

func (d *desk) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	for n, most := d.running.Add(1), d.busiest.Load(); n > most && !d.busiest.CompareAndSwap(most, n); {
		most = d.busiest.Load()
	}
	time.Sleep(2 * time.Millisecond) // so that requests overlap if they may
	d.running.Add(-1)
	if given := r.Header.Get("Authorization"); given != "Bearer "+token {
		http.Error(w, "unknown: "+given, http.StatusUnauthorized)
		return
	}
	if d.requests.Add(1) > 1 && d.refusals.Add(-1) >= 0 {
		w.Header().Set("Retry-After", "0")
		w.WriteHeader(http.StatusTooManyRequests)
		return
	}
	var all []ticket
	for id := range int64(total) {
		t := ticket{ID: id, Title: fmt.Sprint("ticket ", id), Status: []string{"open", "closed", "on hold & late"}[id%3], Opened: time.Unix(id*3600, 0)}
		if id%2 == 0 {
			t.Assignee, t.Tags = new("support"), []string{"printer"}
		}
		if !r.URL.Query().Has("status") || r.FormValue("status") == t.Status {
			all = append(all, t)
		}
	}
	number, _ := strconv.Atoi(r.FormValue("page"))
	size, _ := strconv.Atoi(r.FormValue("per_page"))
	size = min(size, largestPage)
	_ = json.NewEncoder(w).Encode(page{len(all), all[min((number-1)*size, len(all)):min(number*size, len(all))]})
}

func (d *desk) source(pageSize int) engine.Source {
	return engine.Source{URL: d.url, Options: sdk.Options{"token": token, "page_size": strconv.Itoa(pageSize)}}
}

func read(t *testing.T, s engine.Source) engine.Dataset[ticket] {
	e, err := engine.New(engine.Options{Parallelism: 16, PluginPath: []string{}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { e.Close() })
	return engine.Read[ticket](t.Context(), e, s)
}

func TestConformance(t *testing.T) {
	d := newDesk(t)
	d.refusals.Store(3)
	if err := engine.TestPlugin(t.Context(), engine.Options{PluginPath: []string{}}, "tickets", d.source(100)); err != nil {
		t.Fatal(err)
	}
}

func TestARateLimitCostsNoAttempt(t *testing.T) {
	d := newDesk(t)
	d.refusals.Store(30)
	tickets := read(t, d.source(100))
	got, err := tickets.Collect(t.Context())
	if err != nil || len(got) != total || !slices.IsSortedFunc(got, func(a, b ticket) int { return int(a.ID - b.ID) }) {
		t.Fatalf("%d tickets, %v", len(got), err)
	}
}

func TestConcurrencyIsCapped(t *testing.T) {
	for users, want := range map[int]int64{0: 4, 1: 1, 9: 4} {
		d := newDesk(t)
		s := d.source(5)
		s.MaxConcurrency = users
		tickets := read(t, s)
		if got, err := tickets.Collect(t.Context()); err != nil || len(got) != total || d.busiest.Load() > want {
			t.Errorf("the user's cap is %d: %d tickets, %d requests at once, %v", users, len(got), d.busiest.Load(), err)
		}
	}
}

func TestAStatusSavesRequests(t *testing.T) {
	d := newDesk(t)
	tickets := read(t, d.source(100))
	if n, err := tickets.Where("status = 'on hold & late'").Count(t.Context()); err != nil || n != total/3 || d.requests.Load() != 2 {
		t.Fatalf("%d tickets in %d requests, %v", n, d.requests.Load(), err)
	}
}

func TestRefusals(t *testing.T) {
	d := newDesk(t)
	wrong := d.source(100)
	wrong.Options["token"] = "expired-token"
	for want, s := range map[string]engine.Source{"unknown: Bearer ***": wrong, "lower the option page_size": d.source(largestPage + 1)} {
		tickets := read(t, s)
		if _, err := tickets.Count(t.Context()); !sdk.IsPermanent(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
