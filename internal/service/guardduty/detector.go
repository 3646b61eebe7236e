package guardduty

import (
	"errors"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/store"
)

type detector struct {
	ID        string    `db:"id"`
	Scope     api.Scope `db:"scope"`
	Enabled   bool      `db:"enabled"`
	AuditLogs bool      `db:"audit_logs"`
	// WatchingSince is in real time, as audit events are. It is zero unless both switches are on.
	WatchingSince time.Time         `db:"watching_since"`
	Frequency     string            `db:"frequency"`
	RoleARN       string            `db:"role_arn"`
	Tags          map[string]string `db:"tags"`
	CreatedAt     time.Time         `db:"created_at"`
	UpdatedAt     time.Time         `db:"updated_at"`
}

var detectors = store.NewTable[detector]("guardduty_detectors", "id")

var frequencies = map[string]time.Duration{"FIFTEEN_MINUTES": 15 * time.Minute, "ONE_HOUR": time.Hour, "SIX_HOURS": 6 * time.Hour}

func (d detector) arn() string { return d.Scope.ARN(serviceName, "detector/"+d.ID) }

// detectorOf returns a scope's only detector, or one with no ID.
func detectorOf(tx *store.Tx, scope api.Scope) (detector, error) {
	d, err := detectors.One(tx, "WHERE scope = $1", scope)
	if errors.Is(err, store.ErrNotFound) {
		return d, nil
	}
	return d, err
}

// WatchingSince returns the real time from which a scope's audit events count, or zero if none do.
func (*Service) WatchingSince(tx *store.Tx, scope api.Scope) (time.Time, error) {
	d, err := detectorOf(tx, scope)
	return d.WatchingSince, err
}

// RoleUsers lists the detectors that need an account's service-linked role.
func RoleUsers(tx *store.Tx, account string) (arns []string, err error) {
	all, err := detectors.All(tx, "ORDER BY scope")
	for _, d := range all {
		if d.Scope.Account == account {
			arns = append(arns, d.arn())
		}
	}
	return arns, err
}

type detectorRef struct {
	DetectorID string `wire:",required"`
}

// open authorizes an action on the detector, and then finds it.
func (r detectorRef) open(c *api.Call, action string, keys ...api.Key) (detector, error) {
	d, err := detectorOf(c.Tx, c.Scope)
	if err != nil {
		return d, err
	}
	found := d.ID != "" && d.ID == r.DetectorID
	if found {
		keys = append(keys, api.ResourceTagKeys(d.Tags)...)
	}
	if err := c.Authorize(serviceName+":"+action, detector{ID: r.DetectorID, Scope: c.Scope}.arn(), keys...); err != nil {
		return d, err
	}
	if !found {
		// Terraform knows a deleted detector by these words.
		return d, badRequest.Errorf("The request is rejected because the input detectorId is not owned by the current account.")
	}
	return d, nil
}

const (
	enabled      = "ENABLED"
	disabled     = "DISABLED"
	auditFeature = "EKS_AUDIT_LOGS"
)

type toggle struct{ Enable bool }

type feature struct {
	Name   string `wire:",required"`
	Status string `wire:",required"`
}

// settings is what both CreateDetector and UpdateDetector take. What is not built can only be switched off.
type settings struct {
	Enable                     *bool
	FindingPublishingFrequency string
	DataSources                *dataSources
	Features                   []feature
}

type dataSources struct {
	Kubernetes        *struct{ AuditLogs toggle }
	S3Logs            toggle
	MalwareProtection struct{ ScanEC2InstanceWithFindings struct{ EBSVolumes bool } }
}

func (s settings) applyTo(d *detector, now time.Time) error {
	if s.Enable != nil {
		d.Enabled = *s.Enable
	}
	if f := s.FindingPublishingFrequency; frequencies[f] != 0 {
		d.Frequency = f
	} else if f != "" {
		return badRequest.Errorf("findingPublishingFrequency is %q, and must be FIFTEEN_MINUTES, ONE_HOUR or SIX_HOURS.", f)
	}
	if err := s.applyFeatures(d); err != nil {
		return err
	}
	if !d.Enabled || !d.AuditLogs {
		d.WatchingSince = time.Time{}
	} else if d.WatchingSince.IsZero() {
		d.WatchingSince = time.Now()
	}
	d.UpdatedAt = now
	return nil
}

func (s settings) applyFeatures(d *detector) error {
	if sources := s.DataSources; sources != nil {
		switch {
		case len(s.Features) > 0:
			return badRequest.Errorf("The request failed because both dataSources and features were provided. You can provide only one.")
		case sources.S3Logs.Enable:
			return api.NotBuilt("GuardDuty's S3 Protection (dataSources.s3Logs)")
		case sources.MalwareProtection.ScanEC2InstanceWithFindings.EBSVolumes:
			return api.NotBuilt("GuardDuty's Malware Protection (dataSources.malwareProtection)")
		case sources.Kubernetes != nil:
			d.AuditLogs = sources.Kubernetes.AuditLogs.Enable
		}
	}
	for _, f := range s.Features {
		switch {
		case f.Status != enabled && f.Status != disabled:
			return badRequest.Errorf("The status of the feature %s is %q, and must be ENABLED or DISABLED.", f.Name, f.Status)
		case f.Name == auditFeature:
			d.AuditLogs = f.Status == enabled
		case f.Status == enabled:
			return api.NotBuilt("the GuardDuty feature %s", f.Name)
		}
	}
	return nil
}
