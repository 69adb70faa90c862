package e2e

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/crlift/crlift/internal/api/v1alpha1"
	"github.com/crlift/crlift/internal/kube/testenv"
	"github.com/crlift/crlift/test/harness"
	"github.com/crlift/crlift/webhook"
)

// twoVersions is a CRD whose v2 has spec.copies for the spec.count of v1. It has only v1 if v2 is "".
func (f *fixture) twoVersions(v2, conversion string) string {
	const version = `{name: %s, %s, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {%s}}}}}}`
	versions := fmt.Sprintf(version, "v1", fmt.Sprintf("served: true, storage: %t", v2 != storesV2), "count: {type: integer}")
	if v2 != "" {
		versions += ", " + fmt.Sprintf(version, "v2", v2, "copies: {type: integer, maximum: 100}")
	}
	return fmt.Sprintf("apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: {name: %s}\n"+
		"spec: {group: %s, names: {kind: Widget, plural: widgets}, scope: Namespaced, conversion: %s, versions: [%s]}", f.name, f.group, conversion, versions)
}

const (
	storesV2, hidesV2 = "served: true, storage: true", "served: false, storage: false"
	noWebhook         = "{strategy: None}"
)

func (f *fixture) countToCopies() string {
	return fmt.Sprintf(`---
apiVersion: crlift.dev/v1alpha1
kind: Conversion
metadata: {name: %s}
spec: {steps: [{from: v1, to: v2, fields: [{from: /spec/count, to: /spec/copies}]}]}`, f.name)
}

func (f *fixture) json(value any) string {
	text, err := json.Marshal(value)
	must(f, err)
	return string(text)
}

func (f *fixture) stanza(endpoint apiextensionsv1.WebhookClientConfig) string {
	return fmt.Sprintf("{strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: %s}}", f.json(endpoint))
}

// alternating stands in for a Service, and sends each request to the next replica.
func alternating(t *testing.T, path string, replicas ...*harness.Operator) apiextensionsv1.WebhookClientConfig {
	var requests atomic.Int32
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(replicas[0].Endpoint(path).CABundle)
	service := httptest.NewTLSServer(&httputil.ReverseProxy{
		Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}},
		Rewrite: func(r *httputil.ProxyRequest) {
			r.Out.URL, _ = url.Parse(*replicas[int(requests.Add(1))%len(replicas)].Endpoint(path).URL)
		},
	})
	t.Cleanup(service.Close)
	return apiextensionsv1.WebhookClientConfig{URL: new(service.URL + path), CABundle: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: service.Certificate().Raw})}
}

func TestEmbeddedFirstConversion(t *testing.T) {
	t.Parallel()
	f := versioned{bareFixture(t)}
	path := webhook.ConvertPath + f.name
	cluster.Apply(t, f.twoVersions("", noWebhook))
	old := cluster.NewOperator(t, harness.Files(f.patchSetYAML(v1), f.twoVersions("", noWebhook)))
	old.Route(f.name, "v1")
	t.Cleanup(func() {
		old.Unroute(f.name)
		f.kubectl("", "delete", "crd", f.name, "--wait=false")
	})
	old.Start()
	old.Await(v1alpha1.ConditionReady)

	// A version that is not served asks nothing of the old replicas.
	first := f.twoVersions(hidesV2, f.stanza(old.Endpoint(path)))
	cluster.Apply(t, first)
	for count := range 2 {
		f.create("w", "", fmt.Sprintf(`{count: %d}`, count))
		expectEqual(t, "the list", f.kubectl("", "get", "widgets.v1."+f.group, "-o", "jsonpath={.items[*].spec.count}"), fmt.Sprint(count))
	}

	// An operator that has only a Conversion lets writes pass its other webhooks.
	next := cluster.NewOperator(t, harness.Files(f.countToCopies(), first))
	next.Start()
	next.Route(f.name, "v1")
	next.Await(v1alpha1.ConditionReady)
	testenv.Eventually(t, func() error { return f.once("", f.widget("probe", "9.0.0", "{}"), true) })

	cluster.Apply(t, f.twoVersions("served: true, storage: false", f.stanza(alternating(t, path, old, next))))
	testenv.Eventually(t, func() error {
		_, err := f.tryRead("v2", "w")
		return err
	})
	for range 4 {
		f.expectSpec("v2", "w", `{copies: 1}`)
	}
	cluster.Apply(t, f.twoVersions("served: true, storage: false", f.stanza(old.Endpoint(path))))
	testenv.Eventually(t, func() error {
		if _, err := f.tryRead("v2", "w"); err == nil || !strings.Contains(err.Error(), "has no Conversion for "+f.name) {
			return errors.Join(errors.New("the cause is not named"), err)
		}
		return nil
	})
}

