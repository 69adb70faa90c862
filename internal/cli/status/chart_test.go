package status

import (
	"errors"
	"strings"
	"testing"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/crlift/crlift/internal/api/v1alpha1"
)

func TestTheChartsFile(t *testing.T) {
	file := chartOf(&corev1.ConfigMap{BinaryData: map[string][]byte{chartFile: []byte(`{kind: PatchSet, metadata: {name: a.example.com}, spec: {version: 2.0.0}}`)}})
	hco := chartOf(decode[corev1.ConfigMap](t, `metadata: {annotations: {crlift.dev/patchset: a.example.com, crlift.dev/to: 2.0.0}}`))
	for _, test := range []struct {
		chart      Chart
		stored     string
		rollingOut bool
		state      State
		says       string
	}{
		{file, "", false, Progressing, "has yet to apply"},
		{file, "{version: 1.0.0}", false, Progressing, "has version 2.0.0"},
		{file, "{version: 2.0.0, suspend: false}", true, Ready, ""},
		{file, "{version: 2.0.0, patches: []}", true, Progressing, "another spec"},
		{file, "{version: 2.0.0, patches: []}", false, Ready, "another spec"},
		{file, "{version: 3.0.0}", true, Ready, "older version"},
		{hco, "{version: 1.0.0}", false, Progressing, "has version 2.0.0"},
		{hco, "{version: 2.0.0, patches: []}", true, Ready, ""},
	} {
		var stored []v1alpha1.PatchSet
		if test.stored != "" {
			stored = append(stored, *decode[v1alpha1.PatchSet](t,
				`{metadata: {name: a.example.com}, spec: %s, status: {conditions: [{type: Ready, status: "True"}]}}`, test.stored))
		}
		o := Overview{PatchSets: test.chart.summarize(stored, "", func() bool { return test.rollingOut })}
		if text := o.Text(); o.State() != test.state || !strings.Contains(text, test.says) || strings.Count(text, "chart") != min(len(test.says), 1) {
			t.Errorf("%+v:\n%s", test, text)
		}
	}
}

func TestAStaleStatusIsDoubted(t *testing.T) {
	for _, test := range []struct {
		led                bool
		set, webhook, want string
		err                error
	}{
		{led: true, set: "a", webhook: "a"},
		{led: true, webhook: "a"},
		{set: "a", webhook: "a", want: "no replica"},
		{want: "no replica"},
		{led: true, set: "a", webhook: "b", want: "has no webhook"},
		{set: "a", webhook: "a", err: errors.New("forbidden")},
	} {
		i := installation{led: test.led, leasesErr: test.err}
		i.webhooks.Webhooks = append(i.webhooks.Webhooks, admissionv1.MutatingWebhook{Name: test.webhook})
		if got := i.doubt(test.set); !strings.Contains(got, test.want) || (got == "") != (test.want == "") {
			t.Errorf("%+v: %q", test, got)
		}
	}
}
