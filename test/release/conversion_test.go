package release_test

import (
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// convertGadgets is a conversion webhook: v1beta1's size is v1's replicas.
func convertGadgets(w http.ResponseWriter, r *http.Request) {
	var review struct {
		Request struct {
			UID, DesiredAPIVersion string
			Objects                []*unstructured.Unstructured
		}
	}
	if err := json.NewDecoder(r.Body).Decode(&review); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	from, to := "replicas", "size"
	if strings.HasSuffix(review.Request.DesiredAPIVersion, "/v1") {
		from, to = to, from
	}
	for _, obj := range review.Request.Objects {
		obj.SetAPIVersion(review.Request.DesiredAPIVersion)
		if spec, _ := obj.Object["spec"].(map[string]any); spec[from] != nil {
			obj.Object["spec"] = map[string]any{to: spec[from]}
		}
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(map[string]any{"apiVersion": "apiextensions.k8s.io/v1", "kind": "ConversionReview", "response": map[string]any{
		"uid": review.Request.UID, "result": map[string]any{"status": "Success"}, "convertedObjects": review.Request.Objects,
	}})
}

func TestAVersionGoesTogetherWithItsConversionWebhook(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	webhook := httptest.NewTLSServer(http.HandlerFunc(convertGadgets))
	defer webhook.Close()
	ca := base64.StdEncoding.EncodeToString(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: webhook.Certificate().Raw}))
	v1 := version("v1", "properties: {replicas: {type: integer}}")
	w.write("crds", gadgets(version("v1beta1", "properties: {size: {type: integer}}"), strings.Replace(v1, "storage: true", "storage: false", 1))+
		fmt.Sprintf("\n  conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: {url: %q, caBundle: %s}}}", webhook.URL, ca))
	w.upgrade("1.0.0", phasesOf("crds")).succeeds()
	w.apply(gadget("v1beta1", "one", "{size: 3}"))

	w.write("crds", gadgets(v1))
	w.upgrade("2.0.0", phasesOf("crds")).succeeds()
	webhook.Close()
	w.wantFinal(gadgets(v1))
	w.want(gadgetCRD, "spec.conversion", "{strategy: None}")
	w.want("$NS.example.com/v1 Gadget one", "spec", "{replicas: 3}")
	w.apply(gadget("v1", "one", "{replicas: 4}"))
	w.want("$NS.example.com/v1 Gadget one", "spec", "{replicas: 4}")
}
