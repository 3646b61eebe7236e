package autoscaling

import (
	"cmp"
	"errors"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/lazy"
	"github.com/slipway-k8s/slipway/internal/store"
)

var (
	hookName  = lazy.Regexp(`^[A-Za-z0-9_/-]{1,255}$`)
	hookQuota = api.Quota{Name: "autoscaling.lifecycle-hooks", Description: "Lifecycle hooks per Auto Scaling group", Default: 50}
)

type hookInput struct {
	LifecycleHookName                  string `wire:",required"`
	LifecycleTransition, DefaultResult string
	HeartbeatTimeout                   *int
	NotificationMetadata               *string
	NotificationTargetARN, RoleARN     string
}

// put makes a hook, or changes what the input gives.
func (in hookInput) put(tx *store.Tx, groupID string) error {
	h, err := hooks.Get(tx, groupID, in.LifecycleHookName)
	if errors.Is(err, store.ErrNotFound) {
		h = hookRow{GroupID: groupID, Name: in.LifecycleHookName, Heartbeat: time.Hour, DefaultResult: abandon}
	} else if err != nil {
		return err
	}
	h.Transition, h.DefaultResult = cmp.Or(in.LifecycleTransition, h.Transition), cmp.Or(in.DefaultResult, h.DefaultResult)
	h.Metadata = valueOr(in.NotificationMetadata, h.Metadata)
	if in.HeartbeatTimeout != nil {
		h.Heartbeat = time.Duration(*in.HeartbeatTimeout) * time.Second
	}
	if in.NotificationTargetARN != "" || in.RoleARN != "" {
		return api.NotBuilt("a lifecycle hook's NotificationTargetARN and RoleARN")
	}
	if err := h.check(); err != nil {
		return err
	}
	others, err := hooks.Count(tx, "WHERE group_id = $1 AND name <> $2", groupID, h.Name)
	if err := cmp.Or(err, hookQuota.Check(tx, others+1, limitExceeded)); err != nil {
		return err
	}
	return hooks.Put(tx, h)
}

func (h hookRow) check() error {
	const longestMetadata = 4000
	switch {
	case !hookName.MatchString(h.Name):
		return api.InvalidParameter.Errorf("LifecycleHookName must have 1 to 255 letters, digits, hyphens, underscores and slashes.")
	case h.Transition != launching && h.Transition != terminating:
		return api.InvalidParameter.Errorf("LifecycleTransition must be %s or %s.", launching, terminating)
	case h.Heartbeat < 30*time.Second || h.Heartbeat > 2*time.Hour:
		return api.InvalidParameter.Errorf("HeartbeatTimeout must be from 30 to 7200 seconds.")
	case len(h.Metadata) > longestMetadata:
		return api.InvalidParameter.Errorf("NotificationMetadata is limited to %d characters.", longestMetadata)
	}
	return checkResult("DefaultResult", h.DefaultResult)
}

func checkResult(member, result string) error {
	if result != carryOn && result != abandon {
		return api.InvalidParameter.Errorf("%s must be %s or %s, not %.40q.", member, carryOn, abandon, result)
	}
	return nil
}

type putHookInput struct {
	groupCommand
	hookInput
}

func putHook(c *api.Call, in putHookInput) (out api.None, err error) {
	g, err := in.permitted(c, "PutLifecycleHook")
	if err != nil {
		return out, err
	}
	return out, in.put(c.Tx, g.ID)
}

type hookCommand struct {
	groupCommand
	LifecycleHookName string `wire:",required"`
}

func (in hookCommand) permittedHook(c *api.Call, action string) (groupRow, hookRow, error) {
	g, err := in.permitted(c, action)
	if err != nil {
		return g, hookRow{}, err
	}
	h, err := hooks.Get(c.Tx, g.ID, in.LifecycleHookName)
	if errors.Is(err, store.ErrNotFound) {
		err = api.InvalidParameter.Errorf("No Lifecycle Hook found with name '%.255s' for group '%s'", in.LifecycleHookName, g.Name)
	}
	return g, h, err
}

