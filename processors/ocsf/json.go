package ocsf

import (
	"bytes"
	"cmp"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// JSON returns the record's text, which is the same every time.
func (r *Record) JSON() ([]byte, error) {
	var room [2048]byte
	text, err := r.AppendJSON(room[:0])
	return bytes.Clone(text), err
}

// AppendJSON appends what JSON returns. The parts that every verdict has are written without reflection, which is slow.
func (r *Record) AppendJSON(text []byte) ([]byte, error) {
	o := object{text: append(text, '{')}
	o = o.number("class_uid", r.ClassUID).number("category_uid", r.CategoryUID).number("activity_id", r.ActivityID).number("type_uid", r.TypeUID)
	o = o.long("time", r.Time).number("severity_id", r.SeverityID).number("status_id", r.StatusID)
	o = o.optional("status_code", r.StatusCode).optional("message", r.Message)

	m := &r.Metadata
	o = o.open("metadata").required("version", Version).named("product", &named{Name: "Sluice"}).required("uid", m.UID)
	o = o.optional("correlation_uid", m.CorrelationUID).optional("tenant_uid", m.TenantUID).optional("original_event_uid", m.OriginalEventUID)
	o = o.list("profiles", m.Profiles).flag("is_truncated", m.IsTruncated).close()

	o = o.number("action_id", r.ActionID).number("disposition_id", r.DispositionID).flag("is_alert", r.IsAlert)
	if r.Policy != nil {
		o = o.open("policy").required("name", r.Policy.Name).required("version", r.Policy.Version).close()
	}
	if r.Actor != nil {
		o = o.open("actor").optional("app_name", r.Actor.AppName).named("user", r.Actor.User).named("session", r.Actor.Session).close()
	}
	if r.API != nil {
		o = o.open("api").required("operation", r.API.Operation).close()
	}
	o = o.named("src_endpoint", r.SrcEndpoint).named("dst_endpoint", r.DstEndpoint)
	if r.FindingInfo != nil {
		o = o.marshal("finding_info", r.FindingInfo)
	}
	if r.Entity != nil {
		o = o.open("entity").required("uid", r.Entity.UID).required("type", r.Entity.Type).close()
	}
	o = o.named("user", r.User).named("service", r.Service).named("trace", r.Trace)
	if details, ok := r.Unmapped.(*evaluation); ok {
		o = details.appendTo(o.open("unmapped")).close()
	} else if r.Unmapped != nil {
		o = o.marshal("unmapped", r.Unmapped)
	}
	return o.close().text, o.err
}

// An object is JSON that is being written. Its methods add a member, and leave out a zero value unless it is required.
type object struct {
	text []byte
	err  error
}

func (o object) name(name string) []byte {
	if o.text[len(o.text)-1] != '{' {
		o.text = append(o.text, ',')
	}
	return append(append(append(o.text, '"'), name...), '"', ':')
}

func (o object) open(name string) object { return object{append(o.name(name), '{'), o.err} }

func (o object) close() object { return object{append(o.text, '}'), o.err} }

// quote mends what is not UTF-8, which is all that the library's error would say.
func quote(text []byte, value string) []byte {
	text, _ = jsontext.AppendQuote(text, value)
	return text
}

func (o object) required(name, value string) object { return object{quote(o.name(name), value), o.err} }

func (o object) optional(name, value string) object {
	if value == "" {
		return o
	}
	return o.required(name, value)
}

func (o object) long(name string, value int64) object {
	return object{strconv.AppendInt(o.name(name), value, 10), o.err}
}

func (o object) number(name string, value int) object {
	if value == 0 {
		return o
	}
	return o.long(name, int64(value))
}

func (o object) flag(name string, value bool) object {
	if value {
		o.text = append(o.name(name), "true"...)
	}
	return o
}

func (o object) list(name string, values []string) object {
	if len(values) == 0 {
		return o
	}
	o.text = append(o.name(name), '[')
	for _, value := range values {
		o.text = append(quote(o.text, value), ',')
	}
	o.text[len(o.text)-1] = ']'
	return o
}

func (o object) named(name string, n *named) object {
	if n == nil {
		return o
	}
	return o.open(name).optional("name", n.Name).optional("uid", n.UID).optional("ip", n.IP).close()
}

func (o object) marshal(name string, value any) object {
	text, err := json.Marshal(value)
	return object{append(o.name(name), text...), cmp.Or(o.err, err)}
}
