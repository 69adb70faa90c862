package preflight

import (
	"context"
	"errors"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crlift/crlift/internal/kube/prune"
	"github.com/crlift/crlift/internal/kube/rights"
	"github.com/crlift/crlift/internal/release"
)

// refused says what a failed read or dry run of obj means for its step.
func (s *step) refused(ctx context.Context, obj, live *unstructured.Unstructured, err error) {
	f := s.finding(fmt.Sprintf("%s: %v", describe(obj), err))
	var missing string
	if refusal, ok := errors.AsType[*apierrors.StatusError](err); ok && apierrors.IsNotFound(err) && refusal.ErrStatus.Details != nil {
		missing = refusal.ErrStatus.Details.Name
	}
	switch {
	case s.status.State.Done():
		s.record(f, true)
	case outage(err):
		// A step rides that out.
		s.unavailable.Insert(obj.GroupVersionKind().GroupKind())
		s.warn("objects of kind %s cannot be tried now: %v", obj.GetKind(), err)
	case s.created.Has(missing):
		// Such as its namespace, or the role of a binding.
		s.needToApply(ctx, obj, live)
	case apierrors.IsForbidden(err) && !s.needToApply(ctx, obj, live):
	case apierrors.IsInvalid(err) && s.applied[release.RefOf(obj)].step != nil && s.applier(obj).Shared:
		// It may only add to what the earlier step applies.
		s.record(f, true)
	case apierrors.IsInvalid(err) && builtIn(obj), apierrors.IsInternalError(err):
		s.record(f, false)
	default:
		s.record(f, s.changesAdmission || s.grantsRights || s.incomplete)
	}
}

// builtIn tells the kinds whose invalid objects no new version of an operator's webhook will accept.
func builtIn(obj *unstructured.Unstructured) bool {
	return clientgoscheme.Scheme.IsGroupRegistered(obj.GroupVersionKind().Group) || release.IsCRD(obj)
}

func outage(err error) bool {
	return release.Transient(err) || errors.Is(err, context.DeadlineExceeded)
}

// mayPass reports whether a read that has failed now may succeed when its step runs.
func (c *checker) mayPass(err error) bool {
	return outage(err) || apierrors.IsForbidden(err) && c.grantsRights
}

func (s *step) needToApply(ctx context.Context, obj, live *unstructured.Unstructured) bool {
	if live != nil {
		return s.needOn(ctx, obj, "patch")
	}
	return s.needOn(ctx, obj, "get", "create", "patch")
}

func (s *step) needOn(ctx context.Context, obj *unstructured.Unstructured, verbs ...string) bool {
	resource, known := s.resourceOf(obj.GroupVersionKind())
	return !known || s.need(ctx, resource, client.ObjectKeyFromObject(obj), verbs...)
}

func (c *checker) resourceOf(kind schema.GroupVersionKind) (schema.GroupResource, bool) {
	if d := c.definitionOf(kind.GroupKind()); d != nil {
		return schema.ParseGroupResource(d.during.Name()), true
	}
	if mapping, _ := prune.Resolve(c.cluster.Client.RESTMapper(), kind); mapping != nil {
		return mapping.Resource.GroupResource(), true
	}
	return schema.GroupResource{}, false
}

// need reports the verbs that the account lacks, and whether it has them all.
func (s *step) need(ctx context.Context, resource schema.GroupResource, key client.ObjectKey, verbs ...string) bool {
	message := s.lacks(ctx, resource, key, verbs...)
	if message != "" {
		s.record(s.finding(message), s.grantsRights)
	}
	return message == ""
}

// lacks describes the missing rights among verbs, or returns "". A review that fails denies nothing.
func (c *checker) lacks(ctx context.Context, resource schema.GroupResource, key client.ObjectKey, verbs ...string) string {
	var missing []string
	for _, verb := range verbs {
		if allowed, err := rights.Allowed(ctx, c.cluster.Client, verb, resource, key); !allowed && err == nil {
			missing = append(missing, verb)
		}
	}
	if len(missing) == 0 {
		return ""
	}
	where := "cluster-wide"
	if key.Namespace != "" {
		where = "in namespace " + key.Namespace
	}
	return fmt.Sprintf("the service account %s may not %s %s %s", c.Release.Spec.ServiceAccountName, strings.Join(missing, ", "), resource, where)
}
