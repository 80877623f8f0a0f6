package ca2a

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// A shape checks a decoded JSON value.
type shape func(any) error

func textThat(want string, holds func(string) bool) shape {
	return func(value any) error {
		if text, ok := value.(string); !ok || !holds(text) {
			return errors.New("expected " + want)
		}
		return nil
	}
}

func matching(want, pattern string) shape {
	return textThat(want, regexp.MustCompile(pattern).MatchString)
}

func oneOf(choices ...string) shape {
	return textThat("one of "+strings.Join(choices, ", "), func(text string) bool { return slices.Contains(choices, text) })
}

func integerIn(least, most float64) shape {
	return func(value any) error {
		if n, ok := value.(float64); !ok || n != math.Trunc(n) || n < least || n > most {
			return fmt.Errorf("expected an integer from %.0f to %.0f", least, most)
		}
		return nil
	}
}

func listOf(item shape) shape {
	return func(value any) error {
		items, ok := value.([]any)
		if !ok {
			return errors.New("expected an array")
		}
		for i, value := range items {
			if err := item(value); err != nil {
				return fmt.Errorf("%d: %w", i, err)
			}
		}
		return nil
	}
}

// fields is the shape of an object. A name that ends in ? is optional, and * stands for any other.
type fields map[string]shape

func (f fields) check(value any) error {
	o, ok := value.(object)
	if !ok {
		return errors.New("expected an object")
	}
	for _, name := range slices.Sorted(maps.Keys(f)) {
		if _, has := o[name]; !has && !strings.ContainsAny(name, "?*") {
			return fmt.Errorf("%s is required", name)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(o)) {
		member := f["*"]
		for _, spelling := range []string{name, name + "?"} {
			if f[spelling] != nil && !strings.HasSuffix(name, "?") {
				member = f[spelling]
			}
		}
		if member == nil {
			return fmt.Errorf("unknown field %.64q", name)
		}
		if err := member(o[name]); err != nil {
			return fmt.Errorf("%.64s: %w", name, err)
		}
	}
	return nil
}

// where adds a rule about several members.
func (f fields) where(rule string, holds func(object) bool) shape {
	return func(value any) error {
		err := f.check(value)
		if err == nil && !holds(value.(object)) {
			return errors.New(rule)
		}
		return err
	}
}

// exactValue takes any JSON whose numbers every language writes alike.
func exactValue(value any) error {
	switch value.(type) {
	case float64:
		return integerIn(-maxInteger, maxInteger)(value)
	case []any:
		return listOf(exactValue)(value)
	case object:
		return fields{"*": exactValue}.check(value)
	}
	return nil
}

// traceShape is the form of a TRACE v0.2 record.
var traceShape = sync.OnceValue(func() shape {
	const line, clock = `[^\n\r\x{2028}\x{2029}]+`, `T(\d+H(\d+M)?(\d+S)?|\d+M(\d+S)?|\d+S)`
	uriText := regexp.MustCompile(`^[A-Za-z][A-Za-z0-9+.-]*:([\w.~:/?#\[\]@!$&'()*+,;=-]|%[0-9A-Fa-f]{2})*$`)
	var (
		text   = textThat("a string", func(string) bool { return true })
		name   = textThat("a non-empty string", func(text string) bool { return text != "" })
		digest = matching("sha256: or sha384: and lowercase hex", `^sha(256:[0-9a-f]{64}|384:[0-9a-f]{96})$`)
		uri    = textThat("a URI", func(text string) bool { _, err := url.Parse(text); return err == nil && uriText.MatchString(text) })
		when   = integerIn(1_700_000_000, maxInteger)
		depth  = oneOf("surface", "builder", "transitive")
		period = matching("an ISO 8601 duration", `^P(\d+W|(\d+Y(\d+M)?(\d+D)?|\d+M(\d+D)?|\d+D)(`+clock+`)?|`+clock+`)$`)
	)
	platform := oneOf(Software, "amd-sev-snp", "arm-cca", "aws-nitro", "azure-cvm-sev-snp", "google-confidential-space", "intel-tdx", "nvidia-blackwell", "nvidia-h100", "tpm2")
	rerun := fields{"outcome": oneOf("reproduced", "diverged", "not-attempted"), "observed_digest?": digest, "reason?": name, "verifier_code_identity?": digest}.
		where("diverged needs observed_digest, and not-attempted needs reason", func(o object) bool {
			return (o["outcome"] != "diverged" || o["observed_digest"] != nil) && (o["outcome"] != "not-attempted" || o["reason"] != nil)
		})
	key := fields{"kty": text, "crv": text, "x": text, "y?": text, "n?": text, "e?": text, "kid?": text, "*": exactValue}.
		where("the key has private parts", func(o object) bool {
			return !slices.ContainsFunc([]string{"d", "p", "q", "dp", "dq", "qi", "k"}, func(part string) bool { _, has := o[part]; return has })
		})
	return fields{
		"eat_profile": oneOf(traceProfile), "iat": when, "data_class": text, "transparency?": uri, "signature?": name, "cnf": fields{"jwk": key}.check,
		"subject":          matching("a spiffe:// or did: name", `^(spiffe://[^/]+/|did:[a-z0-9]+:)`+line+`$`),
		"model":            fields{"provider": text, "model_id": text, "version?": text, "weights_digest?": digest, "aibom_uri?": uri}.check,
		"runtime":          fields{"platform": platform, "measurement": digest, "rim_uri?": uri, "nonce?": text, "firmware_version?": text}.check,
		"policy":           fields{"bundle_hash": digest, "enforcement_mode": oneOf("enforce", "advisory", "silent", "declared"), "version?": text, "policy_uri?": uri}.check,
		"build_provenance": fields{"slsa_level": integerIn(0, 3), "digest": digest, "builder?": text, "provenance_uri?": uri, "provenance_depth?": depth}.check,
		"delegation?":      fields{"parent_record_hash": digest, "credential_id": name}.check,
		"tool_transcript?": fields{"hash": digest, "call_count?": integerIn(0, maxInteger), "transcript_uri?": uri}.check,
		"origin?":          fields{"kind": oneOf("self", "third-party-control-plane", "log-import"), "producer": name, "source_event_id?": name, "ingested_at?": when}.check,
		"references?":      listOf(fields{"rel": name, "id": name, "resolver": name, "retention?": period, "digest?": digest}.check),
		"reproducibility?": fields{
			"function": name, "code_identity": digest, "code_resolver?": name, "transcript_digest": digest,
			"input_closure": listOf(fields{"id": name, "digest": digest, "resolver": name}.check),
		}.check,
		"appraisal": fields{
			"status": oneOf("affirming", "warning", "contraindicated", "none"), "verifier": uri, "policy_ref?": uri, "timestamp?": integerIn(-maxInteger, maxInteger),
			"provenance_depth_verified?": depth, "method?": oneOf("re-execution"), "re_execution?": rerun,
		}.where("method and re_execution go together", func(o object) bool { return (o["method"] == nil) == (o["re_execution"] == nil) }),
	}.where("a record that a third party made can't claim hardware", func(o object) bool {
		origin := textAt(o, "origin", "kind")
		return origin == "" || origin == "self" || textAt(o, "runtime", "platform") == Software
	})
})
