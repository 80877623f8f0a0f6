package ocsf

import (
	"bytes"
	"cmp"
	"strconv"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

var objects = sync.Pool{New: func() any { return new(object) }}

// JSON returns the record's text, which is the same every time.
func (r *Record) JSON() ([]byte, error) {
	o := objects.Get().(*object)
	defer objects.Put(o)
	o.text, o.err = append(o.text[:0], '{'), nil
	r.appendTo(o)
	return bytes.Clone(o.close().text), o.err
}

// appendTo writes the parts that every verdict has without reflection, which is slow.
func (r *Record) appendTo(o *object) {
	o.number("class_uid", r.ClassUID).number("category_uid", r.CategoryUID).number("activity_id", r.ActivityID).number("type_uid", r.TypeUID)
	o.long("time", r.Time).number("severity_id", r.SeverityID).number("status_id", r.StatusID)
	o.optional("status_code", r.StatusCode).optional("message", r.Message)

	m := &r.Metadata
	o.open("metadata").raw(`"version":"`+Version+`","product":{"name":"Sluice"}`).required("uid", m.UID)
	o.optional("correlation_uid", m.CorrelationUID).optional("tenant_uid", m.TenantUID).optional("original_event_uid", m.OriginalEventUID)
	o.list("profiles", m.Profiles).flag("is_truncated", m.IsTruncated).close()

	o.number("action_id", r.ActionID).number("disposition_id", r.DispositionID).flag("is_alert", r.IsAlert)
	if r.Policy != nil {
		o.open("policy").required("name", r.Policy.Name).required("version", r.Policy.Version).close()
	}
	if r.Actor != nil {
		o.open("actor").optional("app_name", r.Actor.AppName).named("user", r.Actor.User).named("session", r.Actor.Session).close()
	}
	if r.API != nil {
		o.open("api").required("operation", r.API.Operation).close()
	}
	o.named("src_endpoint", r.SrcEndpoint).named("dst_endpoint", r.DstEndpoint)
	if r.FindingInfo != nil {
		o.marshal("finding_info", r.FindingInfo)
	}
	if r.Entity != nil {
		o.open("entity").required("uid", r.Entity.UID).required("type", r.Entity.Type).close()
	}
	o.named("user", r.User).named("service", r.Service).named("trace", r.Trace)
	if details, ok := r.Unmapped.(*evaluation); ok {
		details.appendTo(o.open("unmapped"))
		o.close()
	} else if r.Unmapped != nil {
		o.marshal("unmapped", r.Unmapped)
	}
}

// An object is JSON that is being written. Its methods add a member, and leave out a zero value unless it is required.
type object struct {
	text []byte
	err  error
}

func (o *object) raw(text string) *object {
	o.text = append(o.text, text...)
	return o
}

func (o *object) name(name string) *object {
	text := o.text
	if text[len(text)-1] != '{' {
		text = append(text, ',')
	}
	o.text = append(append(append(text, '"'), name...), '"', ':')
	return o
}

func (o *object) open(name string) *object { return o.name(name).raw("{") }

func (o *object) close() *object { return o.raw("}") }

// quote mends what is not UTF-8, which is all that the library's error would say.
func (o *object) quote(value string) *object {
	o.text, _ = jsontext.AppendQuote(o.text, value)
	return o
}

func (o *object) required(name, value string) *object { return o.name(name).quote(value) }

func (o *object) optional(name, value string) *object {
	if value != "" {
		o.required(name, value)
	}
	return o
}

func (o *object) long(name string, value int64) *object {
	o.text = strconv.AppendInt(o.name(name).text, value, 10)
	return o
}

func (o *object) number(name string, value int) *object {
	if value != 0 {
		o.long(name, int64(value))
	}
	return o
}

func (o *object) flag(name string, value bool) *object {
	if value {
		o.name(name).raw("true")
	}
	return o
}

func (o *object) list(name string, values []string) *object {
	if len(values) > 0 {
		o.name(name).raw("[")
		for _, value := range values {
			o.quote(value).raw(",")
		}
		o.text[len(o.text)-1] = ']'
	}
	return o
}

func (o *object) named(name string, n *named) *object {
	if n != nil {
		o.open(name).optional("name", n.Name).optional("uid", n.UID).optional("ip", n.IP).close()
	}
	return o
}

func (o *object) marshal(name string, value any) {
	text, err := json.Marshal(value)
	o.text, o.err = append(o.name(name).text, text...), cmp.Or(o.err, err)
}
