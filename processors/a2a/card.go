package a2a

import (
	"encoding/json"
	"errors"
	"maps"
	"net/url"
	"slices"
	"strings"
)

// A Card is an agent card of any version.
type Card map[string]any

// schemeName is that of the gateway's security scheme.
const schemeName = "sluice"

// elsewhere starts the gateway's path for an interface that is not under the agent's URL.
const elsewhere = "/-"

// ParseCard keeps numbers as they are written.
func ParseCard(v Value) (card Card, err error) {
	decoder := json.NewDecoder(strings.NewReader(v.Raw()))
	decoder.UseNumber()
	if decoder.Decode(&card) != nil || card["name"] == nil && card["url"] == nil && card["supportedInterfaces"] == nil {
		return nil, errors.New("it is not an agent card")
	}
	return card, nil
}

// An Interface is one way to call an agent.
type Interface struct {
	// Path is under the agent's URL on the gateway, and Upstream on the agent's own host.
	Path, Upstream string
	IsREST         bool
}

// A Mount says where an agent is, and where the gateway serves it.
type Mount struct {
	Upstream *url.URL
	Public   string
}

// place keeps only the path of an interface's URL. Calls go to the host that was registered, whatever a card says.
func (m Mount) place(text string) (i Interface, ok bool) {
	base := strings.TrimSuffix(m.Upstream.Path, "/")
	if rest, ok := strings.CutPrefix(text, m.Public); ok && (rest == "" || rest[0] == '/') {
		if i.Path, i.Upstream = strings.TrimSuffix(rest, "/"), base+rest; strings.HasPrefix(rest, elsewhere+"/") {
			i.Upstream = rest[len(elsewhere):]
		}
		return i, true
	}
	parsed, err := url.Parse(text)
	if err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" && parsed.Scheme != "" || text == "" {
		return i, false
	}
	i.Upstream = m.Upstream.ResolveReference(parsed).Path
	if i.Path, ok = strings.CutPrefix(i.Upstream, base); !ok || i.Path != "" && i.Path[0] != '/' {
		i.Path = elsewhere + i.Upstream
	}
	i.Path = strings.TrimSuffix(i.Path, "/")
	return i, true
}

// Rewrite makes a card name only the gateway: its URLs and its security scheme, with no gRPC and no signature.
// It returns the interfaces that are left.
func (c Card) Rewrite(m Mount) (all []Interface, err error) {
	hosts := []string{m.Upstream.Host}
	serve := func(entry map[string]any, binding string) bool {
		text, _ := entry["url"].(string)
		name, _ := entry[binding].(string)
		i, ok := m.place(text)
		if parsed, err := url.Parse(text); err == nil && !strings.HasPrefix(text, m.Public) && parsed.Port() != "" {
			hosts = append(hosts, parsed.Host)
		}
		if i.IsREST = strings.EqualFold(name, "HTTP+JSON"); !ok || !i.IsREST && name != "" && !strings.EqualFold(name, "JSONRPC") {
			return false
		}
		entry["url"], all = m.Public+(&url.URL{Path: i.Path}).EscapedPath(), append(all, i)
		return true
	}
	serveList := func(key, binding string) (kept []any) {
		for _, entry := range objects(c[key]) {
			if serve(entry, binding) {
				kept = append(kept, entry)
			}
		}
		if delete(c, key); kept != nil {
			c[key] = kept
		}
		return kept
	}
	c.useJSONNames()
	isOld, isNew := c["url"] != nil || c["additionalInterfaces"] != nil, c["supportedInterfaces"] != nil
	if !isOld && !isNew {
		c["url"], isOld = m.Upstream.String(), true
	}
	preferred := serve(c, "preferredTransport")
	if others := objects(serveList("additionalInterfaces", "transport")); !preferred && len(others) > 0 {
		c["url"], c["preferredTransport"] = others[0]["url"], others[0]["transport"]
	} else if !preferred {
		delete(c, "url")
		delete(c, "preferredTransport")
	}
	if serveList("supportedInterfaces", "protocolBinding"); len(all) == 0 {
		return nil, errors.New("its card has no JSON-RPC or REST interface")
	}
	c.declareSecurity(isOld, isNew)
	delete(c, "signatures")
	hideHosts(map[string]any(c), hosts, m.Public)
	return all, nil
}

