package bridge

import (
	"context"
	"encoding/json"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crlift/crlift/internal/data/tree"
)

// DropsWebhook reports whether a manifest takes the conversion webhook from the cluster's CRD.
func DropsWebhook(live, manifest *unstructured.Unstructured) bool {
	if strategy, _, _ := unstructured.NestedString(live.Object, "spec", "conversion", "strategy"); strategy != "Webhook" {
		return false
	}
	_, to, err := decodePair(live, manifest)
	return err == nil && !converts(to)
}

// DropWebhook does what an apply cannot: that leaves what others own of the webhook,
// such as an injected CA, and the server refuses the rest. The versions change in the
// same write, so that none is ever served without the conversion that it needs.
func DropWebhook(ctx context.Context, c client.Writer, manifest *unstructured.Unstructured, options ...client.PatchOption) error {
	versions, _ := tree.Get(manifest.Object, tree.Pointer{"spec", "versions"})
	patch, err := json.Marshal(map[string]any{"spec": map[string]any{
		"versions": versions, "conversion": map[string]any{"strategy": "None", "webhook": nil},
	}})
	if err != nil {
		return err
	}
	return c.Patch(ctx, manifest.DeepCopy(), client.RawPatch(types.MergePatchType, patch), options...)
}
