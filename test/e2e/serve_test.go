package e2e

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crlift/crlift/internal/api/v1alpha1"
	"github.com/crlift/crlift/internal/kube/testenv"
	"github.com/crlift/crlift/internal/serve"
	"github.com/crlift/crlift/test/harness"
)

// files returns the arguments of serve for a spec.
func (f *fixture) files(spec string) []string {
	dir := f.TempDir()
	patchFile, crdFile := filepath.Join(dir, "patches.yaml"), filepath.Join(dir, "crd.yaml")
	must(f, errors.Join(os.WriteFile(patchFile, []byte(f.patchSetYAML(spec)), 0o600), os.WriteFile(crdFile, []byte(f.crd()), 0o600)))
	return []string{"--patches", patchFile, "--crd", crdFile}
}

func awaitLog(t *testing.T, r *harness.Replica, text string) {
	t.Helper()
	testenv.Eventually(t, func() error {
		if !strings.Contains(r.Log(), text) {
			return fmt.Errorf("the log lacks %q", text)
		}
		return nil
	})
}

func TestServeAppliesItsFileAndNeverLowersIt(t *testing.T) {
	alone(t)
	f := newFixture(t)
	f.create("w", "", `{count: 1}`)
	first := cluster.Serve(t, f.files(v2+restore)...)
	f.await("True")
	f.expect("w", "2.0.0", `{count: 2}`)
	must(t, first.Stop())
	for line := range strings.Lines(first.Log()) {
		var entry struct {
			Level string `json:"level"`
		}
		if strings.HasPrefix(line, "{") && (json.Unmarshal([]byte(line), &entry) != nil || entry.Level == "ERROR") {
			t.Errorf("a clean run logged: %s", line)
		}
	}

	old := cluster.Serve(t, f.files(v1+restore)...)
	awaitLog(t, old, "Leaving a newer PatchSet")
	must(t, f.client.Patch(t.Context(), f.patchSetKey(), client.RawPatch(types.MergePatchType, []byte(`{"spec": {"suspend": true}}`))))
	must(t, old.Stop())

	// A restart does not undo an administrator's suspension.
	awaitLog(t, cluster.Serve(t, f.files(`version: 3.0.0`)...), "Applied the PatchSet")
	expectEqual(t, "the version in effect", f.await(v1alpha1.ReasonSuspended).Status.InEffect.Version, "3.0.0")
	f.expect("w", "2.0.0", `{count: 2}`)
}

func TestServeWaitsQuietlyToBeReachable(t *testing.T) {
	alone(t)
	f := newFixture(t)
	// Like a Service without endpoints, this address refuses connections.
	unrouted, err := testenv.FreeAddr()
	must(t, err)
	r := cluster.Serve(t, append(f.files(v1), "--webhook-url", "https://"+unrouted.String())...)
	awaitLog(t, r, `"level":"INFO","msg":"Waiting to apply --patches"`)
	must(t, r.Stop())
}

func TestServeRefusesToStart(t *testing.T) {
	t.Parallel()
	f := bareFixture(t)
	binary, err := harness.Binary("crlift")
	must(t, err)
	for want, args := range map[string][]string{
		"timeuot":   f.files(`version: 2.0.0, patches: [{semverRange: "<2.0.0", jsonPatch: [{op: add, path: /spec/timeuot, value: 1}]}]`),
		"tls.crt":   {"--cert-dir", t.TempDir()},
		`"nowhere"`: {"--namespace", "nowhere"},
	} {
		out, err := exec.CommandContext(t.Context(), binary, append([]string{"serve", "--kubeconfig", cluster.Kubeconfig,
			"--webhook-url", "https://" + replica.WebhookAddr, "--webhook-addr", "0", "--metrics-addr", "0", "--health-addr", "0"}, args...)...).CombinedOutput()
		if exit, ok := errors.AsType[*exec.ExitError](err); !ok || exit.ExitCode() != 1 || !strings.Contains(string(out), want) {
			t.Errorf("serve %v: %v, want exit 1 and %s in:\n%s", args, err, want, out)
		}
	}
}

// setPastTheWebhook stores a spec while crlift is stopped and has no PatchSet webhook.
func (f *fixture) setPastTheWebhook(spec string) {
	alone(f.T)
	must(f, f.client.Delete(f.Context(), &admissionv1.ValidatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: serve.PatchSetConfiguration}}))
	testenv.Eventually(f, func() error { return f.trySet(spec) })
}

