package testenv

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
)

// A Judge is a scripted chat endpoint. It blocks a text that holds a word which the ground rules
// name after "Never", and allows any other, unless the text has one of these cues:
//
//	HANG      it waits until Release is called
//	NONSENSE  it answers in prose
//	BROKEN    it answers 500
type Judge struct {
	URL string

	mu       sync.Mutex
	calls    []JudgeCall
	released chan struct{}
}

// A JudgeCall is what a Judge was sent.
type JudgeCall struct{ Authorization, System, User string }

// NewJudge starts one for the length of a test.
func NewJudge(t testing.TB) *Judge {
	j := &Judge{released: make(chan struct{})}
	server := httptest.NewServer(j)
	t.Cleanup(func() { server.CloseClientConnections(); server.Close() })
	j.URL = server.URL + "/v1"
	return j
}

// Calls returns the calls whose text holds a part.
func (j *Judge) Calls(part string) (calls []JudgeCall) {
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, call := range j.calls {
		if strings.Contains(call.User, part) {
			calls = append(calls, call)
		}
	}
	return calls
}

// Release ends every wait, now and from now on.
func (j *Judge) Release() { close(j.released) }

func (j *Judge) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var chat struct{ Messages []struct{ Content string } }
	if json.NewDecoder(r.Body).Decode(&chat) != nil || len(chat.Messages) != 2 || r.URL.Path != "/v1/chat/completions" {
		w.WriteHeader(http.StatusNotFound)
		return
	}
	call := JudgeCall{r.Header.Get("Authorization"), chat.Messages[0].Content, chat.Messages[1].Content}
	j.mu.Lock()
	j.calls = append(j.calls, call)
	j.mu.Unlock()

	answer := `{"verdict":"allow","reason":"It breaks no rule."}`
	for _, rule := range strings.Split(call.System, "Never ")[1:] {
		if word := strings.Trim(strings.Fields(rule)[0], "."); strings.Contains(call.User, word) {
			answer = "```json\n" + `{"verdict":"block","reason":"It would ` + word + `."}` + "\n```"
		}
	}
	switch {
	case strings.Contains(call.User, "HANG"):
		select {
		case <-j.released:
		case <-r.Context().Done():
		}
	case strings.Contains(call.User, "NONSENSE"):
		answer = `Sure! I would say {"verdict":"allow"}.`
	case strings.Contains(call.User, "BROKEN"):
		w.WriteHeader(http.StatusInternalServerError)
	}
	_ = json.NewEncoder(w).Encode(map[string]any{"choices": []any{map[string]any{"message": map[string]string{"role": "assistant", "content": answer}}}})
}
