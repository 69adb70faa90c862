package model

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"
	serveradmission "k8s.io/apiserver/pkg/admission"
	"k8s.io/kube-openapi/pkg/validation/spec"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/crlift/crlift/schemas"
)

// A resource is the twin's handler for one state of the CRD: all that precedes admission.
type resource struct {
	*schemas.Version
	op            *operator
	text          string
	crd           *schemas.CRD
	fields, scale *managedfields.FieldManager
}

func newResource(op *operator, v version) *resource {
	r := &resource{op: op, text: op.crd(v)}
	r.crd = must(schemas.LoadCRDs([]byte(r.text)))[0]
	r.Version = must(r.crd.Version("v1"))
	kind := r.GroupVersionKind()

	text := document{"type": "string"}
	root := op.schema(v)
	root["x-kubernetes-group-version-kind"] = []any{document{"group": kind.Group, "version": kind.Version, "kind": kind.Kind}}
	fields := root["properties"].(document)
	fields["apiVersion"], fields["kind"] = text, text
	fields["metadata"] = document{"type": "object", "properties": document{
		"name": text, "namespace": text, "creationTimestamp": text, "deletionTimestamp": text,
		"labels":        document{"type": "object", "additionalProperties": text},
		"annotations":   document{"type": "object", "additionalProperties": text},
		"finalizers":    document{"type": "array", "items": text, "x-kubernetes-list-type": "set"},
		"managedFields": document{"type": "array", "items": document{"type": "object", "x-kubernetes-preserve-unknown-fields": true}},
	}}
	model := &spec.Schema{}
	check(model.UnmarshalJSON([]byte(encode(root))))
	types := must(managedfields.NewTypeConverter(map[string]*spec.Schema{"Widget": model}, false))
	r.fields = must(managedfields.NewDefaultCRDFieldManager(types, objects{r}, objects{r}, objects{r}, kind, kind.GroupVersion(), "", nil))
	r.scale = must(managedfields.NewDefaultCRDFieldManager(types, objects{r}, objects{r}, objects{r}, kind, kind.GroupVersion(), "scale", nil))
	return r
}

// at returns the resource with v's CRD, which is r if that is the same.
func (r *resource) at(v version) *resource {
	if r.op.crd(v) == r.text {
		return r
	}
	return newResource(r.op, v)
}

// merge returns the object that a request brings to admission.
func (r *resource) merge(req request, stored document) (document, error) {
	live := must(objects{r}.New(r.GroupVersionKind()))
	if stored != nil {
		live = meta(stored).DeepCopy()
	}
	body, fields := []byte(req.body), r.fields
	switch req.verb {
	case verbDelete:
		obj := live.(*unstructured.Unstructured)
		obj.SetDeletionTimestamp(new(metav1.Unix(1, 0)))
		return obj.Object, nil
	case verbApply:
		applied, err := fields.Apply(live, meta(decode(body)), req.manager, req.force)
		if err != nil {
			return nil, err
		}
		return applied.(*unstructured.Unstructured).Object, nil
	case verbScale:
		if fields = r.scale; !r.tracksScale(stored) {
			return decode(merged(stored, decode(body))), nil
		}
		fallthrough
	case verbMerge:
		body = merged(stored, decode(body))
	case verbJSON:
		body = patched(stored, body)
	}
	obj := decode(body)
	coerceMetadata(obj)
	r.Prune(obj)
	r.Default(obj)
	updated, err := fields.Update(live, meta(obj), req.manager)
	if err != nil {
		return nil, err
	}
	return updated.(*unstructured.Unstructured).Object, nil
}

// coerceMetadata does what the server's Go type for metadata does as an object is read or stored.
func coerceMetadata(obj document) {
	if len(meta(obj).GetLabels()) == 0 {
		meta(obj).SetLabels(nil)
	}
}

// tracksScale reports whether a write to /scale gets an owner, which it does only if the field has one.
func (r *resource) tracksScale(stored document) bool {
	version := r.GroupVersionKind().GroupVersion()
	paths := managedfields.ResourcePathMappings{version.String(): fieldpath.MakePathOrDie("spec", r.op.scaled().name)}
	return len(must(managedfields.NewScaleHandler(meta(stored).GetManagedFields(), version, paths).ToSubresource())) > 0
}

func (r *resource) interfaces() serveradmission.ObjectInterfaces {
	return &serveradmission.RuntimeObjectInterfaces{ObjectCreater: objects{r}, ObjectConvertor: objects{r}}
}

// objects creates, defaults and converts the objects of a CRD with one API version.
type objects struct{ resource *resource }

func (o objects) New(kind schema.GroupVersionKind) (runtime.Object, error) {
	obj := &unstructured.Unstructured{}
	obj.SetGroupVersionKind(kind)
	return obj, nil
}

func (o objects) Default(obj runtime.Object) {
	o.resource.Default(obj.(*unstructured.Unstructured).Object)
}

func (objects) Convert(in, out, _ any) error {
	*out.(*unstructured.Unstructured) = *in.(*unstructured.Unstructured)
	return nil
}

func (objects) ConvertToVersion(in runtime.Object, _ runtime.GroupVersioner) (runtime.Object, error) {
	return in, nil
}

func (objects) ConvertFieldLabel(_ schema.GroupVersionKind, label, value string) (string, string, error) {
	return label, value, nil
}
