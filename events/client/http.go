package client

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"example.com/sluice/events"
)

// TenantHeader carries a Client's Tenant.
const TenantHeader = "Sluice-Tenant"

// A Client calls the HTTP API. It is safe for concurrent use.
type Client struct {
	URL, APIKey string
	// Tenant, if set, is the tenant that an admin key of the default tenant acts for.
	Tenant string
	HTTP   *http.Client
}

// New returns a client of the server at an origin, such as http://127.0.0.1:7480.
func New(origin, apiKey string) *Client {
	return &Client{URL: strings.TrimSuffix(strings.TrimRight(origin, "/"), "/v1"), APIKey: apiKey, HTTP: http.DefaultClient}
}

// An APIError is the server's refusal of a request.
type APIError struct {
	Status  int    `json:"-"`
	Message string `json:"error"`
	Reason  string `json:"reason,omitempty"`
	Code    string `json:"code,omitempty"`
	// AuditID is set if the refusal is a recorded verdict.
	AuditID string `json:"audit_id,omitempty"`
}

func (e *APIError) Error() string {
	if e.Reason != "" {
		return e.Message + ": " + e.Reason
	}
	return e.Message
}

// Send makes a request and returns a successful response, whose body the caller closes. A refusal is an *APIError.
func (c *Client) Send(ctx context.Context, method, path string, body []byte) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, c.URL+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+c.APIKey)
	request.Header.Set("Content-Type", "application/json")
	if c.Tenant != "" {
		request.Header.Set(TenantHeader, c.Tenant)
	}
	response, err := c.HTTP.Do(request)
	if err != nil || response.StatusCode < http.StatusMultipleChoices {
		return response, err
	}
	defer response.Body.Close()
	refusal := &APIError{Status: response.StatusCode, Message: response.Status}
	_ = json.UnmarshalRead(io.LimitReader(response.Body, 1<<20), refusal) // a proxy's error need not be JSON
	return nil, refusal
}

// Call sends in as JSON and reads the answer into out. Either may be nil.
func (c *Client) Call(ctx context.Context, method, path string, in, out any) (err error) {
	var body []byte
	if in != nil {
		if body, err = json.Marshal(in); err != nil {
			return err
		}
	}
	response, err := c.Send(ctx, method, path, body)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if out == nil {
		_, err = io.Copy(io.Discard, response.Body)
		return err
	}
	if err := json.UnmarshalRead(response.Body, out); err != nil {
		return fmt.Errorf("read the answer to %s: %w", path, err)
	}
	return nil
}

// List returns up to limit items of a list, or all if it is 0. In each page they are under a name.
func (c *Client) List(ctx context.Context, path, name string, limit int) (all []jsontext.Value, err error) {
	const maxPage = 1000
	separator := "?"
	if strings.Contains(path, "?") {
		separator = "&"
	}
	for cursor := ""; ; {
		var page struct {
			NextCursor string                      `json:"nextCursor"`
			Items      map[string][]jsontext.Value `json:",embed"`
		}
		if err := c.Call(ctx, http.MethodGet, fmt.Sprintf("%s%slimit=%d&cursor=%s", path, separator, min(cmp.Or(limit, maxPage), maxPage), url.QueryEscape(cursor)), nil, &page); err != nil {
			return nil, err
		}
		if all, cursor = append(all, page.Items[name]...), page.NextCursor; cursor == "" || limit > 0 && len(all) >= limit {
			return all[:min(cmp.Or(limit, len(all)), len(all))], nil
		}
	}
}

// Evaluate asks whether an action may go ahead.
func (c *Client) Evaluate(ctx context.Context, action *events.Action) (*events.Answer, error) {
	var answer events.Answer
	if err := c.Call(ctx, http.MethodPost, "/v1/evaluate", action, &answer); err != nil {
		return nil, err
	}
	if answer.AuditID == "" {
		return nil, errors.New("the answer holds no verdict")
	}
	return &answer, nil
}

// Connection returns the logins of the key's tenant. The key needs the admin permission.
func (c *Client) Connection(ctx context.Context) (*Connection, error) {
	var connection Connection
	return &connection, c.Call(ctx, http.MethodGet, "/v1/connection", nil, &connection)
}