func TestEmbeddedConversion(t *testing.T) {
	t.Parallel()
	f := bareFixture(t)
	cluster.Apply(t, f.twoVersions("", noWebhook))
	f.create("w", "", `{count: 2}`)

	o := cluster.NewOperator(t, webhook.Options{})
	next := f.twoVersions(storesV2, f.stanza(o.Endpoint(webhook.ConvertPath+f.name)))
	o.Options = harness.Files(f.patchSetYAML(`version: 2.0.0, targetAPIVersion: v1, unstamped: {version: 1.0.0}, patches: [`+double+`]`)+f.countToCopies(), next)
	cluster.Apply(t, fmt.Sprintf(`
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: a-guard.%s}
webhooks:
- {name: %[1]s, clientConfig: %s, matchPolicy: Exact, sideEffects: None, admissionReviewVersions: [v1],
   rules: [{apiGroups: [%s], apiVersions: ["*"], resources: [widgets, widgets/status], operations: [CREATE, UPDATE]}]}`,
		f.name, f.json(o.Endpoint(webhook.GuardPath)), f.group))
	o.Route(f.name, "v1")
	t.Cleanup(func() {
		o.Unroute(f.name)
		f.kubectl("", "delete", "mutatingwebhookconfiguration", "a-guard."+f.name)
		f.kubectl("", "delete", "crd", f.name)
	})

	// Nothing is written until the CRD has its webhook.
	cluster.Apply(t, f.twoVersions(storesV2, noWebhook))
	o.Start()
	o.Await(v1alpha1.ReasonCheckFailed, v1alpha1.ReasonHeld)
	f.awaitRetry("", "no conversion webhook")
	must(t, retryable(f.once("w", `{metadata: {labels: {a: b}}}`, false)))

	cluster.Apply(t, next)
	if p := o.Await(v1alpha1.ConditionReady); !p.Migrated || p.Current != 1 {
		t.Errorf("the progress is %+v", p)
	}
	stored := &apiextensionsv1.CustomResourceDefinition{}
	must(t, cluster.Client.Get(t.Context(), client.ObjectKey{Name: f.name}, stored))
	expectEqual(t, "stored versions", stored.Status.StoredVersions, []string{"v2"})
	expectEqual(t, "spec", f.kubectl("", "get", "widgets.v2."+f.group, "w", "-o", "jsonpath={.spec}"), `{"copies":4}`)
	expectError(t, f.patch("w", `{spec: {count: 500}}`), "copies")

	// The operator's cache cannot fill before it is ready, as behind a Service. Here it never does.
	t.Run("readiness waits for no cache", func(t *testing.T) {
		stuck := cluster.NewOperator(t, o.Options)
		options := stuck.ManagerOptions()
		options.NewCache = func(config *rest.Config, opts cache.Options) (cache.Cache, error) {
			c, err := cache.New(config, opts)
			return neverSynced{c, t.Context().Done()}, err
		}
		mgr, err := manager.New(cluster.Config, options)
		must(t, err)
		_, err = webhook.Setup(mgr, stuck.Options)
		must(t, err)
		stuck.Run(mgr)
	})
}

type neverSynced struct {
	cache.Cache
	testEnded <-chan struct{}
}

func (c neverSynced) WaitForCacheSync(context.Context) bool {
	<-c.testEnded
	return true
}