func TestSetMarkedNotReviewedWaitsForAReviewedWrite(t *testing.T) {
	f := newFixture(t)
	f.set(v1, "True")
	f.create("w", "", `{count: 1}`)

	// An earlier crlift left this mark, and its second webhook.
	f.setPastTheWebhook(v2)
	f.kubectl("", "patch", "patchset", f.name, "--subresource", "status", "--type", "merge", "-p", `{"status": {"conditions": [{"type": "Valid",
		"status": "False", "reason": "NotReviewed", "message": "", "observedGeneration": 2, "lastTransitionTime": "2026-01-01T00:00:00Z"}]}}`)
	f.kubectl("", "annotate", "patchset", f.name, "crlift.dev/reviewed=true")
	second := serve.PatchSetWebhook(admissionv1.WebhookClientConfig{URL: new("https://" + replica.WebhookAddr + "/review-patchset/secret")})
	second.Name = "review.patchsets.crlift.dev"
	configuration := &admissionv1.ValidatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: serve.PatchSetConfiguration}, Webhooks: []admissionv1.ValidatingWebhook{second},
	}
	must(t, f.client.Create(t.Context(), configuration))

	r := cluster.Serve(t)
	must(t, f.client.Get(t.Context(), client.ObjectKeyFromObject(configuration), configuration))
	if w := configuration.Webhooks; len(w) != 1 || !strings.HasSuffix(*w[0].ClientConfig.URL, serve.PatchSetPath) {
		t.Fatalf("the PatchSet webhooks are %+v", w)
	}
	var command string
	testenv.Eventually(t, func() error {
		message := f.await(v1alpha1.ReasonNotReviewed).Condition(v1alpha1.ConditionReady).Message
		if _, command, _ = strings.Cut(message, "`kubectl "); command == "" {
			return fmt.Errorf("no command in %q", message)
		}
		return nil
	})

	// A request that does not come from the API server leaves no record.
	stored := f.parse(f.kubectl("", "get", "patchset", f.name, "-o", "json"))
	expectEqual(t, "allowed", call(t, r, configuration.Webhooks[0].ClientConfig, stored, stored).Allowed, true)
	expectEqual(t, "revisions", f.revisions(), []int64{1})
	f.create("new", "", `{count: 1}`)
	f.expect("new", "1.0.0", `{count: 1}`)

	// Nor does it help to claim in the status that the spec is in effect.
	forged := `{"status": {"inEffect": {"version": "2.0.0", "generation": 2}}}`
	must(t, f.client.Status().Patch(t.Context(), f.patchSetKey(), client.RawPatch(types.MergePatchType, []byte(forged))))
	must(t, f.patch("w", `{spec: {size: 1}}`))
	f.await(v1alpha1.ReasonNotReviewed)
	f.expect("w", "1.0.0", `{count: 1, size: 1}`)

	f.kubectl("", strings.Fields(strings.TrimSuffix(command, "`"))...)
	f.await("True")
	f.expect("w", "2.0.0", `{count: 2, scale: {replicas: 1}}`)
}

func TestDowngradeStoredPastTheWebhookRollsNothingBack(t *testing.T) {
	f := newFixture(t)
	f.create("w", "", `{count: 1}`)
	f.set(v2, "True")
	f.setPastTheWebhook(v1)
	cluster.Serve(t)
	if message := f.await(v1alpha1.ReasonCheckFailed).Condition(v1alpha1.ConditionValid).Message; !strings.Contains(message, "1.0.0 is lower than 2.0.0") {
		t.Errorf("Valid says %q", message)
	}
	f.expect("w", "2.0.0", `{count: 2}`)
}

func TestWebhooksFailClosedAndComeBack(t *testing.T) {
	f := newFixture(t)
	f.create("w", "", `{count: 1}`)
	f.set(v2, "True")

	alone(t)
	expectError(t, f.apply("owner", f.widget("new", "", `{}`)), "failed calling webhook")
	expectError(t, f.trySet(v2+restore), "failed calling webhook")
	must(t, f.patch("w", `{spec: {count: 5}}`))

	cluster.Serve(t)
	must(t, f.client.Delete(t.Context(), &admissionv1.MutatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: serve.ObjectConfiguration}}))
	awaitWebhooks(t, f.name, 2)
}

func TestObjectThatSlipsPastTheWebhookIsSwept(t *testing.T) {
	f := newFixture(t)
	f.set(v2, "True")
	// An administrator's selector is kept, which gives us a way past the webhook.
	selector := func(value string) {
		testenv.Eventually(t, func() error {
			c := &admissionv1.MutatingWebhookConfiguration{}
			must(t, f.client.Get(t.Context(), client.ObjectKey{Name: serve.ObjectConfiguration}, c))
			for i := range c.Webhooks {
				if c.Webhooks[i].Name == f.name {
					c.Webhooks[i].NamespaceSelector = &metav1.LabelSelector{MatchLabels: map[string]string{"kubernetes.io/metadata.name": value}}
				}
			}
			return f.client.Update(t.Context(), c)
		})
	}
	selector("elsewhere")
	testenv.Eventually(t, func() error {
		probe := f.parse(f.widget("probe", "", `{}`))
		return errors.Join(f.client.Create(t.Context(), probe, client.DryRunAll), f.differs(probe, "", `{}`))
	})
	f.create("w", "1.0.0", `{count: 1}`)
	if message := f.await(v1alpha1.ReasonSyncError).Condition(v1alpha1.ConditionReady).Message; !strings.Contains(message, "did not pass the object through") {
		t.Errorf("Ready says %q", message)
	}
	selector("default")
	f.await("True")
	f.expect("w", "2.0.0", `{count: 2}`)
}

func TestRestartWritesNothing(t *testing.T) {
	f := newFixture(t)
	f.create("good", "", `{count: 1}`)
	f.create("stuck", "", `{auth: legacy}`)
	f.set(v2, v1alpha1.ReasonObjectsFailed)

	alone(t)
	before := f.await(v1alpha1.ReasonObjectsFailed)
	r := cluster.Serve(t)
	testenv.Eventually(t, func() error {
		if r.Metric("crlift_objects", f.name, `state="failed"`) != 1 {
			return errors.New("the new leader has not reported")
		}
		return nil
	})
	expectEqual(t, "the PatchSet", f.await(v1alpha1.ReasonObjectsFailed), before)
	expectEqual(t, "calls", r.Metric("crlift_admissions_total", f.name), 0)
}
