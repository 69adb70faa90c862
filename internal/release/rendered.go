package release

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/crlift/crlift/internal/api/v1alpha1"
	"github.com/crlift/crlift/internal/data/tree"
)

// RenderRequest is what `crlift plan -f` sends to `crlift-release render`, which answers with a Rendered.
type RenderRequest struct {
	// Kubeconfig acts as the Release's service account.
	Kubeconfig []byte `json:"kubeconfig"`
	// Namespace is the Release's, which has the chart's Secret.
	Namespace   string          `json:"namespace"`
	Chart       *v1alpha1.Chart `json:"chart"`
	Self        bool            `json:"self"`
	APIVersions []string        `json:"apiVersions"`
}

// Rendered is a chart as its step would deploy it now. Its objects may lack their namespace.
type Rendered struct {
	// Definitions are the objects under crds/, and Hooks those of this install or upgrade.
	Definitions []*unstructured.Unstructured `json:"definitions"`
	Objects     []*unstructured.Unstructured `json:"objects"`
	Hooks       []*unstructured.Unstructured `json:"hooks"`

	Installed bool `json:"installed"`
	// Deployed is the chart version of the last revision that succeeded, and Previous has its objects.
	Deployed string                       `json:"deployed"`
	Previous []*unstructured.Unstructured `json:"previous"`
	// Step is the digest of the step that made the last revision, if one did and it is deployed.
	Step string `json:"step"`
	// ClientSide is set for a release of Helm 3, whose templates are not applied server-side.
	ClientSide bool `json:"clientSide"`
}

// APIVersions returns what a CRD adds to a chart's .Capabilities.APIVersions.
func APIVersions(crd *unstructured.Unstructured) (all []string) {
	group, _, _ := unstructured.NestedString(crd.Object, "spec", "group")
	kind, _, _ := unstructured.NestedString(crd.Object, "spec", "names", "kind")
	for _, version := range versionsOf(crd) {
		if name, _ := tree.Field(version, "name").(string); tree.Field(version, "served") == true {
			all = append(all, group+"/"+name, group+"/"+name+"/"+kind)
		}
	}
	return all
}