// deleteHook first completes the hook's actions, as AWS does: it abandons launches and lets terminations go on.
func (s *Service) deleteHook(c *api.Call, in hookCommand) (out api.None, err error) {
	g, h, err := in.permittedHook(c, "DeleteLifecycleHook")
	if err != nil {
		return out, err
	}
	result := carryOn
	if h.Transition == launching {
		result = abandon
	}
	open, err := actions.All(c.Tx, "WHERE group_id = $1 AND hook_name = $2", g.ID, h.Name)
	for i := 0; err == nil && i < len(open); i++ {
		err = s.complete(c, g, open[i], result)
	}
	if err != nil {
		return out, err
	}
	return out, hooks.Delete(c.Tx, g.ID, h.Name)
}

type actionCommand struct {
	hookCommand
	InstanceID, LifecycleActionToken string
}

func (in actionCommand) action(tx *store.Tx, h hookRow) (action, error) {
	if in.LifecycleActionToken != "" {
		return action{}, api.InvalidParameter.Errorf("No active Lifecycle Action found with token %.40s. Slipway sends no notifications, so name the InstanceId.", in.LifecycleActionToken)
	}
	a, err := actions.One(tx, "WHERE group_id = $1 AND hook_name = $2 AND instance_id = $3", h.GroupID, h.Name, in.InstanceID)
	if errors.Is(err, store.ErrNotFound) {
		err = api.InvalidParameter.Errorf("No active Lifecycle Action found with instance ID %.100s", in.InstanceID)
	}
	return a, err
}

type completeInput struct {
	actionCommand
	LifecycleActionResult string `wire:",required"`
}

func (s *Service) completeAction(c *api.Call, in completeInput) (out api.None, err error) {
	g, h, err := in.permittedHook(c, "CompleteLifecycleAction")
	if err != nil {
		return out, err
	}
	a, err := in.action(c.Tx, h)
	if err := cmp.Or(checkResult("LifecycleActionResult", in.LifecycleActionResult), err); err != nil {
		return out, err
	}
	return out, s.complete(c, g, a, in.LifecycleActionResult)
}

func recordHeartbeat(c *api.Call, in actionCommand) (out api.None, err error) {
	_, h, err := in.permittedHook(c, "RecordLifecycleActionHeartbeat")
	if err != nil {
		return out, err
	}
	a, err := in.action(c.Tx, h)
	if err != nil {
		return out, err
	}
	a.Deadline = a.Started.Add(min(c.Now.Sub(a.Started)+h.Heartbeat, h.globalTimeout()))
	c.Tx.Notify(groupWanted, h.GroupID)
	return out, actions.Update(c.Tx, a)
}

type describeHooksInput struct {
	groupCommand
	LifecycleHookNames []string
}

type hookView struct {
	AutoScalingGroupName, LifecycleHookName, LifecycleTransition string
	DefaultResult, NotificationMetadata                          string
	HeartbeatTimeout, GlobalTimeout                              int
}

type describeHooksOutput struct {
	LifecycleHooks []hookView `wire:",always"`
}

func describeHooks(c *api.Call, in describeHooksInput) (out describeHooksOutput, err error) {
	g, err := in.described(c, "DescribeLifecycleHooks")
	if err != nil {
		return out, err
	}
	all, err := hooks.All(c.Tx, "WHERE group_id = $1 ORDER BY name", g.ID)
	for _, h := range all {
		if asksFor(in.LifecycleHookNames, h.Name) {
			out.LifecycleHooks = append(out.LifecycleHooks, hookView{
				g.Name, h.Name, h.Transition, h.DefaultResult, h.Metadata, int(h.Heartbeat.Seconds()), int(h.globalTimeout().Seconds()),
			})
		}
	}
	return out, err
}
