package webhook_test

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
	"sigs.k8s.io/yaml"

	"github.com/crlift/crlift/patches"
	"github.com/crlift/crlift/schemas"
	"github.com/crlift/crlift/webhook"
)

const fields = `properties: {size: {type: integer}, replicas: {type: integer},
            loose: {type: object, additionalProperties: {type: integer}},
            other: {type: object, additionalProperties: {type: integer}},
            whole: {type: object, additionalProperties: {type: integer}, x-kubernetes-map-type: atomic},
            free: {type: object, x-kubernetes-preserve-unknown-fields: true},
            list: {type: array, items: {type: object, properties: {a: {type: integer}, b: {type: integer}}}}}`

func newHook(t *testing.T, entries string) webhook.Hook {
	t.Helper()
	crds, err := schemas.LoadCRDs([]byte(strings.Replace(crdFile, "properties: {size: {type: integer}, replicas: {type: integer}}", fields, 1)))
	if err != nil {
		t.Fatal(err)
	}
	head, _, _ := strings.Cut(patchFile, "patches:")
	set, err := patches.Load([]byte(head+"patches: ["+entries+"]"), patches.Options{}, crds...)
	if err != nil {
		t.Fatal(err)
	}
	return webhook.Hook{Set: set}
}

func widget(t *testing.T, stamp, metadata, spec string) []byte {
	t.Helper()
	raw, err := yaml.YAMLToJSON(fmt.Appendf(nil, `{apiVersion: example.com/v1, kind: Widget,
		metadata: {name: w, annotations: {crlift.dev/version: %s}, %s}, spec: %s}`, stamp, metadata, spec))
	if err != nil {
		t.Fatal(err)
	}
	return raw
}

func request(object, stored []byte) admission.Request {
	return admission.Request{AdmissionRequest: admissionv1.AdmissionRequest{
		Kind:   metav1.GroupVersionKind{Group: "example.com", Version: "v1", Kind: "Widget"},
		Object: runtime.RawExtension{Raw: object}, OldObject: runtime.RawExtension{Raw: stored},
	}}
}

func TestOwnership(t *testing.T) {
	for name, c := range map[string]struct{ entry, spec, owned, want string }{
		"a scalar": {
			`rename: {from: /spec/size, to: /spec/replicas}`, `{size: 1}`, `{"f:size": {}}`, `{"f:replicas":{}}`},
		"some keys of a map": {
			`rename: {from: /spec/loose, to: /spec/other}`, `{loose: {a: 1, b: 2}}`, `{"f:loose": {"f:a": {}}}`, `{"f:other":{"f:a":{}}}`},
		"a map that becomes atomic": {
			`rename: {from: /spec/loose, to: /spec/whole}`, `{loose: {a: 1}}`, `{"f:loose": {"f:a": {}}}`, `{"f:whole":{}}`},
		"out of an atomic map": {
			`rename: {from: /spec/whole/a, to: /spec/size}`, `{whole: {a: 1, b: 2}}`, `{"f:whole": {}}`, `{"f:size":{},"f:whole":{}}`},
		"into a new atomic map": {
			`rename: {from: /spec/size, to: /spec/whole/a}`, `{size: 1}`, `{"f:size": {}}`, `{"f:whole":{}}`},
		"into an atomic map of another's": {
			`rename: {from: /spec/size, to: /spec/whole/a}`, `{size: 1, replicas: 1, whole: {b: 2}}`, `{"f:size": {}, "f:replicas": {}}`, `{"f:replicas":{}}`},
		"keys that need escapes": {
			`rename: {from: /spec/loose/a~1b, to: /spec/free/x/c~0d}`, `{loose: {a/b: 1}}`, `{"f:loose": {"f:a/b": {}}}`, `{"f:free":{"f:x":{"f:c~d":{}}}}`},
		"within an atomic list": {
			`forEach: /spec/list/*, rename: {from: /a, to: /b}`, `{list: [{a: 1}]}`, `{"f:list": {}}`, ``},
		"another's field": {
			`rename: {from: /spec/size, to: /spec/loose/a}`, `{size: 1, replicas: 2}`, `{"f:replicas": {}}`, ``},
		"a move made once": {
			`jsonPatch: [{op: move, from: /spec/size, path: /spec/replicas}]`, `{size: 1}`, `{"f:size": {}}`, ``},
	} {
		t.Run(name, func(t *testing.T) {
			obj := widget(t, "1.0.0", `managedFields: [{manager: m, fieldsV1: {"f:spec": `+c.owned+`}}]`, c.spec)
			reply := newHook(t, `{semverRange: "<2.0.0", `+c.entry+`}`).Mutate(t.Context(), request(obj, obj))
			if len(reply.Patches) == 0 {
				t.Fatalf("the object was not migrated: %v %v", reply.Result, reply.Warnings)
			}
			ops, _ := json.Marshal(reply.Patches)
			patch, err := jsonpatch.DecodePatch(ops)
			if err == nil {
				obj, err = patch.Apply(obj)
			}
			var got metav1.PartialObjectMetadata
			if err := errors.Join(err, json.Unmarshal(obj, &got)); err != nil {
				t.Fatal(err)
			}
			want := `{"f:spec":` + cmp.Or(c.want, c.owned) + `}`
			if len(got.ManagedFields) != 1 || !jsonpatch.Equal(got.ManagedFields[0].FieldsV1.GetRawBytes(), []byte(want)) {
				t.Errorf("managedFields become %v, want %s", got.ManagedFields, want)
			}
		})
	}
}

