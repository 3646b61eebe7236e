package harness

import (
	"context"
	"fmt"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation/types"
)

// CloudFormation is the root user's client.
func (s *Server) CloudFormation() *cloudformation.Client {
	return cloudformation.NewFromConfig(s.Config(s.Keys()))
}

// BeginStack asks for a stack, with every capability, and returns its id without waiting.
func (s *Server) BeginStack(name, template string) string {
	s.t.Helper()
	out, err := s.CloudFormation().CreateStack(context.Background(), &cloudformation.CreateStackInput{
		StackName: &name, TemplateBody: &template, Capabilities: []types.Capability{types.CapabilityCapabilityNamedIam},
	})
	Check(s.t, err)
	return *out.StackId
}

// Stack is DescribeStacks for one name or id.
func (s *Server) Stack(name string) types.Stack {
	s.t.Helper()
	out, err := s.CloudFormation().DescribeStacks(context.Background(), &cloudformation.DescribeStacksInput{StackName: &name})
	Check(s.t, err)
	return out.Stacks[0]
}

// StackOutput returns one of a stack's outputs.
func (s *Server) StackOutput(name, key string) string {
	s.t.Helper()
	for _, o := range s.Stack(name).Outputs {
		if *o.OutputKey == key {
			return *o.OutputValue
		}
	}
	s.t.Fatalf("the stack %s has no output %s", name, key)
	return ""
}

// StackEvents is a stack's latest events, newest first, as lines such as "Vpc CREATE_FAILED reason".
func (s *Server) StackEvents(name string) string {
	s.t.Helper()
	out, err := s.CloudFormation().DescribeStackEvents(context.Background(), &cloudformation.DescribeStackEventsInput{StackName: &name})
	Check(s.t, err)
	var lines strings.Builder
	for _, e := range out.StackEvents {
		fmt.Fprintln(&lines, *e.LogicalResourceId, e.ResourceStatus, aws.ToString(e.ResourceStatusReason))
	}
	return lines.String()
}

// AwaitStack waits until a stack is at rest, and requires this status.
func (s *Server) AwaitStack(name string, want types.StackStatus) {
	s.t.Helper()
	var got types.StackStatus
	Eventually(s.t, "the stack to be "+string(want), func() error {
		if got = s.Stack(name).StackStatus; strings.HasSuffix(string(got), "_IN_PROGRESS") {
			return fmt.Errorf("it is %s:\n%s", got, s.StackEvents(name))
		}
		return nil
	})
	if got != want {
		s.t.Fatalf("the stack is %s, want %s:\n%s", got, want, s.StackEvents(name))
	}
}

// DeleteStack deletes the stack with this id, and waits until that is complete.
func (s *Server) DeleteStack(id string) {
	s.t.Helper()
	_, err := s.CloudFormation().DeleteStack(context.Background(), &cloudformation.DeleteStackInput{StackName: &id})
	Check(s.t, err)
	s.AwaitStack(id, types.StackStatusDeleteComplete)
}
