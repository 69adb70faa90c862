package webhook

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/crlift/crlift/internal/data/fields"
	"github.com/crlift/crlift/internal/data/tree"
	"github.com/crlift/crlift/internal/kube/owners"
	"github.com/crlift/crlift/patches"
	"github.com/crlift/crlift/schemas"
)

// cleanupTimeoutSeconds is what a write at the storage version can lose while the server is down.
const cleanupTimeoutSeconds = 3

// MutatingWebhooks returns the entries of a MutatingWebhookConfiguration for a server
// that serves Mutate at config. They must be renewed when the storage version changes.
//
// List them before every other webhook for the CRD. The API server converts an object
// for a webhook of another version, and Mutate would take the changes that this makes
// to the preserved annotation for the writer's. So they are never invoked again, either.
//
// The first fails closed. It is not called for a write at the storage version that
// leaves the annotation alone. The second drops the preserved values which such a
// write overtakes or omits. It fails open, so that the storage version outlasts crlift.
func (c Converter) MutatingWebhooks(config admissionv1.WebhookClientConfig) []admissionv1.MutatingWebhook {
	const main = `request.?subResource.orValue("") == ""`
	sent := annotation("object", patches.PreservedAnnotation)
	stored := `(oldObject == null ? "" : ` + annotation("oldObject", patches.PreservedAnnotation) + ")"
	storage := fmt.Sprintf("request.resource.version == %q", c.Conversion.CRD().StorageVersion())

	guard := c.webhook("conversion", config, fmt.Sprintf(`!(%s) || %s && %s != %s || %[4]s.endsWith('"incomplete":true}')`, storage, main, sent, stored))
	cleanup := c.webhook("preserved", config, fmt.Sprintf(`%s && oldObject != null && %s == %s && (%s && %[2]s != "" && object.?spec != oldObject.?spec || `+
		`oldObject.metadata.?managedFields.orValue([]).exists(m, m.apiVersion != object.apiVersion))`, storage, stored, sent, main))
	cleanup.FailurePolicy, cleanup.TimeoutSeconds = new(admissionv1.Ignore), new(int32(cleanupTimeoutSeconds))
	return []admissionv1.MutatingWebhook{guard, cleanup}
}

func (c Converter) webhook(prefix string, config admissionv1.WebhookClientConfig, condition string) admissionv1.MutatingWebhook {
	resource := schema.ParseGroupResource(c.Conversion.Name())
	resources := []string{resource.Resource, resource.Resource + "/status"}
	if c.Reader != nil {
		resources = append(resources, resource.Resource+"/scale")
	}
	return admissionv1.MutatingWebhook{
		Name:         prefix + "." + c.Conversion.Name(),
		ClientConfig: config,
		Rules: []admissionv1.RuleWithOperations{{
			Operations: []admissionv1.OperationType{admissionv1.Create, admissionv1.Update},
			Rule:       admissionv1.Rule{APIGroups: []string{resource.Group}, APIVersions: []string{"*"}, Resources: resources, Scope: new(admissionv1.AllScopes)},
		}},
		MatchConditions:         []admissionv1.MatchCondition{{Name: "concerns-crlift", Expression: condition}},
		FailurePolicy:           new(admissionv1.Fail),
		MatchPolicy:             new(admissionv1.Exact),
		NamespaceSelector:       &metav1.LabelSelector{},
		ObjectSelector:          &metav1.LabelSelector{},
		SideEffects:             new(admissionv1.SideEffectClassNone),
		TimeoutSeconds:          new(int32(timeoutSeconds)),
		AdmissionReviewVersions: []string{"v1"},
		ReinvocationPolicy:      new(admissionv1.NeverReinvocationPolicy),
	}
}

// Mutate denies a write that cannot be converted to a valid object of the storage
// version, and keeps writers from changing or owning the preserved annotation. It also
// removes the fields that an apply omits, where that annotation would bring them back.
func (c Converter) Mutate(ctx context.Context, req admission.Request) admission.Response {
	if len(req.Object.Raw) == 0 || req.SubResource == "scale" && c.Reader == nil {
		return admission.Allowed("")
	}
	object, stored, err := c.readWrite(ctx, req)
	if err != nil {
		return admission.Errored(http.StatusInternalServerError, err)
	}
	if err := c.checkComplete(stored); err != nil {
		return admission.Denied(err.Error())
	}
	var options metav1.UpdateOptions
	// Without options there is no manager, and so no apply to finish.
	_ = json.Unmarshal(req.Options.Raw, &options)
	writer := fields.Manager{Name: options.FieldManager, Subresource: req.SubResource}
	whole, err := owners.KeepEmptied(c.Conversion, object, stored, writer)
	if err != nil {
		return admission.Errored(http.StatusInternalServerError, err)
	}
	result, warnings, deny := c.Conversion.AdmitWrite(whole, stored)
	if deny == nil && req.SubResource != "scale" {
		finished, err := owners.FinishApply(c.Conversion, result, stored, writer)
		if err != nil {
			return admission.Errored(http.StatusInternalServerError, err)
		} else if finished != nil {
			// It is the server's conversions that have changed the annotation, and not the writer.
			_, warnings, _ = c.Conversion.AdmitWrite(withPreservedOf(stored, whole), stored)
			result, _, deny = c.Conversion.AdmitWrite(finished, withPreservedOf(finished, stored))
		}
	}
	if deny != nil {
		return admission.Denied(deny.Error())
	}
	response := admission.Allowed("")
	for _, warning := range warnings {
		response.Warnings = append(response.Warnings, "crlift: "+oneLine(warning))
	}
	switch req.SubResource {
	case "":
		if stored != nil && !tree.Equal(tree.At(object, preservedPointer), tree.At(stored, preservedPointer)) {
			if err := owners.Restore(c.Conversion, result, object, stored); err != nil {
				return admission.Errored(http.StatusInternalServerError, err)
			}
		}
		response.Patches = changes("", object, disownPreserved(result, stored))
	case "status":
		// A write to a subresource cannot change metadata.
		response.Patches = changes("", object, withStatusOf(result, object))
	}
	return response
}

