package webhook_test

import (
	"context"
	"fmt"

	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	ctrlwebhook "sigs.k8s.io/controller-runtime/pkg/webhook"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/crlift/crlift/patches"
	"github.com/crlift/crlift/schemas"
	"github.com/crlift/crlift/webhook"
)

const crdFile = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  names: {kind: Widget, plural: widgets}
  scope: Namespaced
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec: {type: object, properties: {size: {type: integer}, replicas: {type: integer}}}
`

const patchFile = `
apiVersion: crlift.dev/v1alpha1
kind: PatchSet
metadata: {name: widgets.example.com}
spec:
  version: 2.0.0
  patches:
  - {name: size-becomes-replicas, semverRange: "<2.0.0", rename: {from: /spec/size, to: /spec/replicas}}
`

func ExampleHook() {
	crds, err := schemas.LoadCRDs([]byte(crdFile))
	if err != nil {
		panic(err)
	}
	set, findings := patches.Check([]byte(patchFile), patches.Options{}, crds...)
	if findings.HasErrors() {
		panic(findings)
	}
	hook := webhook.Hook{Set: set}

	// In an operator, this is mgr.GetWebhookServer(). hook.MutatingWebhook and
	// hook.ValidatingWebhook give the entries for its webhook configurations.
	server := ctrlwebhook.NewServer(ctrlwebhook.Options{})
	server.Register("/mutate-widgets", &admission.Webhook{Handler: admission.HandlerFunc(hook.Mutate)})
	server.Register("/validate-widgets", &admission.Webhook{Handler: admission.HandlerFunc(hook.Validate)})

	reply := hook.Mutate(context.Background(), admission.Request{AdmissionRequest: admissionv1.AdmissionRequest{
		Kind:      metav1.GroupVersionKind(set.GroupVersionKind()),
		Operation: admissionv1.Create,
		Object:    runtime.RawExtension{Raw: []byte(`{"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": "w"}, "spec": {"size": 3}}`)},
	}})
	for _, op := range reply.Patches {
		fmt.Println(op.Json())
	}
	fmt.Println(reply.Warnings)
	// Output:
	// {"op":"add","path":"/metadata/annotations","value":{"crlift.dev/version":"2.0.0"}}
	// {"op":"add","path":"/spec/replicas","value":3}
	// {"op":"remove","path":"/spec/size"}
	// [crlift: spec.size is retired; use spec.replicas]
}
