package webhook_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"k8s.io/apimachinery/pkg/util/json"

	"github.com/crlift/crlift/internal/data/tree"
	"github.com/crlift/crlift/patches"
	"github.com/crlift/crlift/schemas"
	"github.com/crlift/crlift/webhook"
)

func gadgetConverter(t testing.TB) webhook.Converter {
	t.Helper()
	crds, err := schemas.LoadCRDs([]byte(`
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: gadgets.example.com}
spec:
  group: example.com
  names: {kind: Gadget, plural: gadgets}
  versions:
  - {name: v1, served: true, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {size: {type: integer}}}}}}}
  - {name: v2, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {replicas: {type: integer}}}}}}}`))
	if err != nil {
		t.Fatal(err)
	}
	rules, err := patches.LoadConversion([]byte(`
apiVersion: crlift.dev/v1alpha1
kind: Conversion
metadata: {name: gadgets.example.com}
spec: {steps: [{from: v1, to: v2, fields: [{from: /spec/size, to: /spec/replicas}]}]}`), patches.Options{}, crds...)
	if err != nil {
		t.Fatal(err)
	}
	return webhook.Converter{Conversion: rules}
}

const (
	oldGadget = `{"apiVersion":"example.com/v1","kind":"Gadget","spec":{"size":9007199254740993}}`
	newGadget = `{"apiVersion":"example.com/v2","kind":"Gadget","spec":{"replicas":9007199254740993}}`
	toV2      = `"desiredAPIVersion":"example.com/v2"`
)

func conversionReview(request string) string {
	return `{"kind":"ConversionReview","apiVersion":"apiextensions.k8s.io/v1","request":{` + request + `,"uid":"7"}}`
}

func TestConverterAnswersReviews(t *testing.T) {
	converter := gadgetConverter(t)
	for _, c := range []struct {
		name, body string
		code       int
		want       string
	}{
		{"in order", conversionReview(toV2 + `,"objects":[` + oldGadget + `,` + newGadget + `]`), 200, `"Success"},"convertedObjects":[` + newGadget + `,` + newGadget + `]`},
		{"objects first", conversionReview(`"objects":[` + oldGadget + `],"other":[1],` + toV2), 200, `[` + newGadget + `]`},
		{"no objects", conversionReview(toV2 + `,"objects":null`), 200, `"uid":"7"`},
		{"unknown version", conversionReview(`"desiredAPIVersion":"example.com/v3","objects":[` + oldGadget + `]`), 200, `"Failure","message":"request.objects[0]: CRD gadgets.example.com has no version \"v3\"`},
		{"other group", conversionReview(`"desiredAPIVersion":"other.com/v2","objects":[` + oldGadget + `]`), 200, "is not a version of example.com"},
		{"null object", conversionReview(toV2 + `,"objects":[null]`), 200, "Failure"},
		{"scalar object", conversionReview(toV2 + `,"objects":[3]`), 400, "request: objects: "},
		{"objects is a map", conversionReview(toV2 + `,"objects":{}`), 400, "request: objects: want a list"},
		{"no version", conversionReview(`"objects":[]`), 400, "desiredAPIVersion is missing"},
		{"other kind", `{"kind":"AdmissionReview"}`, 400, "want ConversionReview"},
		{"cut short", conversionReview(toV2 + `,"objects":[` + oldGadget + `]`)[:150], 400, "EOF"},
		{"empty", "", 400, "EOF"},
		{"huge object", conversionReview(toV2 + `,"objects":[{"a":"` + strings.Repeat("x", 33<<20) + `"}]`), 413, "limited to 32 MiB"},
	} {
		response := httptest.NewRecorder()
		converter.ServeHTTP(response, httptest.NewRequest(http.MethodPost, "/", strings.NewReader(c.body)))
		if response.Code != c.code || !strings.Contains(response.Body.String(), c.want) {
			t.Errorf("%s: got %d %s, want %d with %s", c.name, response.Code, response.Body, c.code, c.want)
		}
	}
}

func TestConverterRefusesALargeReviewUnread(t *testing.T) {
	request, response := httptest.NewRequest(http.MethodPost, "/", io.MultiReader()), httptest.NewRecorder()
	request.ContentLength = 256<<20 + 1
	gadgetConverter(t).ServeHTTP(response, request)
	if response.Code != http.StatusRequestEntityTooLarge || !strings.Contains(response.Body.String(), "256 MiB") {
		t.Errorf("got %d %s", response.Code, response.Body)
	}
}

// FuzzConversionReview wants an answer to any body. The objects in it are what the rules gave.
func FuzzConversionReview(f *testing.F) {
	f.Add(conversionReview(toV2 + `,"objects":[` + oldGadget + `,` + newGadget + `]`))
	f.Add(conversionReview(`"objects":[{"apiVersion":"example.com/v2","kind":"Gadget","a":[{},[],null,true,-1,1e300,0.5,"\"\\\n\u2028é<"],"":{"b":{"c":1},"d":2}}],` + toV2))
	converter := gadgetConverter(f)
	f.Fuzz(func(t *testing.T, body string) {
		var converted sync.Map
		converter.Observe = func(c patches.Converted) { converted.Store(tree.JSON(c.Object), true) }
		response := httptest.NewRecorder()
		if converter.ServeHTTP(response, httptest.NewRequest(http.MethodPost, "/", strings.NewReader(body))); response.Code == http.StatusBadRequest {
			return
		}
		var review map[string]any
		if err := json.Unmarshal(response.Body.Bytes(), &review); err != nil || strings.Contains(tree.JSON(tree.At(review, tree.Pointer{"response", "result"})), ": panic: ") {
			t.Fatalf("got %d %s: %v", response.Code, response.Body, err)
		}
		for _, object := range tree.At(review, tree.Pointer{"response", "convertedObjects"}).([]any) {
			if _, ok := converted.Load(tree.JSON(object)); !ok {
				t.Errorf("no conversion gave %s", tree.JSON(object))
			}
		}
	})
}
