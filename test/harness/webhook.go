package harness

import (
	"context"
	"encoding/pem"
	"net/http/httptest"
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

// Endpoint serves a handler on loopback until the test ends, and says how to call it.
func Endpoint(t testing.TB, handler admission.HandlerFunc) admissionv1.WebhookClientConfig {
	server := httptest.NewUnstartedServer(&admission.Webhook{Handler: handler})
	server.EnableHTTP2 = true
	server.StartTLS()
	t.Cleanup(server.Close)
	return admissionv1.WebhookClientConfig{
		URL:      &server.URL,
		CABundle: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}),
	}
}

// Intercept registers another party's mutating webhook for the objects of a CRD
// until the test ends. It runs after crlift's. The API server needs a moment to load it.
func (c *Cluster) Intercept(t testing.TB, crd string, handler admission.HandlerFunc) {
	t.Helper()
	configuration := c.InterceptForGood(t, crd, handler)
	t.Cleanup(func() {
		if err := c.Client.Delete(context.WithoutCancel(t.Context()), configuration); err != nil {
			t.Error(err)
		}
	})
}

// InterceptForGood is Intercept for a cluster that stops before the test ends.
func (c *Cluster) InterceptForGood(t testing.TB, crd string, handler admission.HandlerFunc) *admissionv1.MutatingWebhookConfiguration {
	t.Helper()
	resource := schema.ParseGroupResource(crd)
	configuration := &admissionv1.MutatingWebhookConfiguration{
		// Configurations run in the order of their names.
		ObjectMeta: metav1.ObjectMeta{Name: "other." + crd},
		Webhooks: []admissionv1.MutatingWebhook{{
			Name:         "other." + crd,
			ClientConfig: Endpoint(t, handler),
			Rules: []admissionv1.RuleWithOperations{{
				Operations: []admissionv1.OperationType{admissionv1.Create, admissionv1.Update},
				Rule:       admissionv1.Rule{APIGroups: []string{resource.Group}, APIVersions: []string{"*"}, Resources: []string{resource.Resource}},
			}},
			SideEffects:             new(admissionv1.SideEffectClassNone),
			AdmissionReviewVersions: []string{"v1"},
		}},
	}
	if err := c.Client.Create(t.Context(), configuration); err != nil {
		t.Fatal(err)
	}
	return configuration
}