func TestRequestsThatAreNotMigrated(t *testing.T) {
	hook := newHook(t, `{semverRange: "<2.0.0", when: has(object.spec.size), refuse: "no\nsize"}`)
	stuck := widget(t, "1.0.0", "", `{size: 1}`)
	terminating := widget(t, "1.0.0", `deletionTimestamp: "2026-01-01T00:00:00Z"`, `{}`)
	status, otherVersion := request(stuck, nil), request(stuck, nil)
	status.SubResource, otherVersion.Kind.Version = "status", "v2"
	for name, c := range map[string]struct {
		req              admission.Request
		mutate, validate int32
		warning          string
	}{
		"a delete":            {req: request(nil, stuck), mutate: http.StatusOK, validate: http.StatusOK},
		"a subresource":       {req: status, mutate: http.StatusOK, validate: http.StatusOK},
		"a terminating one":   {req: request(terminating, terminating), mutate: http.StatusOK, validate: http.StatusOK},
		"a stuck one":         {req: request(stuck, stuck), mutate: http.StatusOK, validate: http.StatusOK, warning: "no size"},
		"a refused create":    {req: request(stuck, nil), mutate: http.StatusOK, validate: http.StatusForbidden},
		"another API version": {req: otherVersion, mutate: http.StatusBadRequest, validate: http.StatusBadRequest},
		"not an object":       {req: request([]byte(`[]`), nil), mutate: http.StatusBadRequest, validate: http.StatusBadRequest},
		"a broken old object": {req: request(stuck, []byte(`{`)), mutate: http.StatusBadRequest, validate: http.StatusBadRequest},
	} {
		mutated, validated := hook.Mutate(t.Context(), c.req), hook.Validate(t.Context(), c.req)
		if mutated.Result.Code != c.mutate || validated.Result.Code != c.validate || len(mutated.Patches) > 0 ||
			!strings.Contains(strings.Join(mutated.Warnings, ""), c.warning) {
			t.Errorf("%s: Mutate gives %+v, and Validate %+v", name, mutated, validated)
		}
	}
}

// The match conditions spare Validate a write that raises the stamp to the set's version.
func TestMutateDeniesWhatValidateWouldNotSee(t *testing.T) {
	hook := newHook(t, `{semverRange: "<2.0.0", jsonPatch: [{op: add, path: /spec/replicas, value: 1}]}`)
	reply := hook.Mutate(t.Context(), request(widget(t, "2.0.0", "", `{size: large}`), widget(t, "1.0.0", "", `{}`)))
	if reply.Allowed || !strings.Contains(reply.Result.Message, "spec.size") {
		t.Errorf("got %+v", reply)
	}
}
