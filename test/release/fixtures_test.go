package release_test

import (
	"fmt"
	"strings"
)

func configMap(name, data string) string {
	return fmt.Sprintf("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: %s}\ndata: {%s}", name, data)
}

func deployment(name, version string) string {
	return fmt.Sprintf(`apiVersion: apps/v1
kind: Deployment
metadata: {name: %[1]s, labels: {app.kubernetes.io/version: "%[2]s"}}
spec:
  selector: {matchLabels: {app: %[1]s}}
  template:
    metadata: {labels: {app: %[1]s}}
    spec: {containers: [{name: main, image: "registry.example/%[1]s:%[2]s"}]}`, name, version)
}

func job(name, image string) string {
	return fmt.Sprintf(`apiVersion: batch/v1
kind: Job
metadata: {name: %s}
spec: {template: {spec: {restartPolicy: Never, containers: [{name: main, image: %s}]}}}`, name, image)
}

const (
	jobComplete = `{startTime: "2026-01-01T00:00:00Z", completionTime: "2026-01-01T00:00:01Z", succeeded: 1,
  conditions: [{type: SuccessCriteriaMet, status: "True"}, {type: Complete, status: "True"}]}`
	jobFailed = `{startTime: "2026-01-01T00:00:00Z", failed: 1, conditions: [{type: FailureTarget, status: "True"},
  {type: Failed, status: "True", reason: BackoffLimitExceeded, message: too many attempts}]}`

	gadgetCRD = "apiextensions.k8s.io/v1 CustomResourceDefinition gadgets.$NS.example.com"
)

// gadgets returns a CRD with the given versions.
func gadgets(versions ...string) string {
	return `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: gadgets.$NS.example.com}
spec:
  group: $NS.example.com
  names: {kind: Gadget, plural: gadgets}
  scope: Namespaced
  versions: [` + strings.Join(versions, ", ") + "]"
}

// version returns a served storage version whose spec has the given keywords.
func version(name, spec string) string {
	return fmt.Sprintf(`{name: %s, served: true, storage: true, subresources: {status: {} }, schema: {openAPIV3Schema: {type: object, properties: {
    status: {type: object, x-kubernetes-preserve-unknown-fields: true}, spec: {type: object, %s } } } } }`, name, spec)
}

func gadget(version, name, spec string) string {
	return fmt.Sprintf("apiVersion: $NS.example.com/%s\nkind: Gadget\nmetadata: {name: %s, namespace: $NS}\nspec: %s", version, name, spec)
}

// inNamespace prepares a manifest for apply, which fills in no namespace.
func inNamespace(manifest string) string {
	return strings.Replace(manifest, "metadata: {", "metadata: {namespace: $NS, ", 1)
}
