// Package ocsf turns verdicts into records of the Open Cybersecurity Schema Framework, as JSON.
package ocsf

import (
	"time"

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
	AuditID string

	ClassUID      int
	CategoryUID   int
	ActivityID    int
	TypeUID       int
	Time          int64
	SeverityID    int
	StatusID      int
	StatusCode    string
	Message       string
	Metadata      metadata
	ActionID      int
	DispositionID int
	IsAlert       bool
	Policy        *policy
	Actor         *actor
	API           *api
	SrcEndpoint   *named
	DstEndpoint   *named
	FindingInfo   *findingInfo
	Entity        *entity
	User          *named
	Service       *named
	Trace         *named
	Unmapped      any
}

type metadata struct {
	UID              string
	CorrelationUID   string
	TenantUID        string
	OriginalEventUID string
	Profiles         []string
	IsTruncated      bool
}

type named struct {
	Name string
	UID  string
	IP   string
}

type entity struct {
	UID  string
	Type string
}

type policy struct {
	Name    string
	Version string
}

type actor struct {
	AppName string
	User    *named
	Session *named
}

type api struct {
	Operation string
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
			UID: auditID, TenantUID: stamp.Tenant, OriginalEventUID: stamp.EventID,
		},
	}
}

// When returns the record's time.
func (r *Record) When() time.Time { return time.UnixMilli(r.Time).UTC() }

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
