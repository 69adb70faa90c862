package e2e

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crlift/crlift/internal/serve"
	"github.com/crlift/crlift/test/harness"
)

func TestStaleReplicaDoesNoHarm(t *testing.T) {
	t.Parallel()
	lateConfiguration, lateReplica := newFixture(t), newFixture(t)
	for _, f := range []*fixture{lateConfiguration, lateReplica} {
		f.set(v1+restore, "True")
		f.create("w", "", `{count: 1}`)
	}
	kubeconfig, freeze := freezableWatches(t)
	stale := cluster.Serve(t, "--kubeconfig", kubeconfig)
	freeze()
	before := lateConfiguration.mutator()
	lateConfiguration.set(v2, "True")
	lateReplica.set(v2, "True")

	// By what both the caller and the replica know, this object is ahead and must be rolled back.
	migrated := lateConfiguration.get("w")
	if reply := call(t, stale, before, migrated, migrated); !reply.Allowed || len(reply.Patch) > 0 {
		t.Errorf("a migrated object got %+v, with the patch %s", reply.Result, reply.Patch)
	}
	created := lateReplica.parse(lateReplica.widget("new", "", `{timeout: 150}`))
	if reply := call(t, stale, lateReplica.mutator(), created, nil); !strings.Contains(string(reply.Patch), `"2.0.0"`) {
		t.Errorf("a new object got %+v, with the patch %s", reply.Result, reply.Patch)
	}
}

func TestVersionTakesEffectThoughTheSetChangesDuringEveryList(t *testing.T) {
	alone(t)
	f := newFixture(t)
	f.create("w", "1.0.0", `{count: 1}`)
	var lists atomic.Int32
	cluster.Serve(t, "--kubeconfig", proxied(t, func(r *http.Response) {
		if strings.HasSuffix(r.Request.URL.Path, f.group+"/v1/widgets") {
			label := fmt.Appendf(nil, `{"metadata": {"labels": {"lists": "%d"}}}`, lists.Add(1))
			// It fails once the test has ended.
			_ = f.client.Patch(t.Context(), f.patchSetKey(), client.RawPatch(types.MergePatchType, label))
		}
	}))
	f.set(v1, "True")
	if f.set(v2, "True").Labels["lists"] == "" {
		t.Error("no list has changed the set")
	}
	f.expect("w", "2.0.0", `{count: 2}`)
}

// freezableWatches returns a kubeconfig whose watches fall silent after freeze.
func freezableWatches(t *testing.T) (kubeconfig string, freeze func()) {
	var frozen atomic.Bool
	return proxied(t, func(r *http.Response) {
		if r.Request.URL.Query().Get("watch") == "true" {
			r.Body = freezer{r.Body, &frozen, r.Request.Context()}
		}
	}), func() { frozen.Store(true) }
}

// proxied returns a kubeconfig whose replies pass through see.
func proxied(t *testing.T, see func(*http.Response)) (kubeconfig string) {
	target, err := url.Parse(cluster.Config.Host)
	must(t, err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.ErrorLog = log.New(io.Discard, "", 0)
	proxy.Transport, err = rest.TransportFor(cluster.Config)
	must(t, err)
	proxy.ModifyResponse = func(r *http.Response) error {
		see(r)
		return nil
	}
	front := httptest.NewServer(proxy)
	t.Cleanup(front.Close)
	kubeconfig = filepath.Join(t.TempDir(), "kubeconfig")
	must(t, os.WriteFile(kubeconfig, fmt.Appendf(nil, `
current-context: proxy
contexts: [{name: proxy, context: {cluster: proxy}}]
clusters: [{name: proxy, cluster: {server: %q}}]`, front.URL), 0o600))
	return kubeconfig
}

type freezer struct {
	io.ReadCloser
	frozen  *atomic.Bool
	request context.Context
}

func (f freezer) Read(p []byte) (int, error) {
	n, err := f.ReadCloser.Read(p)
	if f.frozen.Load() {
		<-f.request.Done()
		return 0, f.request.Err()
	}
	return n, err
}

func (f *fixture) mutator() registrationv1.WebhookClientConfig {
	var c registrationv1.MutatingWebhookConfiguration
	must(f, f.client.Get(f.Context(), client.ObjectKey{Name: serve.ObjectConfiguration}, &c))
	for _, w := range c.Webhooks {
		if w.Name == f.name {
			return w.ClientConfig
		}
	}
	f.Fatalf("%s has no webhook", f.name)
	return registrationv1.WebhookClientConfig{}
}

// call plays an API server that has config, and whose Service picks the replica.
func call(t *testing.T, r *harness.Replica, config registrationv1.WebhookClientConfig, object, stored *unstructured.Unstructured) *admissionv1.AdmissionResponse {
	request := &admissionv1.AdmissionRequest{
		Kind: metav1.GroupVersionKind(object.GroupVersionKind()), Operation: admissionv1.Create, Object: runtime.RawExtension{Object: object},
	}
	request.UserInfo.Username, request.UserInfo.Groups = "tester", []string{"system:masters"}
	if stored != nil {
		request.Operation, request.OldObject.Object = admissionv1.Update, stored
	}
	body, err := json.Marshal(admissionv1.AdmissionReview{Request: request})
	must(t, err)
	address, err := url.Parse(*config.URL)
	must(t, err)
	address.Host = r.WebhookAddr
	response, err := trusting(config.CABundle).Post(address.String(), "application/json", bytes.NewReader(body))
	must(t, err)
	defer response.Body.Close()
	body, err = io.ReadAll(response.Body)
	must(t, err)
	var review admissionv1.AdmissionReview
	must(t, json.Unmarshal(body, &review))
	return review.Response
}

func trusting(bundle []byte) *http.Client {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(bundle)
	return &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true}}
}
