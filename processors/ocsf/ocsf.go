// Package ocsf turns verdicts into records of the Open Cybersecurity Schema Framework, as JSON.
package ocsf

import (
	"time"

	"github.com/go-json-experiment/json"

	"example.com/sluice/events"
)

// Version is the version of OCSF that records follow.
const Version = "1.8.0"

// The classes in use.
const (
	ClassDetectionFinding = 2004
	ClassAuthentication   = 3002
	ClassEntityManagement = 3004
	ClassAPIActivity      = 6003
	ClassApplicationError = 6008
)

// A Record is one OCSF event. Fields that its class does not have stay empty.
type Record struct {
	// AuditID is that of the decision, or else of the log's record. Several records can share one.
	AuditID string `json:"-"`

	ClassUID      int          `json:"class_uid"`
	CategoryUID   int          `json:"category_uid"`
	ActivityID    int          `json:"activity_id"`
	TypeUID       int          `json:"type_uid"`
	Time          int64        `json:"time"`
	SeverityID    int          `json:"severity_id"`
	StatusID      int          `json:"status_id,omitzero"`
	StatusCode    string       `json:"status_code,omitzero"`
	Message       string       `json:"message,omitzero"`
	Metadata      metadata     `json:"metadata"`
	ActionID      int          `json:"action_id,omitzero"`
	DispositionID int          `json:"disposition_id,omitzero"`
	IsAlert       bool         `json:"is_alert,omitzero"`
	Policy        *policy      `json:"policy,omitzero"`
	Actor         *actor       `json:"actor,omitzero"`
	API           *api         `json:"api,omitzero"`
	SrcEndpoint   *named       `json:"src_endpoint,omitzero"`
	DstEndpoint   *named       `json:"dst_endpoint,omitzero"`
	FindingInfo   *findingInfo `json:"finding_info,omitzero"`
	Entity        *entity      `json:"entity,omitzero"`
	User          *named       `json:"user,omitzero"`
	Service       *named       `json:"service,omitzero"`
	Trace         *named       `json:"trace,omitzero"`
	Unmapped      any          `json:"unmapped,omitzero"`
}

type metadata struct {
	Version          string   `json:"version"`
	Product          named    `json:"product"`
	UID              string   `json:"uid"`
	CorrelationUID   string   `json:"correlation_uid,omitzero"`
	TenantUID        string   `json:"tenant_uid,omitzero"`
	OriginalEventUID string   `json:"original_event_uid,omitzero"`
	Profiles         []string `json:"profiles,omitzero"`
	IsTruncated      bool     `json:"is_truncated,omitzero"`
}

type named struct {
	Name string `json:"name,omitzero"`
	UID  string `json:"uid,omitzero"`
	IP   string `json:"ip,omitzero"`
}

type entity struct {
	UID  string `json:"uid"`
	Type string `json:"type"`
}

type policy struct {
	Name    string `json:"name"`
	Version string `json:"version"`
}

type actor struct {
	AppName string `json:"app_name,omitzero"`
	User    *named `json:"user,omitzero"`
	Session *named `json:"session,omitzero"`
}

type api struct {
	Operation string `json:"operation"`
}

const (
	activityCreate     = 1
	activityUpdate     = 3
	activityDelete     = 4
	activityActivate   = 10
	activityDeactivate = 11

	severityInformational = 1
	severityLow           = 2
	severityMedium        = 3
	severityHigh          = 4

	statusSuccess = 1
	statusFailure = 2
)

func newRecord(class, activity int, auditID string, stamp *events.Stamp) Record {
	return Record{
		AuditID: auditID, ClassUID: class, CategoryUID: class / 1000, ActivityID: activity, TypeUID: class*100 + activity,
		Time: stamp.Time.UnixMilli(), SeverityID: severityInformational,
		Metadata: metadata{
			Version: Version, Product: named{Name: "Sluice"}, UID: auditID, TenantUID: stamp.Tenant, OriginalEventUID: stamp.EventID,
		},
	}
}

// When returns the record's time.
func (r *Record) When() time.Time { return time.UnixMilli(r.Time).UTC() }

// JSON returns the record's text, which is the same every time.
func (r *Record) JSON() ([]byte, error) { return json.Marshal(r) }

// ofEntity describes a change to something that Sluice keeps. The key is empty if Sluice itself made it.
func ofEntity(activity int, auditID string, stamp *events.Stamp, key string, changed *entity) Record {
	record := newRecord(ClassEntityManagement, activity, auditID, stamp)
	record.Entity, record.StatusID = changed, statusSuccess
	if key != "" {
		record.Actor = &actor{User: &named{UID: key}}
	}
	return record
}

// ofRejected describes an input that got no verdict.
func ofRejected(r *events.Rejected) Record {
	const activityTranslation = 2
	record := newRecord(ClassApplicationError, activityTranslation, r.AuditID, &events.Stamp{Tenant: r.Tenant, Time: r.Time, EventID: r.EventID})
	record.SeverityID, record.StatusID = severityLow, statusFailure
	record.StatusCode, record.Message = r.Rejection.Code, r.Rejection.Cause
	record.Unmapped = struct {
		Topic     string `json:"topic"`
		Partition int    `json:"partition"`
		Offset    int64  `json:"offset"`
		Hash      string `json:"sha256,omitzero"`
	}{r.Topic, r.Partition, r.Offset, r.Rejection.Hash}
	return record
}
