package autoscaling

import (
	"fmt"
	"time"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/store"
)

// The transitions that a hook can hold an instance in, and the ways that it can let go.
const (
	launching   = "autoscaling:EC2_INSTANCE_LAUNCHING"
	terminating = "autoscaling:EC2_INSTANCE_TERMINATING"

	carryOn = "CONTINUE"
	abandon = "ABANDON"
)

type hookRow struct {
	GroupID       string        `db:"group_id"`
	Name          string        `db:"name"`
	Transition    string        `db:"transition"`
	Heartbeat     time.Duration `db:"heartbeat"`
	DefaultResult string        `db:"default_result"`
	Metadata      string        `db:"metadata"`
}

// globalTimeout is how long heartbeats can keep an instance waiting.
func (h hookRow) globalTimeout() time.Duration { return min(48*time.Hour, 100*h.Heartbeat) }

// action is one hook's hold on one instance.
type action struct {
	InstanceID string    `db:"instance_id"`
	HookName   string    `db:"hook_name"`
	GroupID    string    `db:"group_id"`
	Started    time.Time `db:"started"`
	Deadline   time.Time `db:"deadline"`
}

var (
	hooks   = store.NewTable[hookRow]("autoscaling_hooks", "group_id", "name")
	actions = store.NewTable[action]("autoscaling_actions", "instance_id", "hook_name")
)

// hold starts an action for each of the group's hooks on a transition, in place of any that the
// member had. It reports whether there is one.
func hold(c *api.Call, m memberRow, transition string) (bool, error) {
	if err := actions.DeleteAll(c.Tx, "WHERE instance_id = $1", m.InstanceID); err != nil {
		return false, err
	}
	all, err := hooks.All(c.Tx, "WHERE group_id = $1 AND transition = $2", m.GroupID, transition)
	for i := 0; err == nil && i < len(all); i++ {
		err = actions.Insert(c.Tx, action{m.InstanceID, all[i].Name, m.GroupID, c.Now, c.Now.Add(all[i].Heartbeat)})
	}
	return len(all) > 0, err
}

// complete ends an action. The reconciler moves a member on once it has none left.
func (s *Service) complete(c *api.Call, g groupRow, a action, result string) error {
	c.Tx.Notify(groupWanted, g.ID)
	if result == carryOn {
		return actions.Delete(c.Tx, a.InstanceID, a.HookName)
	}
	m, err := members.Get(c.Tx, a.InstanceID)
	if err != nil {
		return err
	}
	if m.LifecycleState == Terminating {
		return actions.DeleteAll(c.Tx, "WHERE instance_id = $1", a.InstanceID)
	}
	_, err = s.terminate(c, g, m, fmt.Sprintf("an instance was taken out of service because the lifecycle hook %s ended with %s", a.HookName, abandon))
	return err
}

func (s *Service) timeOut(c *api.Call, g groupRow, a action) error {
	h, err := hooks.Get(c.Tx, g.ID, a.HookName)
	if err != nil {
		return err
	}
	return s.complete(c, g, a, h.DefaultResult)
}

// proceed moves a member on from where hooks may have held it.
func (s *Service) proceed(c *api.Call, m memberRow) (err error) {
	if m.Held = false; m.LifecycleState == Terminating {
		err = s.config.EC2.Terminate(c, m.InstanceID)
	} else {
		m.LifecycleState, m.Served = InService, c.Now
		err = finishActivity(c, m.ActivityID, successful, "")
	}
	if err != nil {
		return err
	}
	return members.Update(c.Tx, m)
}

// transit has a member wait for a transition's hooks, or proceed if there are none.
func (s *Service) transit(c *api.Call, m memberRow, transition string) (err error) {
	if m.Held, err = hold(c, m, transition); err != nil {
		return err
	}
	if !m.Held {
		return s.proceed(c, m)
	}
	if err := c.Tx.Exec("UPDATE autoscaling_activities SET status = $2 WHERE id = $1", m.ActivityID, midStatus[transition]); err != nil {
		return err
	}
	return members.Update(c.Tx, m)
}

var midStatus = map[string]activityStatus{launching: "MidLifecycleAction", terminating: "MidTerminatingLifecycleAction"}

// dropHooks also drops their actions.
func dropHooks(tx *store.Tx, groupID string) error {
	return hooks.DeleteAll(tx, "WHERE group_id = $1", groupID)
}
