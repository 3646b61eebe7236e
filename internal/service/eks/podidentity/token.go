package podidentity

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/slipway-k8s/slipway/internal/aws/api"
	"github.com/slipway-k8s/slipway/internal/kube/client"
	"github.com/slipway-k8s/slipway/internal/service/eks/issuer"
	"github.com/slipway-k8s/slipway/internal/store"
)

const (
	maxToken = 16 << 10
	// lookupTimeout bounds the wait for an API server, which is away for seconds while its key rotates.
	lookupTimeout = 5 * time.Second
)

type claims struct {
	jwt.Claims
	Kubernetes struct {
		Namespace      string `json:"namespace"`
		Pod            object `json:"pod"`
		ServiceAccount object `json:"serviceaccount"`
	} `json:"kubernetes.io"`
}

type object struct {
	Name string    `json:"name"`
	UID  types.UID `json:"uid"`
}

// workload is a pod that a cluster signed a token for, and that still exists.
type workload struct {
	clusterID, namespace, serviceAccount string
	pod                                  object
	node                                 string
}

// identify waits for the cluster, so it runs outside any transaction.
func (s *Service) identify(ctx context.Context, text string) (workload, error) {
	token, c, err := parseToken(text)
	if err != nil {
		return workload{}, err
	}
	w := workload{namespace: c.Kubernetes.Namespace, serviceAccount: c.Kubernetes.ServiceAccount.Name, pod: c.Kubernetes.Pod}
	keys, err := store.Load(ctx, s.config.DB, func(tx *store.Tx) (jose.JSONWebKeySet, error) {
		cl, err := issuer.Cluster(tx, c.Issuer)
		if err != nil {
			return jose.JSONWebKeySet{}, err
		}
		w.clusterID = cl.ID
		return issuer.KeysOf(tx, cl.ID)
	})
	if errors.Is(err, store.ErrNotFound) {
		return workload{}, refuseToken(invalidToken, "The token's issuer %.200q is not that of any cluster.", c.Issuer)
	}
	if err != nil {
		return workload{}, err
	}
	if err := verify(token, c, keys, time.Now()); err != nil {
		return workload{}, err
	}
	w.node, err = s.locate(ctx, w.clusterID, c)
	return w, err
}

// parseToken never repeats the parser's errors, which may quote the token.
func parseToken(text string) (token *jwt.JSONWebToken, unverified claims, err error) {
	if len(text) > maxToken {
		return nil, claims{}, refuseToken(invalidToken, "The token is longer than %d bytes.", maxToken)
	}
	token, err = jwt.ParseSigned(strings.TrimSpace(text), []jose.SignatureAlgorithm{jose.RS256})
	if err != nil || token.UnsafeClaimsWithoutVerification(&unverified) != nil {
		return nil, claims{}, refuseToken(invalidToken, "The token is not a service account token: it must be a JWT signed with RS256.")
	}
	return token, unverified, nil
}

// verify judges by real time, as the API server that set the expiry does.
func verify(token *jwt.JSONWebToken, c claims, keys jose.JSONWebKeySet, now time.Time) error {
	switch {
	case !slices.ContainsFunc(keys.Key(token.Headers[0].KeyID), func(key jose.JSONWebKey) bool { return token.Claims(key) == nil }):
		return refuseToken(invalidToken, "The token's signature is not that of a key which %s publishes.", c.Issuer)
	case !c.Audience.Contains(Audience):
		return refuseToken(invalidToken, "The token's audience is %.200q, and must be %s.", []string(c.Audience), Audience)
	case !now.Before(c.Expiry.Time()):
		return refuseToken(expiredToken, "The token included in the request is expired: current date/time %s must be before the expiration date/time %s.",
			now.UTC().Format(time.RFC3339), c.Expiry.Time().UTC().Format(time.RFC3339))
	case c.Kubernetes.Pod.Name == "" || c.Kubernetes.ServiceAccount.Name == "":
		return refuseToken(invalidToken, "The token is not bound to a pod.")
	}
	return nil
}

// locate returns the pod's node, if the pod and its service account are still those in the token.
func (s *Service) locate(ctx context.Context, clusterID string, c claims) (node string, err error) {
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	kube, err := s.config.Clients.Observer(ctx, clusterID)
	if err != nil {
		return "", unreachable(err)
	}
	k := c.Kubernetes
	var lookups errgroup.Group
	lookups.Go(func() error {
		pod, err := client.Pods.In(kube, k.Namespace).Get(ctx, k.Pod.Name)
		if err == nil {
			node = pod.Spec.NodeName
		}
		return stillExists("pod", k.Namespace, k.Pod, pod, err)
	})
	lookups.Go(func() error {
		account, err := client.ServiceAccounts.In(kube, k.Namespace).Get(ctx, k.ServiceAccount.Name)
		return stillExists("service account", k.Namespace, k.ServiceAccount, account, err)
	})
	err = lookups.Wait()
	return node, err
}

func stillExists(kind, namespace string, named object, found metav1.Object, lookup error) error {
	switch {
	case apierrors.IsNotFound(lookup):
		return refuseToken(invalidToken, "The token's %s %s/%s no longer exists.", kind, namespace, named.Name)
	case lookup != nil:
		return unreachable(lookup)
	case found.GetUID() != named.UID:
		return refuseToken(invalidToken, "The token's %s %s/%s has been replaced by another of that name.", kind, namespace, named.Name)
	}
	return nil
}

func unreachable(cause error) error {
	return explained(unavailable.Errorf("The cluster's API server does not answer, so the token's pod cannot be looked up."), "The lookup failed: %v", cause)
}

func refuseToken(code api.Code, format string, args ...any) error {
	refusal := code.Errorf(format, args...)
	return explained(refusal, "The pod's token was refused before any association was read: %s", refusal.Message)
}

func explained(refusal *api.Error, format string, args ...any) error {
	refusal.Explanation = fmt.Sprintf(format, args...)
	return refusal
}
