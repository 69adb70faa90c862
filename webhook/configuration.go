package webhook

import (
	"fmt"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/crlift/crlift/patches"
)

const timeoutSeconds = 10

// MutatingWebhook returns the entry of a MutatingWebhookConfiguration for a
// server that serves Mutate at config. It must be renewed when the set changes.
//
// It fails closed, and is not called for an update of a current object that
// keeps crlift's annotations and sets no retired field. Every default is spelt
// out, so that it equals what the API server stores.
func (h Hook) MutatingWebhook(config admissionv1.WebhookClientConfig) admissionv1.MutatingWebhook {
	called := []string{"oldObject == null", h.notCurrent("oldObject"), h.notCurrent("object")}
	for _, key := range []string{patches.AppliedAnnotation, patches.UndoAnnotation} {
		called = append(called, annotation("object", key)+" != "+annotation("oldObject", key))
	}
	return admissionv1.MutatingWebhook{
		Name:                    h.Set.Name(),
		ClientConfig:            config,
		Rules:                   h.rules(),
		MatchConditions:         h.matchConditions(called...),
		FailurePolicy:           new(admissionv1.Fail),
		MatchPolicy:             new(admissionv1.Equivalent),
		NamespaceSelector:       &metav1.LabelSelector{},
		ObjectSelector:          &metav1.LabelSelector{},
		SideEffects:             new(admissionv1.SideEffectClassNone),
		TimeoutSeconds:          new(int32(timeoutSeconds)),
		AdmissionReviewVersions: []string{"v1"},
		ReinvocationPolicy:      new(admissionv1.IfNeededReinvocationPolicy),
	}
}

// ValidatingWebhook is MutatingWebhook's counterpart for Validate. It is not
// called for an object that Mutate made current, so a migration costs one round trip.
func (h Hook) ValidatingWebhook(config admissionv1.WebhookClientConfig) admissionv1.ValidatingWebhook {
	return admissionv1.ValidatingWebhook{
		Name:                    h.Set.Name(),
		ClientConfig:            config,
		Rules:                   h.rules(),
		MatchConditions:         h.matchConditions(h.notCurrent("object")),
		FailurePolicy:           new(admissionv1.Fail),
		MatchPolicy:             new(admissionv1.Equivalent),
		NamespaceSelector:       &metav1.LabelSelector{},
		ObjectSelector:          &metav1.LabelSelector{},
		SideEffects:             new(admissionv1.SideEffectClassNone),
		TimeoutSeconds:          new(int32(timeoutSeconds)),
		AdmissionReviewVersions: []string{"v1"},
	}
}

// rules name one version; the API server converts writes of the others to it.
func (h Hook) rules() []admissionv1.RuleWithOperations {
	resource := schema.ParseGroupResource(h.Set.Name())
	return []admissionv1.RuleWithOperations{{
		Operations: []admissionv1.OperationType{admissionv1.Create, admissionv1.Update},
		Rule: admissionv1.Rule{
			APIGroups:   []string{resource.Group},
			APIVersions: []string{h.Set.GroupVersionKind().Version},
			Resources:   []string{resource.Resource},
			Scope:       new(admissionv1.AllScopes),
		},
	}}
}

// matchConditions hold when one of called does, or an entry that acts on every write may.
func (h Hook) matchConditions(called ...string) []admissionv1.MatchCondition {
	if trigger := h.Set.Trigger(); trigger != "false" {
		called = append(called, "("+trigger+")")
	}
	// The API server evaluates every condition, so one that can stop early is cheaper than two.
	return []admissionv1.MatchCondition{{
		Name:       "concerns-crlift",
		Expression: "(" + strings.Join(called, " || ") + ") && (oldObject == null || !has(oldObject.metadata.deletionTimestamp))",
	}}
}

func (h Hook) notCurrent(object string) string {
	return fmt.Sprintf("%s != %q", annotation(object, patches.VersionAnnotation), h.Set.Version())
}

func annotation(object, key string) string {
	return fmt.Sprintf(`%s.?metadata.?annotations[?%q].orValue("")`, object, key)
}