// checkComplete covers an object that is still stored at an older version, and does
// not fit in the storage version. One that is being deleted must be able to lose its finalizers.
func (c Converter) checkComplete(stored map[string]any) error {
	obj, storage := unstructured.Unstructured{Object: stored}, c.Conversion.CRD().StorageVersion()
	if tree.IsAbsent(tree.At(stored, preservedPointer)) || obj.GroupVersionKind().Version != storage || obj.GetDeletionTimestamp() != nil {
		return nil
	}
	view, err := c.Conversion.Convert(stored, storage)
	if err == nil && view.Incomplete {
		err = fmt.Errorf("the values that %s cannot hold do not fit in the annotation %s, and writing the object as %[1]s would lose them; "+
			"remove some through the version that has them", storage, patches.PreservedAnnotation)
	}
	return err
}

// readWrite returns what the server will make of a request: it takes either the status or the rest from the stored object.
func (c Converter) readWrite(ctx context.Context, req admission.Request) (object, stored map[string]any, _ error) {
	version, err := c.Conversion.CRD().Version(req.Resource.Version)
	if err != nil {
		return nil, nil, err
	}
	if req.SubResource == "scale" {
		return c.readScaleWrite(ctx, req, version)
	}
	if err := json.Unmarshal(req.Object.Raw, &object); err != nil {
		return nil, nil, fmt.Errorf("reading the object: %w", err)
	}
	if len(req.OldObject.Raw) > 0 {
		if err := json.Unmarshal(req.OldObject.Raw, &stored); err != nil {
			return nil, nil, fmt.Errorf("reading the stored object: %w", err)
		}
	}
	switch {
	case object == nil:
		return nil, nil, errors.New("the request holds no object")
	case stored == nil || !version.HasStatusSubresource():
		return object, stored, nil
	case req.SubResource == "status":
		written := unstructured.Unstructured{Object: tree.CopyObject(withStatusOf(object, stored))}
		written.SetManagedFields((&unstructured.Unstructured{Object: object}).GetManagedFields())
		return written.Object, stored, nil
	}
	return withStatusOf(stored, object), stored, nil
}

func withStatusOf(source, target map[string]any) map[string]any {
	result := maps.Clone(target)
	delete(result, "status")
	if status, ok := source["status"]; ok {
		result["status"] = status
	}
	return result
}

func (c Converter) readScaleWrite(ctx context.Context, req admission.Request, version *schemas.Version) (object, stored map[string]any, _ error) {
	var scale autoscalingv1.Scale
	if err := json.Unmarshal(req.Object.Raw, &scale); err != nil {
		return nil, nil, fmt.Errorf("reading the Scale: %w", err)
	}
	path := version.ReplicasPath()
	if path == nil {
		return nil, nil, fmt.Errorf("version %s has no scale subresource", req.Resource.Version)
	}
	live := &unstructured.Unstructured{}
	live.SetGroupVersionKind(version.GroupVersionKind())
	if err := c.Reader.Get(ctx, client.ObjectKey{Namespace: req.Namespace, Name: req.Name}, live); err != nil {
		return nil, nil, fmt.Errorf("reading the object that is scaled: %w", err)
	}
	object = tree.CopyObject(live.Object)
	return object, live.Object, unstructured.SetNestedField(object, int64(scale.Spec.Replicas), path...)
}

var preservedPointer = tree.Pointer{"metadata", "annotations", patches.PreservedAnnotation}

// withPreservedOf returns a copy of target that has the annotation of source.
func withPreservedOf(source, target map[string]any) map[string]any {
	result := unstructured.Unstructured{Object: tree.CopyObject(target)}
	annotations := map[string]string{}
	maps.Copy(annotations, result.GetAnnotations())
	delete(annotations, patches.PreservedAnnotation)
	if value, ok := tree.At(source, preservedPointer).(string); ok {
		annotations[patches.PreservedAnnotation] = value
	}
	result.SetAnnotations(annotations)
	return result.Object
}

// disownPreserved takes the annotation from its managers. It follows the content,
// so an owner would conflict with every apply in another version.
func disownPreserved(object, stored map[string]any) map[string]any {
	managers := fields.ManagersOf(object)
	if !slices.ContainsFunc(managers, func(m fields.Manager) bool { return m.OwnsAnnotation(patches.PreservedAnnotation) }) {
		return object
	}
	object = tree.CopyObject(object)
	managers.Map(func(m fields.Manager) *fields.Set { return m.Fields.Drop(fields.Named(preservedPointer)) }).Write(object, stored)
	return object
}
