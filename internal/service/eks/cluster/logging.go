package cluster

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/slipway-k8s/slipway/internal/service/eks/eksapi"
)

// LogType is one of a control plane's logs.
type LogType string

// The types of log.
const (
	APILog               LogType = "api"
	AuditLog             LogType = "audit"
	AuthenticatorLog     LogType = "authenticator"
	ControllerManagerLog LogType = "controllerManager"
	SchedulerLog         LogType = "scheduler"
)

var logTypes = []LogType{APILog, AuditLog, AuthenticatorLog, ControllerManagerLog, SchedulerLog}

const (
	loggingUpdate = "LoggingUpdate"
	loggingParam  = "ClusterLogging"
	// keptLogSettings is how many changes delivery can lag behind.
	keptLogSettings = 16
)

type (
	// Logging says which control-plane logs are on.
	Logging struct {
		ClusterLogging []LogSetup `json:"clusterLogging"`
	}
	// LogSetup switches some types of log.
	LogSetup struct {
		Types   []LogType `json:"types"`
		Enabled *bool     `json:"enabled"`
	}
)

// LogSetting is the types that were on from a moment of real time.
type LogSetting struct {
	Since time.Time `json:"since"`
	Types []LogType `json:"types"`
}

// LogHistory is a cluster's latest settings, oldest first. A record is delivered if its type
// was on when it was written, however late it is read.
type LogHistory []LogSetting

// Current lists the types that are on.
func (h LogHistory) Current() []LogType {
	if len(h) == 0 {
		return nil
	}
	return h[len(h)-1].Types
}

// On reports whether a type was on at a time.
func (h LogHistory) On(t LogType, at time.Time) bool {
	for _, setting := range slices.Backward(h) {
		if !at.Before(setting.Since) {
			return slices.Contains(setting.Types, t)
		}
	}
	return false
}

// OnSince reports whether a type was on at any moment from a time until now.
func (h LogHistory) OnSince(t LogType, from time.Time) bool {
	return h.On(t, from) || slices.ContainsFunc(h, func(s LogSetting) bool { return s.Since.After(from) && slices.Contains(s.Types, t) })
}

func (h LogHistory) then(l Logging, at time.Time) LogHistory {
	return append(slices.Clone(h[max(0, len(h)+1-keptLogSettings):]), LogSetting{at, l.applyTo(h.Current())})
}

func (h LogHistory) describe() Logging {
	var l Logging
	on := h.Current()
	if len(on) > 0 {
		l.ClusterLogging = []LogSetup{{on, new(true)}}
	}
	if off := slices.DeleteFunc(slices.Clone(logTypes), func(t LogType) bool { return slices.Contains(on, t) }); len(off) > 0 {
		l.ClusterLogging = append(l.ClusterLogging, LogSetup{off, new(false)})
	}
	return l
}

func (l Logging) switches(t LogType, to bool) bool {
	return slices.ContainsFunc(l.ClusterLogging, func(s LogSetup) bool { return orZero(s.Enabled) == to && slices.Contains(s.Types, t) })
}

func (l Logging) check() error {
	for _, t := range logTypes {
		if l.switches(t, true) && l.switches(t, false) {
			return eksapi.InvalidParameter.Errorf("logging.clusterLogging both enables and disables the log type %s.", t)
		}
	}
	return nil
}

// applyTo returns the types that are on afterwards. One that the request does not name stays as it is.
func (l Logging) applyTo(on []LogType) []LogType {
	return slices.DeleteFunc(slices.Clone(logTypes), func(t LogType) bool {
		return l.switches(t, false) || !l.switches(t, true) && !slices.Contains(on, t)
	})
}

func (l Logging) changes(h LogHistory) bool {
	return !slices.Equal(l.applyTo(h.Current()), h.Current())
}

func (l Logging) param() eksapi.Param {
	text, _ := json.Marshal(l) // strings and booleans always encode
	return eksapi.Param{Type: loggingParam, Value: string(text)}
}

// finishLogging puts a logging update into effect. It runs in the transaction that ends the update.
func finishLogging(cl *Cluster, u eksapi.Update) error {
	text, ok := u.Param(loggingParam)
	if !ok {
		return nil
	}
	var asked Logging
	if err := json.Unmarshal([]byte(text), &asked); err != nil {
		return err
	}
	cl.Logs = cl.Logs.then(asked, time.Now())
	return nil
}
