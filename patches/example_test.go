package patches_test

import (
	"fmt"
	"log"
	"os"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/crlift/crlift/patches"
	"github.com/crlift/crlift/schemas"
)

func loadCRDs() []*schemas.CRD {
	file, err := os.ReadFile("testdata/widget.yaml")
	if err != nil {
		log.Fatal(err)
	}
	crds, err := schemas.LoadCRDs(file)
	if err != nil {
		log.Fatal(err)
	}
	return crds
}

func oldWidget(spec map[string]any) *unstructured.Unstructured {
	widget := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "example.com/v1", "kind": "Widget", "spec": spec}}
	widget.SetName("blue")
	widget.SetAnnotations(map[string]string{patches.VersionAnnotation: "1.4.0"})
	return widget
}

// An operator proves its patch file before it starts.
func ExampleCheck() {
	file := `apiVersion: crlift.dev/v1alpha1
kind: PatchSet
metadata: {name: widgets.example.com}
spec:
  version: 2.0.0
  patches:
  - name: shorter-timeout
    semverRange: "<2.0.0"
    jsonPatch: [{op: replace, path: /spec/timeuot, value: 20}]`

	_, findings := patches.Check([]byte(file), patches.Options{Filename: "patches.yaml"}, loadCRDs()...)
	fmt.Println(findings.Err())
	// Output:
	// patches.yaml:9:37: error[unknown-path]: /spec/timeuot is not a field of Widget v1
	//   in entry "shorter-timeout"; the API server would drop this value without a warning
	//   did you mean /spec/timeout?
}

// A reconciler can migrate without a webhook.
func ExampleSet_Migrate() {
	file := `apiVersion: crlift.dev/v1alpha1
kind: PatchSet
metadata: {name: widgets.example.com}
spec:
  version: 2.0.0
  patches:
  - {semverRange: "<2.0.0", rename: {from: /spec/size, to: /spec/scale/replicas}}`
	set, err := patches.Load([]byte(file), patches.Options{}, loadCRDs()...)
	if err != nil {
		log.Fatal(err)
	}

	widget := oldWidget(map[string]any{"size": int64(3)})
	fmt.Println("current:", set.Current(widget))
	result := set.Migrate(widget.Object)
	if result.Err != nil {
		log.Fatal(result.Err)
	}
	widget.Object = result.Object
	fmt.Println("current:", set.Current(widget), widget.Object["spec"])
	// Output:
	// current: false
	// current: true map[debug:false scale:map[replicas:3] timeout:20]
}

// Go can do what the patch language cannot.
func ExampleFunc() {
	file := `apiVersion: crlift.dev/v1alpha1
kind: PatchSet
metadata: {name: widgets.example.com}
spec:
  version: 2.0.0
  patches:
  - {semverRange: "<2.0.0", when: has(object.spec.note), func: splitTags}`
	splitTags := func(object map[string]any) error {
		note, _, err := unstructured.NestedString(object, "spec", "note")
		if err != nil {
			return err
		}
		unstructured.RemoveNestedField(object, "spec", "note")
		return unstructured.SetNestedStringSlice(object, strings.Fields(note), "spec", "tags")
	}
	set, findings := patches.Check([]byte(file), patches.Options{Funcs: map[string]patches.Func{"splitTags": splitTags}}, loadCRDs()...)
	if err := findings.Err(); err != nil {
		log.Fatal(err)
	}
	fmt.Println(set.Migrate(oldWidget(map[string]any{"note": "eu prod"}).Object).Object["spec"])
	// Output: map[debug:false tags:[eu prod] timeout:20]
}
