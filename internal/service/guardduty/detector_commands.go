package guardduty

import (
	"github.com/slipway-k8s/slipway/internal/aws/api"
)

type createInput struct {
	settings
	Tags        map[string]string
	ClientToken string
}

func (s *Service) createDetector(c *api.Call, in createInput) (out detectorRef, err error) {
	if err := c.Authorize("guardduty:CreateDetector", "*", api.RequestTagKeys(in.Tags)...); err != nil {
		return out, err
	}
	existing, err := detectorOf(c.Tx, c.Scope)
	if err != nil {
		return out, err
	}
	token := api.ClientToken{Operation: "CreateDetector", Token: in.ClientToken, Arguments: in}
	if existing.ID != "" {
		if earlier, err := c.Replay(token); err != nil || earlier.ID == existing.ID && earlier.SameArguments {
			return detectorRef{existing.ID}, err
		}
		return out, badRequest.Errorf("The request is rejected because a detector already exists for the current account.")
	}
	d, err := in.detector(c)
	if err != nil {
		return out, err
	}
	role, err := s.config.IAM.EnsureServiceLinkedRole(c, Principal)
	if err != nil {
		return out, err
	}
	d.RoleARN = role.ARN
	if err := detectors.Insert(c.Tx, d); err != nil {
		return out, err
	}
	c.Tx.Notify(DetectorChanged, d.ID)
	return detectorRef{d.ID}, c.Remember(token, d.ID)
}

func (in createInput) detector(c *api.Call) (d detector, err error) {
	d = detector{ID: api.RandomHex(32), Scope: c.Scope, AuditLogs: true, Frequency: "SIX_HOURS", CreatedAt: c.Now}
	if in.Enable == nil {
		return d, badRequest.Errorf("enable is required.")
	}
	if len(in.Tags) > 0 {
		if err := c.Authorize("guardduty:TagResource", d.arn(), api.RequestTagKeys(in.Tags)...); err != nil {
			return d, err
		}
	}
	if d.Tags, err = api.MergeTags(nil, in.Tags, badRequest, badRequest); err != nil {
		return d, err
	}
	err = in.applyTo(&d, c.Now)
	return d, err
}

type updateInput struct {
	detectorRef
	settings
}

func updateDetector(c *api.Call, in updateInput) (out api.None, err error) {
	d, err := in.open(c, "UpdateDetector")
	if err != nil {
		return out, err
	}
	if err := in.applyTo(&d, c.Now); err != nil {
		return out, err
	}
	c.Tx.Notify(DetectorChanged, d.ID)
	return out, detectors.Update(c.Tx, d)
}

func deleteDetector(c *api.Call, in detectorRef) (out api.None, err error) {
	d, err := in.open(c, "DeleteDetector")
	if err != nil {
		return out, err
	}
	return out, detectors.Delete(c.Tx, d.ID)
}

type status struct{ Status string }

func statusOf(on bool) status {
	if on {
		return status{enabled}
	}
	return status{disabled}
}

type detectorOutput struct {
	status
	ServiceRole                string
	FindingPublishingFrequency string
	CreatedAt, UpdatedAt       string
	Tags                       map[string]string `wire:",always"`
	Features                   []feature
	DataSources                struct {
		CloudTrail, DNSLogs, FlowLogs, S3Logs status
		Kubernetes                            struct{ AuditLogs status }
	}
}

func getDetector(c *api.Call, in detectorRef) (out detectorOutput, err error) {
	d, err := in.open(c, "GetDetector")
	out = detectorOutput{
		status: statusOf(d.Enabled), ServiceRole: d.RoleARN, FindingPublishingFrequency: d.Frequency, Tags: d.Tags,
		CreatedAt: formatTime(d.CreatedAt), UpdatedAt: formatTime(d.UpdatedAt), Features: []feature{{auditFeature, statusOf(d.AuditLogs).Status}},
	}
	for _, name := range []string{"CLOUD_TRAIL", "DNS_LOGS", "FLOW_LOGS", "S3_DATA_EVENTS", "EBS_MALWARE_PROTECTION", "RDS_LOGIN_EVENTS", "LAMBDA_NETWORK_LOGS", "EKS_RUNTIME_MONITORING", "RUNTIME_MONITORING"} {
		out.Features = append(out.Features, feature{name, disabled})
	}
	sources, off := &out.DataSources, statusOf(false)
	sources.CloudTrail, sources.DNSLogs, sources.FlowLogs, sources.S3Logs, sources.Kubernetes.AuditLogs = off, off, off, off, statusOf(d.AuditLogs)
	return out, err
}

type listDetectorsOutput struct {
	DetectorIDs []string `wire:",always"`
	NextToken   string
}

func listDetectors(c *api.Call, in paging) (out listDetectorsOutput, err error) {
	if err := c.Authorize("guardduty:ListDetectors", "*"); err != nil {
		return out, err
	}
	listing, err := in.listing("ListDetectors")
	if err != nil {
		return out, err
	}
	d, err := detectorOf(c.Tx, c.Scope)
	if err != nil {
		return out, err
	}
	if d.ID != "" {
		out.DetectorIDs = []string{d.ID}
	}
	out.DetectorIDs, out.NextToken, err = api.Page(c.Scope, listing, out.DetectorIDs, func(id string) string { return id })
	return out, err
}
