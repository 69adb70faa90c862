package bridge

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crlift/crlift/internal/data/tree"
	"github.com/crlift/crlift/patches"
	"github.com/crlift/crlift/schemas"
)

// Annotation marks a bridge. It holds a record, as JSON in gzip and base64.
const Annotation = "crlift.dev/bridge"

const maxRecord = 16 << 20

// record has the two CRDs that a bridge joins, without their descriptions.
type record struct {
	// Versions is the digest of the bridge's. The record is void once someone edits those.
	Versions string      `json:"versions"`
	Old      *definition `json:"old"`
	Final    *definition `json:"final"`
}

// Ends are the two CRDs that a bridge joins.
type Ends struct {
	Old, Final *schemas.CRD
}

// Mark records in the manifest of a bridge where it leads from and to. A record
// for which the annotations have no room is left out.
func Mark(bridge, live, final *unstructured.Unstructured) error {
	r, err := newRecord(live, final)
	if err != nil {
		return err
	}
	between, err := decode(bridge)
	if err != nil {
		return err
	}
	r.Versions = digestVersions(between)
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	err = json.NewEncoder(writer).Encode(r)
	if err := errors.Join(err, writer.Close()); err != nil {
		return err
	}
	annotations := labels.Merge(bridge.GetAnnotations(), labels.Set{Annotation: base64.StdEncoding.EncodeToString(packed.Bytes())})
	if apivalidation.ValidateAnnotationsSize(labels.Merge(live.GetAnnotations(), annotations)) == nil {
		bridge.SetAnnotations(annotations)
	}
	return nil
}

// Unmark removes a record that an apply has left, as it does one that Helm wrote by a patch.
func Unmark(ctx context.Context, c client.Writer, crd *unstructured.Unstructured) error {
	patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:null}}}`, Annotation)
	return c.Patch(ctx, crd.DeepCopy(), client.RawPatch(types.MergePatchType, patch))
}

// EndsOf returns the CRDs that a bridge joins, and nil for any other CRD.
func EndsOf(crd *apiextensionsv1.CustomResourceDefinition) *Ends { return recordOf(crd).ends() }

// newRecord looks through a live CRD that is a bridge already.
func newRecord(live, final *unstructured.Unstructured) (*record, error) {
	from, to, err := decodePair(live, final)
	if err != nil {
		return nil, err
	}
	if earlier := recordOf(from); earlier != nil {
		from = earlier.Old
	}
	return &record{Old: essence(from), Final: essence(to)}, nil
}

func (r *record) ends() *Ends {
	if r == nil {
		return nil
	}
	old, oldErr := schemas.NewCRD(r.Old)
	final, finalErr := schemas.NewCRD(r.Final)
	if oldErr != nil || finalErr != nil {
		return nil
	}
	return &Ends{Old: old, Final: final}
}

// Check is patches.Check for a set that will run under crd. If that is a bridge, the
// set is judged by its ends: the bridge also allows objects that neither of them does,
// and entries may fail on those. A set that fits only the bridge is judged by that.
func Check(file []byte, crd *schemas.CRD, ends *Ends) (*patches.Set, patches.Findings) {
	if ends != nil {
		file = ends.withTarget(file)
		if set, err := patches.Load(file, patches.Options{}, crd); err == nil {
			for _, previous := range [][]*schemas.CRD{{ends.Old}, nil} {
				if _, findings := patches.Check(file, patches.Options{PreviousCRDs: previous}, ends.Final); !findings.HasErrors() {
					return set, findings
				}
			}
		}
	}
	return patches.Check(file, patches.Options{}, crd)
}

// withTarget names the API version in a JSON set that need not under the final CRD, but
// must under a bridge that still has another. A set from before that version is left alone.
func (e *Ends) withTarget(file []byte) []byte {
	var set unstructured.Unstructured
	versions := e.Final.Versions()
	if len(versions) != 1 || !slices.Contains(e.Old.Versions(), versions[0]) || set.UnmarshalJSON(file) != nil {
		return file
	}
	spec, _ := set.Object["spec"].(map[string]any)
	if spec == nil || spec["targetAPIVersion"] != nil {
		return file
	}
	spec["targetAPIVersion"] = versions[0]
	// What was decoded from JSON can be encoded.
	file, _ = set.MarshalJSON()
	return file
}

func recordOf(crd *definition) *record {
	reader, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, strings.NewReader(crd.Annotations[Annotation])))
	if err != nil {
		return nil
	}
	r := &record{}
	if json.NewDecoder(io.LimitReader(reader, maxRecord)).Decode(r) != nil || r.Old == nil || r.Final == nil || r.Versions != digestVersions(crd) {
		return nil
	}
	return r
}

func digestVersions(crd *definition) string {
	// As plain content, a default has one spelling. What was decoded can be encoded.
	spec, _ := runtime.DefaultUnstructuredConverter.ToUnstructured(&crd.Spec)
	return fmt.Sprintf("%x", sha256.Sum256([]byte(tree.JSON(spec["versions"]))))
}

// essence returns what a check needs of a CRD.
func essence(crd *definition) *definition {
	small := &definition{Spec: *crd.Spec.DeepCopy()}
	small.Name = crd.Name
	if conversion := small.Spec.Conversion; conversion != nil {
		conversion.Webhook = nil
	}
	for _, v := range small.Spec.Versions {
		if !lacksSchema(v) {
			dropDescriptions(v.Schema.OpenAPIV3Schema)
		}
	}
	return small
}

func dropDescriptions(s *props) {
	s.Description = ""
	for name, field := range s.Properties {
		dropDescriptions(&field)
		s.Properties[name] = field
	}
	if s.Items != nil && s.Items.Schema != nil {
		dropDescriptions(s.Items.Schema)
	}
	if values := valuesOf(s); values != nil {
		dropDescriptions(values)
	}
}