// useJSONNames renames the members that ProtoJSON also takes in snake case, so that none escapes the rewrite.
func (c Card) useJSONNames() {
	rename := func(object map[string]any, names ...string) {
		for _, key := range slices.Collect(maps.Keys(object)) {
			if i := slices.IndexFunc(names, func(name string) bool { return name != key && fold(name) == fold(key) }); i >= 0 {
				object[names[i]] = object[key]
				delete(object, key)
			}
		}
	}
	rename(c, "url", "preferredTransport", "additionalInterfaces", "supportedInterfaces", "securitySchemes", "securityRequirements", "signatures")
	for _, entry := range slices.Concat(objects(c["additionalInterfaces"]), objects(c["supportedInterfaces"])) {
		rename(entry, "url", "transport", "protocolBinding")
	}
}

func objects(list any) (all []map[string]any) {
	items, _ := list.([]any)
	for _, item := range items {
		if object, ok := item.(map[string]any); ok {
			all = append(all, object)
		}
	}
	return all
}

// declareSecurity drops the agent's own schemes, since a caller's credentials never reach it.
func (c Card) declareSecurity(isOld, isNew bool) {
	for _, holder := range append(objects(c["skills"]), c) {
		delete(holder, "security")
		delete(holder, "securityRequirements")
	}
	scheme := map[string]any{}
	if isOld {
		scheme["type"], scheme["scheme"] = "http", "bearer"
		c["security"] = []any{map[string]any{schemeName: []any{}}}
	}
	if isNew {
		scheme["httpAuthSecurityScheme"] = map[string]any{"scheme": "Bearer"}
		c["securityRequirements"] = []any{map[string]any{"schemes": map[string]any{schemeName: map[string]any{"list": []any{}}}}}
	}
	c["securitySchemes"] = map[string]any{schemeName: scheme}
}

// hideHosts points links to the agent's own host, such as its documentation's, at the gateway.
func hideHosts(value any, hosts []string, public string) {
	for _, object := range objects(value) {
		hideHosts(object, hosts, public)
	}
	object, _ := value.(map[string]any)
	for key, member := range object {
		text, _ := member.(string)
		if parsed, err := url.Parse(text); err != nil || key == "uri" || parsed.Host == "" || !slices.Contains(hosts, parsed.Host) || strings.HasPrefix(text, public) {
			hideHosts(member, hosts, public)
		} else if key == "url" { // a provider must have one
			object[key] = public
		} else {
			delete(object, key)
		}
	}
}

// Forms returns the JSON that a signature may cover. The SDKs differ: Go's signs the card as it stands,
// and Python's, like the specification, what is left once it has been through the 1.0 proto.
func (c Card) Forms() (forms [][]byte) {
	whole := maps.Clone(c)
	delete(whole, "signatures")
	proto := maps.Clone(whole)
	if c["supportedInterfaces"] != nil {
		maps.DeleteFunc(proto, func(key string, _ any) bool { return !protoFields[key] })
	}
	for _, form := range []any{whole, withoutDefaults(map[string]any(proto), c["supportedInterfaces"] != nil)} {
		text, _ := json.Marshal(form) // it came from JSON
		forms = append(forms, text)
	}
	return slices.CompactFunc(forms, slices.Equal)
}

var protoFields = set("name description supportedInterfaces provider version documentationUrl capabilities securitySchemes securityRequirements " +
	"defaultInputModes defaultOutputModes skills iconUrl")

func withoutDefaults(value any, isNew bool) any {
	switch value := value.(type) {
	case map[string]any:
		kept := map[string]any{}
		for key, member := range value {
			isOldScheme := isNew && value["httpAuthSecurityScheme"] != nil && (key == "type" || key == "scheme")
			if member = withoutDefaults(member, isNew); member != nil && !isOldScheme && (key != "required" || member != false) {
				kept[key] = member
			}
		}
		if len(kept) > 0 {
			return kept
		}
	case []any:
		var kept []any
		for _, item := range value {
			if item = withoutDefaults(item, isNew); item != nil {
				kept = append(kept, item)
			}
		}
		if kept != nil {
			return kept
		}
	default:
		if value != "" {
			return value
		}
	}
	return nil
}
