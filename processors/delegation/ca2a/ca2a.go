// Package ca2a is the Confidential A2A profile, byte for byte as ca2a-runtime 0.4.0 speaks it: delegation
// chains, revocation, holder proofs, channel offers, sealed payloads and provenance records.
//
// Times are Unix seconds and keys are lowercase hex, as on the wire. The caller supplies the time and the randomness.
package ca2a

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// URI names the profile in agent cards and in the A2A-Extensions header, and starts its metadata keys.
const URI = "https://agentrust-io.com/extensions/ca2a/v0.1"

// ExtensionsHeader is where a client opts in, and where a server confirms.
const ExtensionsHeader = "A2A-Extensions"

// OptedIn reports whether the values of ExtensionsHeader name the profile.
func OptedIn(values []string) bool {
	return slices.ContainsFunc(strings.Split(strings.Join(values, ","), ","), func(item string) bool { return strings.TrimSpace(item) == URI })
}

// An Extension is an entry in an agent card's capabilities.extensions.
type Extension struct {
	URI         string            `json:"uri"`
	Description string            `json:"description"`
	Required    bool              `json:"required"`
	Params      map[string]string `json:"params"`
}

// CardExtension returns the entry of a callee that asks for RequireNone, RequireAny or RequireHardware.
func CardExtension(required bool, attestation string) Extension {
	return Extension{URI, "Confidential A2A v0.1", required, map[string]string{"require_caller_attestation": attestation}}
}

// The profile's error codes.
const (
	InvalidCredential    = "INVALID_CREDENTIAL"
	UntrustedRoot        = "UNTRUSTED_DELEGATION_ROOT"
	ScopeEscalation      = "SCOPE_ESCALATION"
	BrokenLink           = "BROKEN_DELEGATION_LINK"
	DepthExceeded        = "DELEGATION_DEPTH_EXCEEDED"
	CredentialReplay     = "CREDENTIAL_REPLAY"
	NotYetValid          = "CREDENTIAL_NOT_YET_VALID"
	Expired              = "CREDENTIAL_EXPIRED"
	Revoked              = "CREDENTIAL_REVOKED"
	RevocationUnknown    = "REVOCATION_STATUS_UNKNOWN"
	InvalidRevocation    = "INVALID_REVOCATION"
	HolderProofInvalid   = "HOLDER_PROOF_INVALID"
	AttestationFailed    = "ATTESTATION_FAILED"
	ScopeNotPermitted    = "SCOPE_NOT_PERMITTED"
	SealedChannelError   = "SEALED_CHANNEL_ERROR"
	ProvenanceLinkBroken = "PROVENANCE_LINK_BROKEN"
	TraceRecordInvalid   = "TRACE_RECORD_INVALID"
	TraceDigestUnknown   = "TRACE_DIGEST_UNSUPPORTED"
	TransportError       = "TRANSPORT_ERROR"
	ResponseNotAuthentic = "RESPONSE_AUTHENTICATION_FAILED"
)

// An Error is a refusal with one of the profile's codes.
type Error struct{ Code, Reason string }

func (e *Error) Error() string { return e.Code + ": " + e.Reason }

// Errorf returns an *Error.
func Errorf(code, format string, args ...any) error {
	return &Error{code, fmt.Sprintf(format, args...)}
}

// AsError returns the *Error in err, which is not nil. Any other failure gets the profile's catch-all code.
func AsError(err error) *Error {
	if refusal, ok := errors.AsType[*Error](err); ok {
		return refusal
	}
	return &Error{"CA2A_ERROR", err.Error()}
}

// Status returns the HTTP status that goes with the code.
func (e *Error) Status() int {
	switch e.Code {
	case InvalidCredential, TransportError, InvalidRevocation, ResponseNotAuthentic:
		return 400
	case HolderProofInvalid:
		return 401
	case UntrustedRoot, ScopeEscalation, DepthExceeded, NotYetValid, Expired, Revoked, ScopeNotPermitted:
		return 403
	case BrokenLink, CredentialReplay, ProvenanceLinkBroken:
		return 409
	case AttestationFailed:
		return 412
	case TraceRecordInvalid:
		return 422
	case TraceDigestUnknown:
		return 501
	case RevocationUnknown:
		return 503
	}
	return 500
}
