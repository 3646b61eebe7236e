package server

import (
	"cmp"
	"context"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway-k8s/slipway/internal/console"
	"github.com/slipway-k8s/slipway/internal/kube/client"
	"github.com/slipway-k8s/slipway/internal/service/eks/access"
	"github.com/slipway-k8s/slipway/internal/service/eks/podidentity"
	"github.com/slipway-k8s/slipway/internal/store"
)

const wholeCluster = "whole cluster"

func (s consoleSource) Access(ctx context.Context, clusterID string) (console.Access, error) {
	cl, err := s.clusterRow(ctx, clusterID)
	if err != nil {
		return console.Access{}, err
	}
	identities, err := store.Load(ctx, s.db, func(tx *store.Tx) ([]podidentity.Grant, error) { return podidentity.Grants(tx, clusterID) })
	if err != nil {
		return console.Access{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, statusTimeout)
	defer cancel()
	roster, err := s.access.Roster(ctx, cl)
	a := console.Access{Mode: string(cl.AuthenticationMode), Faults: roster.Faults}
	var bindings []binding
	if cl.Serving() {
		var unanswered error
		if bindings, unanswered = s.bindings(ctx, clusterID); unanswered != nil {
			a.Faults = append(a.Faults, silence(unanswered))
		}
	}
	for _, h := range roster.Holders {
		a.Holders = append(a.Holders, console.Holder{
			Principal: h.Principal, Through: h.Through, Detail: h.Detail, Username: h.Username, Groups: h.Groups, Void: h.Void, Rights: rightsOf(h, bindings),
		})
	}
	for _, i := range identities {
		a.Identities = append(a.Identities, console.PodIdentity(i))
	}
	return a, err
}

// binding is a RoleBinding or a ClusterRoleBinding.
type binding struct {
	console.Right
	subjects []rbacv1.Subject
}

func (s consoleSource) bindings(ctx context.Context, clusterID string) ([]binding, error) {
	kube, err := s.clients.Observer(ctx, clusterID)
	if err != nil {
		return nil, err
	}
	wide, err1 := client.ClusterRoleBindings.In(kube, "").List(ctx, metav1.ListOptions{})
	narrow, err2 := client.RoleBindings.In(kube, "").List(ctx, metav1.ListOptions{})
	var all []binding
	for _, b := range wide {
		all = append(all, binding{console.Right{Name: b.RoleRef.Name, Scope: wholeCluster, Via: "ClusterRoleBinding " + b.Name}, b.Subjects})
	}
	for _, b := range narrow {
		all = append(all, binding{console.Right{Name: b.RoleRef.Name, Scope: b.Namespace, Via: "RoleBinding " + b.Name}, b.Subjects})
	}
	return all, cmp.Or(err1, err2)
}

// rightsOf leaves out what every authenticated user has.
func rightsOf(h access.Holder, bindings []binding) (rights []console.Right) {
	for _, g := range h.Grants {
		rights = append(rights, console.Right{Name: string(g.Policy), Scope: cmp.Or(strings.Join(g.Namespaces, ", "), wholeCluster), Via: "access policy"})
	}
	if slices.Contains(h.Groups, "system:nodes") {
		rights = append(rights, console.Right{Name: "What a kubelet needs", Scope: "its own node", Via: "Node authorizer"})
	}
	for _, b := range bindings {
		if slices.ContainsFunc(b.subjects, func(s rbacv1.Subject) bool {
			return s.Kind == rbacv1.UserKind && s.Name == h.Username || s.Kind == rbacv1.GroupKind && slices.Contains(h.Groups, s.Name)
		}) {
			rights = append(rights, b.Right)
		}
	}
	return rights
}
