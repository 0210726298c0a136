// Command headwater-plugin-tickets reads a help desk's HTTP API, which is
// paginated, rate-limited and wants a token:
//
//	GET /tickets?page=1&per_page=100&status=open
//	{"total": 250, "tickets": [{"id": 1, "title": "...", ...}, ...]}
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"strconv"
	"time"

	"github.com/headwater/headwater/sdk"
)

type api struct {
	Token    string        `option:"token,required,secret" help:"the API token"`
	PageSize int           `option:"page_size" default:"100" help:"tickets a request"`
	Timeout  time.Duration `option:"timeout" default:"30s" help:"how long a request may take"`
}

type ticket struct {
	ID       int64
	Title    string
	Status   string
	Assignee *string
	Tags     []string
	Opened   time.Time
}

type page struct {
	Total   int
	Tickets []ticket
}

// Traits say that tickets change as they are read, and that the API is to be spared.
func (api) Traits() sdk.Traits { return sdk.Traits{Repeats: sdk.Unrepeatable, MaxConcurrency: 4} }

// Pushdown is inexact because the API takes one status, and a scan may have several.
func (api) Pushdown(f sdk.Filter) sdk.Pushdown {
	if f.Column == "status" && f.Op == sdk.Equal {
		return sdk.Inexact
	}
	return sdk.Unapplied
}

// Partitions are single pages, so that a refused request wastes no earlier one.
func (a api) Partitions(ctx context.Context, scan sdk.Scan) (numbers []int, err error) {
	if a.PageSize < 1 {
		return nil, sdk.Permanent(errors.New("the option page_size must be 1 or more"))
	}
	first, err := a.get(ctx, scan, 1)
	if err == nil && len(first.Tickets) < min(a.PageSize, first.Total) {
		err = sdk.Permanent(fmt.Errorf("the API gives %d tickets a page; lower the option page_size", len(first.Tickets)))
	}
	if scan.Limit > 0 {
		first.Total = min(first.Total, int(scan.Limit))
	}
	for at := 0; at < first.Total; at += a.PageSize {
		numbers = append(numbers, len(numbers)+1)
	}
	return numbers, err
}

func (a api) Read(ctx context.Context, scan sdk.Scan, number int, out *sdk.Rows[ticket]) error {
	p, err := a.get(ctx, scan, number)
	for i := 0; err == nil && i < len(p.Tickets); i++ {
		err = out.Add(p.Tickets[i])
	}
	return err
}

func (a api) get(ctx context.Context, scan sdk.Scan, number int) (p page, err error) {
	ctx, cancel := context.WithTimeout(ctx, a.Timeout)
	defer cancel()
	query := url.Values{"page": {strconv.Itoa(number)}, "per_page": {strconv.Itoa(a.PageSize)}}
	if len(scan.Filters) > 0 {
		query.Set("status", scan.Filters[0].Value(0).(string))
	}
	_, host, _ := sdk.SplitURL(scan.URL)
	address := url.URL{Scheme: "https", Host: host, Path: "/tickets", RawQuery: query.Encode()}
	if ip, err := netip.ParseAddr(address.Hostname()); err == nil && ip.IsLoopback() {
		address.Scheme = "http" // the token stays on this machine
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return p, sdk.Permanent(err)
	}
	request.Header.Set("Authorization", "Bearer "+a.Token)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return p, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return p, refusal(response)
	}
	return p, json.NewDecoder(response.Body).Decode(&p)
}

// refusal tells the engine whether to wait, to try again or to give up.
func refusal(response *http.Response) error {
	body, _ := io.ReadAll(io.LimitReader(response.Body, 4096))
	err := fmt.Errorf("GET %s: %s: %s", response.Request.URL, response.Status, body)
	switch {
	case response.StatusCode == http.StatusTooManyRequests:
		seconds, unsaid := strconv.ParseFloat(response.Header.Get("Retry-After"), 64)
		if unsaid != nil {
			seconds = 1
		}
		return sdk.RetryAfter(err, time.Duration(seconds*float64(time.Second)))
	case response.StatusCode < http.StatusInternalServerError:
		return sdk.Permanent(err)
	}
	return err
}

func plugin() sdk.Plugin {
	return sdk.Plugin{
		Name: "tickets", Version: "0.1.0", Summary: "a help desk's tickets, at tickets://HOST",
		Schemes: []string{"tickets"}, Source: sdk.NewSource(api{}),
	}
}

func main() { sdk.Serve(plugin()) }
