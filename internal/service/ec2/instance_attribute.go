package ec2

import (
	"cmp"
	"strings"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/service/ec2/filter"
)

// instanceCommand is the members of a request about one instance.
type instanceCommand struct {
	request
	InstanceID string `wire:",required"`
}

func (in instanceCommand) permitted(c *api.Call, action string) (Instance, error) {
	if err := in.permit(c, action, instanceKind.target(in.InstanceID)); err != nil {
		return Instance{}, err
	}
	return instances.find(c, in.InstanceID)
}

type consoleInput struct {
	instanceCommand
	Latest bool // the output is always the latest
}

type consoleOutput struct {
	InstanceID string
	Output     UserData // for its base64
	Timestamp  time.Time
}

func (s *Service) getConsoleOutput(c *api.Call, in consoleInput) (consoleOutput, error) {
	i, err := in.permitted(c, "GetConsoleOutput")
	if err != nil {
		return consoleOutput{}, err
	}
	text := s.config.Booter.Console(i)
	if i.StateReason != "" {
		text += "slipway: " + i.StateReason + "\n"
	}
	return consoleOutput{i.ID, UserData(text), c.Now}, nil
}

// getInstanceUEFIData exists for Terraform, which asks it about every image and expects a refusal.
func getInstanceUEFIData(c *api.Call, in instanceCommand) (api.None, error) {
	i, err := in.permitted(c, "GetInstanceUefiData")
	if err != nil {
		return api.None{}, err
	}
	return api.None{}, code("UnsupportedOperation").Errorf("The instance %s does not boot through UEFI.", i.ID)
}

type attributeOf[T any] struct{ Value T }

type instanceAttributeInput struct {
	instanceCommand
	Attribute string `wire:",required"`
}

type instanceAttributeOutput struct {
	InstanceID                                          string
	DisableAPITermination, DisableAPIStop, EBSOptimized *attributeOf[bool]
	InstanceType, InstanceInitiatedShutdownBehavior     *attributeOf[string]
	UserData                                            *attributeOf[UserData]
}

func describeInstanceAttribute(c *api.Call, in instanceAttributeInput) (out instanceAttributeOutput, err error) {
	i, err := in.permitted(c, "DescribeInstanceAttribute")
	if err != nil {
		return out, err
	}
	switch out.InstanceID = i.ID; in.Attribute {
	case "disableApiTermination":
		out.DisableAPITermination = &attributeOf[bool]{isTrue(i.DisableAPITermination)}
	case "disableApiStop":
		out.DisableAPIStop = &attributeOf[bool]{isTrue(i.DisableAPIStop)}
	case "ebsOptimized":
		out.EBSOptimized = &attributeOf[bool]{isTrue(i.EBSOptimized)}
	case "instanceType":
		out.InstanceType = &attributeOf[string]{i.Type}
	case "instanceInitiatedShutdownBehavior":
		out.InstanceInitiatedShutdownBehavior = &attributeOf[string]{cmp.Or(i.ShutdownBehavior, "stop")}
	case "userData":
		out.UserData = &attributeOf[UserData]{i.UserData}
	default:
		err = api.NotBuilt("the instance attribute %s", in.Attribute)
	}
	return out, err
}

type modifyInstanceInput struct {
	instanceCommand
	DisableAPITermination, DisableAPIStop attributeOf[*bool]
	Groups                                []string
}

func modifyInstanceAttribute(c *api.Call, in modifyInstanceInput) (out api.None, err error) {
	i, err := in.permitted(c, "ModifyInstanceAttribute")
	if err != nil {
		return out, err
	}
	termination, stop := in.DisableAPITermination.Value, in.DisableAPIStop.Value
	if termination == nil && stop == nil && len(in.Groups) == 0 {
		return out, invalidCombination.Errorf("No attributes specified.")
	}
	if len(in.Groups) > 0 {
		nic, err := interfaces.find(c, i.InterfaceID)
		if err == nil {
			err = setInterfaceGroups(c, nic, in.Groups)
		}
		if err != nil {
			return out, err
		}
	}
	i.DisableAPITermination, i.DisableAPIStop = cmp.Or(termination, i.DisableAPITermination), cmp.Or(stop, i.DisableAPIStop)
	return out, instances.Update(c.Tx, i)
}

type creditView struct{ InstanceID, CPUCredits string }

// showCredits gives AWS's default where none was asked for: the burstable types after t2 are unlimited.
func showCredits(i Instance, _ tagIndex) creditView {
	usual := "standard"
	if strings.HasPrefix(i.Type, "t3") || strings.HasPrefix(i.Type, "t4") {
		usual = "unlimited"
	}
	return creditView{i.ID, cmp.Or(i.CPUCredits, usual)}
}

func (v creditView) key() string { return v.InstanceID }

func (v creditView) attributes() filter.Attributes {
	return filter.Attributes{"instance-id": {v.InstanceID}}
}

type describeCreditsOutput struct {
	InstanceCreditSpecifications []creditView
	NextToken                    string
}

func describeCredits(c *api.Call, in describeInstancesInput) (out describeCreditsOutput, err error) {
	out.InstanceCreditSpecifications, out.NextToken, err = listing[creditView]{
		action: "DescribeInstanceCreditSpecifications", ids: in.InstanceIDs, missing: instanceKind.missing,
		load: func(c *api.Call) ([]creditView, error) { return viewsOf(c, instances, showCredits) },
	}.page(c, in.query)
	return out, err
}
