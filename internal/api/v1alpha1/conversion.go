package v1alpha1

import (
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/utils/ptr"
)

// Condition types of a Conversion, beside ConditionValid and ConditionReady.
const (
	ConditionServing         = "Serving"
	ConditionStorageMigrated = "StorageMigrated"
)

// ReasonBridged means that a Release is changing the CRD, and migrates its storage itself.
const ReasonBridged = "Bridged"

// AllowDeleteAnnotation with the value "true" lets a Conversion go although its CRD depends on it.
const AllowDeleteAnnotation = "crlift.dev/allow-delete"

// Conversion converts between the API versions of the CRD that it is named
// after, and migrates that CRD's objects to its storage version.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster
// +kubebuilder:subresource:status
// +kubebuilder:pruning:PreserveUnknownFields
// +kubebuilder:printcolumn:name="Storage",type=string,JSONPath=`.status.storage.version`
// +kubebuilder:printcolumn:name="Serving",type=string,JSONPath=`.status.conditions[?(@.type=="Serving")].status`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Message",type=string,priority=1,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type Conversion struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// Spec holds the steps. It has no schema here, so that a misspelt key
	// reaches the webhook and is denied instead of pruned.
	//
	// +kubebuilder:pruning:PreserveUnknownFields
	// +kubebuilder:default={}
	// +optional
	Spec runtime.RawExtension `json:"spec,omitzero"`

	// +kubebuilder:default={"observedGeneration":-1}
	// +optional
	Status ConversionStatus `json:"status,omitzero"`
}

// ConversionList is a list of Conversions.
//
// +kubebuilder:object:root=true
type ConversionList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`

	Items []Conversion `json:"items"`
}

// ConversionStatus is what the leader has last seen and done.
type ConversionStatus struct {
	// ObservedGeneration is -1 until a controller has reported, so that no tool takes a new Conversion for ready.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// Stranded says what would stop working without crlift, or is empty if nothing would.
	// +optional
	Stranded string `json:"stranded,omitempty"`

	// +optional
	Storage *StorageMigration `json:"storage,omitempty"`
}

// StorageMigration is the latest pass over the objects of a CRD.
//
// +structType=atomic
type StorageMigration struct {
	// Version is the CRD's storage version.
	Version string `json:"version"`
	// CRDGeneration is the generation of the CRD that the pass is for.
	CRDGeneration int64 `json:"crdGeneration"`

	// Done counts the objects that are known to be stored at Version.
	Done int32 `json:"done"`
	// Skipped counts those that cannot be rewritten, or would lose a value.
	Skipped int32 `json:"skipped"`
	// Failures are the first of the skipped objects.
	// +listType=atomic
	// +optional
	Failures []Report `json:"failures,omitempty"`

	// Continue is where the next leader takes up an unfinished pass.
	// +optional
	Continue string `json:"continue,omitempty"`
}

// File returns the Conversion as a file for the loader.
func (c *Conversion) File() ([]byte, error) {
	return json.Marshal(map[string]any{
		"apiVersion": GroupVersion.String(), "kind": "Conversion", "metadata": map[string]any{"name": c.Name}, "spec": c.Spec,
	})
}

// HasSteps reports whether the spec has rules between API versions, valid or not.
func (c *Conversion) HasSteps() bool {
	var spec struct {
		Steps []any `json:"steps"`
	}
	_ = json.Unmarshal(c.Spec.Raw, &spec)
	return len(spec.Steps) > 0
}

// ConversionPath is where crlift serves the conversion webhook of a CRD.
func ConversionPath(crd string) string { return "/convert/" + crd }

// CallsCrlift reports whether a CRD's conversion webhook is at its ConversionPath.
func CallsCrlift(crd *apiextensionsv1.CustomResourceDefinition) bool {
	conversion := crd.Spec.Conversion
	if conversion == nil || conversion.Webhook == nil || conversion.Webhook.ClientConfig == nil {
		return false
	}
	address := conversion.Webhook.ClientConfig.URL
	if service := conversion.Webhook.ClientConfig.Service; service != nil {
		address = service.Path
	}
	return strings.HasSuffix(ptr.Deref(address, ""), ConversionPath(crd.Name))
}
