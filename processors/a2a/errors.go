package a2a

import (
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"example.com/sluice/events"
)

// An Error is one that the gateway answers a call with. Its message never quotes what a guardrail found.
type Error struct {
	// Code is that of JSON-RPC. Status and Name are those of REST.
	Code, Status int
	Name, Reason string
	Message      string
	// Details go in the error's ErrorInfo.
	Details map[string]string
}

// The kinds of Error. Those that A2A has no code for have one outside its range.
var (
	NotJSON        = Error{Code: -32700, Status: 400, Name: "INVALID_ARGUMENT", Reason: "PARSE_ERROR"}
	InvalidRequest = Error{Code: -32600, Status: 400, Name: "INVALID_ARGUMENT", Reason: "INVALID_REQUEST"}
	NoSuchMethod   = Error{Code: -32601, Status: 404, Name: "NOT_FOUND", Reason: "METHOD_NOT_FOUND"}
	InvalidParams  = Error{Code: -32602, Status: 400, Name: "INVALID_ARGUMENT", Reason: "INVALID_PARAMS"}
	Unreachable    = Error{Code: -32603, Status: 502, Name: "UNAVAILABLE", Reason: "AGENT_UNREACHABLE"}
	TimedOut       = Error{Code: -32603, Status: 504, Name: "DEADLINE_EXCEEDED", Reason: "AGENT_TIMED_OUT"}
	Unavailable    = Error{Code: -32603, Status: 503, Name: "UNAVAILABLE", Reason: "GATEWAY_UNAVAILABLE"}
	TaskNotFound   = Error{Code: -32001, Status: 404, Name: "NOT_FOUND", Reason: "TASK_NOT_FOUND"}
	NotSupported   = Error{Code: -32005, Status: 415, Name: "INVALID_ARGUMENT", Reason: "CONTENT_TYPE_NOT_SUPPORTED"}
	InvalidReply   = Error{Code: -32006, Status: 502, Name: "INTERNAL", Reason: "INVALID_AGENT_RESPONSE"}
	Blocked        = Error{Code: -31001, Status: 403, Name: "PERMISSION_DENIED", Reason: "BLOCKED"}
	NotGranted     = Error{Code: -31002, Status: 403, Name: "PERMISSION_DENIED", Reason: "NOT_GRANTED"}
	RateLimited    = Error{Code: -31003, Status: 429, Name: "RESOURCE_EXHAUSTED", Reason: "RATE_LIMITED"}
	TooLarge       = Error{Code: -31004, Status: 413, Name: "INVALID_ARGUMENT", Reason: "TOO_LARGE"}
)

// Because returns an error of this kind.
func (e Error) Because(format string, args ...any) *Error {
	e.Message = fmt.Sprintf(format, args...)
	return &e
}

func (e *Error) Error() string { return e.Message }

// ErrorOf returns the error for a request that Parse refused.
func ErrorOf(err error) *Error {
	kind := NotJSON
	switch events.AsRejection(err, events.CodeMalformed).Code {
	case events.CodeTooLarge:
		kind = TooLarge
	case events.CodeInvalid:
		kind = InvalidRequest
	}
	return kind.Because("the body was refused: %v", err)
}

// Answer returns an error in the request's dialect, with its id byte for byte. Clients of JSON-RPC read an
// error only under status 200, so another is kept for those that HTTP's own machinery acts on.
func (r *Request) Answer(e *Error) (status int, body []byte) {
	domain := "a2a-protocol.org"
	if e.Code > -32000 || e.Code == Unavailable.Code {
		domain = "sluice"
	}
	info := map[string]any{"@type": "type.googleapis.com/google.rpc.ErrorInfo", "reason": e.Reason, "domain": domain}
	if len(e.Details) > 0 {
		info["metadata"] = e.Details
	}
	var answer any = map[string]any{"error": map[string]any{"code": e.Status, "status": e.Name, "message": e.Message, "details": []any{info}}}
	if status = e.Status; !r.IsREST {
		var data any = []any{info}
		if r.Old {
			data = info
		}
		answer = map[string]any{"jsonrpc": "2.0", "id": jsontext.Value(r.id), "error": map[string]any{"code": e.Code, "message": e.Message, "data": data}}
		if e.Code <= -32000 && e.Reason != Unavailable.Reason || e.Code == Blocked.Code {
			status = 200
		}
	}
	body, _ = json.Marshal(answer, json.Deterministic(true), events.LenientText, jsontext.PreserveRawStrings(true)) // it holds only plain values
	return status, body
}
