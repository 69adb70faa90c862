package webhook

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/crlift/crlift/patches"
)

const (
	timeoutSeconds = 10

	// crowdedBytes is the size of an object's annotations from which the undo record
	// may have to give way. The margin is for what later webhooks add.
	crowdedBytes = apivalidation.TotalAnnotationSizeLimitB - 8<<10
	// Longer stamps are not parsed in CEL, and more annotations not measured, to bound its cost.
	maxStampLength = 128
	maxAnnotations = 1000
)

// MutatingWebhook returns the entry of a MutatingWebhookConfiguration for a
// server that serves Mutate at config. It must be renewed when the set changes.
//
// It fails closed, and is not called for an update of a current object that
// keeps crlift's annotations, leaves room for them, and does not meet the set's
// Trigger. Every default is spelt out, so that it equals what the API server stores.
func (h Hook) MutatingWebhook(config admissionv1.WebhookClientConfig) admissionv1.MutatingWebhook {
	called := []string{"oldObject == null", h.notCurrent("oldObject"), h.notCurrent("object"), crowdsUndoRecord(), h.appliesOtherStamp()}
	for _, key := range []string{patches.AppliedAnnotation, patches.UndoAnnotation} {
		called = append(called, annotationChanged(key))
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

// matchConditions hold when one of called does, or the set's trigger. An object that
// is being deleted must be able to lose its finalizers while crlift is down, so
// there the write must also change the stamp or what the trigger is about.
func (h Hook) matchConditions(called ...string) []admissionv1.MatchCondition {
	const live = "oldObject == null || !has(oldObject.metadata.deletionTimestamp)"
	expression := fmt.Sprintf("(%s) && (%s || %s)", strings.Join(called, " || "), live, annotationChanged(patches.VersionAnnotation))
	if trigger := h.Set.Trigger(); trigger != "false" {
		expression += fmt.Sprintf(` || (%s || %s != "" && (%s || %s)) && (%s)`,
			live, annotation("oldObject", patches.VersionAnnotation), h.Set.ContentChanged(), annotationChanged(corev1.LastAppliedConfigAnnotation), trigger)
	}
	// The API server evaluates every condition, so one that can stop early is cheaper than two.
	return []admissionv1.MatchCondition{{Name: "concerns-crlift", Expression: expression}}
}

// notCurrent ignores build metadata, as the set does. Any other spelling of its version calls the webhook.
func (h Hook) notCurrent(object string) string {
	version, _, _ := strings.Cut(h.Set.Version(), "+")
	pattern := "^" + regexp.QuoteMeta(version) + `(\+[0-9A-Za-z-]+(\.[0-9A-Za-z-]+)*)?$`
	return fmt.Sprintf("%s != %q && (size(%[1]s) > %[3]d || !%[1]s.matches(%[4]q))",
		annotation(object, patches.VersionAnnotation), h.Set.Version(), maxStampLength, pattern)
}

// appliesOtherStamp is true if client-side apply sends a changed manifest of another version.
// Its patch lacks the stamp if the object was migrated after kubectl had read it.
func (h Hook) appliesOtherStamp() string {
	key := strconv.Quote(patches.VersionAnnotation) + ":"
	return fmt.Sprintf("%s && %s.contains(%q) && !%[2]s.contains(%[4]q)", annotationChanged(corev1.LastAppliedConfigAnnotation),
		annotation("object", corev1.LastAppliedConfigAnnotation), key, key+strconv.Quote(h.Set.Version()))
}

// crowdsUndoRecord is true if an update changes annotations that have an undo record and are near their limit.
func crowdsUndoRecord() string {
	const all = "object.metadata.annotations"
	return fmt.Sprintf(`%s != "" && object.metadata.?annotations != oldObject.metadata.?annotations && `+
		`(size(%s) > %d || %[2]s.map(key, size(key) + size(bytes(%[2]s[key]))).sum() > %[4]d)`,
		annotation("object", patches.UndoAnnotation), all, maxAnnotations, crowdedBytes)
}

func annotationChanged(key string) string {
	return annotation("object", key) + " != " + annotation("oldObject", key)
}

func annotation(object, key string) string {
	return fmt.Sprintf(`%s.?metadata.?annotations[?%q].orValue("")`, object, key)
}
