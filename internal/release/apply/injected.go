package apply

import (
	"encoding/base64"
	"encoding/pem"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/crlift/crlift/internal/release"
)

// keepInjected replaces each placeholder in obj by what a controller has put in its
// place. Leaving the field out would not do: Helm's client-side apply would remove it.
func keepInjected(obj, live *unstructured.Unstructured) {
	switch obj.GroupVersionKind().GroupKind().String() {
	case "CustomResourceDefinition.apiextensions.k8s.io":
		keepCA(obj.Object, live.Object, "spec", "conversion", "webhook", "clientConfig")
	case "APIService.apiregistration.k8s.io":
		keepCA(obj.Object, live.Object, "spec")
	case "MutatingWebhookConfiguration.admissionregistration.k8s.io", "ValidatingWebhookConfiguration.admissionregistration.k8s.io":
		present := webhooksOf(live)
		for name, webhook := range webhooksOf(obj) {
			keepCA(webhook, present[name], "clientConfig")
		}
	case "ClusterRole.rbac.authorization.k8s.io":
		if _, set := obj.Object["rules"]; set && obj.Object["aggregationRule"] != nil {
			obj.Object["rules"] = live.DeepCopy().Object["rules"]
		}
	case "Secret":
		data := mapAt(obj.Object, "data")
		for key, value := range data {
			if present, found := mapAt(live.Object, "data")[key]; found && (value == "" || value == nil) && Injected(live, "f:data", "f:"+key) {
				data[key] = present
			}
		}
	}
}

func keepCA(manifest, live map[string]any, path ...string) {
	config, present := mapAt(manifest, path...), mapAt(live, path...)["caBundle"]
	if wanted, set := config["caBundle"]; set && !isPEM(wanted) && isPEM(present) {
		config["caBundle"] = present
	}
}

func isPEM(value any) bool {
	text, _ := value.(string)
	data, _ := base64.StdEncoding.DecodeString(text)
	block, _ := pem.Decode(data)
	return block != nil
}

func webhooksOf(obj *unstructured.Unstructured) map[string]map[string]any {
	list, _ := obj.Object["webhooks"].([]any)
	webhooks := map[string]map[string]any{}
	for _, item := range list {
		webhook, _ := item.(map[string]any)
		name, _ := webhook["name"].(string)
		webhooks[name] = webhook
	}
	return webhooks
}

// mapAt returns the map itself, or nil.
func mapAt(content map[string]any, path ...string) map[string]any {
	for _, key := range path {
		content, _ = content[key].(map[string]any)
	}
	return content
}

// Injected reports whether someone other than an installer owns a field.
func Injected(live *unstructured.Unstructured, field ...string) bool {
	return slices.ContainsFunc(live.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool {
		return !byInstaller(live, entry) && mapAt(release.FieldsOf(entry), field...) != nil
	})
}

// scaled reports whether the replicas were last set through /scale, as an autoscaler does.
func scaled(live *unstructured.Unstructured) bool {
	return slices.ContainsFunc(live.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool { return entry.Subresource == "scale" })
}
