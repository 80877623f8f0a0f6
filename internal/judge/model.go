package judge

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"example.com/sluice/events"
	"example.com/sluice/internal/outbound"
	"example.com/sluice/processors/judging"
)

const maxAnswerBytes = 1 << 20

var errTransient = errors.New("it is not available")

// A model is an OpenAI-compatible chat endpoint.
type model struct {
	owner             string
	client            *http.Client
	url, name, apiKey string
	timeout           time.Duration
}

type chatMessage struct {
	Role    string `json:"role"`
	Content string `json:"content"`
}

type chatRequest struct {
	Model          string         `json:"model"`
	Messages       []chatMessage  `json:"messages"`
	Temperature    *float64       `json:"temperature,omitzero"`
	MaxTokens      int            `json:"max_tokens,omitzero"`
	ResponseFormat jsontext.Value `json:"response_format,omitzero"`
}

var strictFormat = jsontext.Value(`{"type":"json_schema","json_schema":{"name":"judgement","strict":true,"schema":` + judging.AnswerSchema + `}}`)

func (m *model) ask(ctx context.Context, groundRules, evidence string) (*events.Judgement, error) {
	plain := chatRequest{Model: m.name, Messages: []chatMessage{{"system", judging.Instructions(groundRules)}, {"user", evidence}}}
	tuned := plain
	tuned.Temperature, tuned.MaxTokens, tuned.ResponseFormat = new(0.0), 1024, strictFormat
	status, body, err := m.post(ctx, &tuned)
	if status == http.StatusBadRequest { // some models take none of the three; the answer is checked as strictly
		status, body, err = m.post(ctx, &plain)
	}
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case errors.Is(err, outbound.ErrPrivate):
		return nil, fmt.Errorf("it is at %w", outbound.ErrPrivate)
	case err != nil:
		return nil, fmt.Errorf("%w (%w)", errTransient, err)
	case status == http.StatusTooManyRequests || status >= http.StatusInternalServerError:
		return nil, fmt.Errorf("%w (HTTP %d)", errTransient, status)
	case status != http.StatusOK: // the body is left out, since it may quote the API key
		return nil, fmt.Errorf("it answered HTTP %d; check its URL, model and API key", status)
	}
	var completion struct {
		Choices []struct {
			Message chatMessage `json:"message"`
		} `json:"choices"`
	}
	if json.Unmarshal(body, &completion) != nil || len(completion.Choices) == 0 {
		return nil, errors.New("its answer was not a chat completion")
	}
	return judging.Parse(completion.Choices[0].Message.Content)
}

func (m *model) post(ctx context.Context, chat *chatRequest) (status int, body []byte, err error) {
	if body, err = json.Marshal(chat); err != nil {
		return 0, nil, err
	}
	const path = "/chat/completions"
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, strings.TrimSuffix(strings.TrimRight(m.url, "/"), path)+path, bytes.NewReader(body))
	if err != nil {
		return 0, nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	if m.apiKey != "" {
		request.Header.Set("Authorization", "Bearer "+m.apiKey)
	}
	response, err := m.client.Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return 0, nil, failure.Err // without the URL, which is not the agent's to see
	}
	defer response.Body.Close()
	body, err = io.ReadAll(io.LimitReader(response.Body, maxAnswerBytes))
	return response.StatusCode, body, err
}
