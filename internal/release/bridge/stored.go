package bridge

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crlift/crlift/internal/api/v1alpha1"
	"github.com/crlift/crlift/internal/data/tree"
	"github.com/crlift/crlift/internal/kube/paging"
	"github.com/crlift/crlift/internal/kube/status"
	"github.com/crlift/crlift/schemas"
)

const pageSize = 500

// Objects visits the stored objects of a CRD, as one of its served versions shows them.
type Objects func(version string, visit func(*unstructured.Unstructured) error) error

// Stored returns the objects that a cluster holds of its CRD live.
func Stored(ctx context.Context, c client.Reader, live *unstructured.Unstructured) Objects {
	return func(version string, visit func(*unstructured.Unstructured) error) error {
		crd, err := convert(live, false)
		if err != nil {
			return err
		}
		return eachObject(ctx, c, crd, version, visit)
	}
}

// UnreadableError means that only a conversion webhook which is yet to come can show the objects at a version.
type UnreadableError struct {
	CRD, Version string
}

func (e *UnreadableError) Error() string {
	return fmt.Sprintf("the cluster cannot show %s as %s yet", e.CRD, e.Version)
}

// Showing returns a version of the live CRD that shows the objects as the next CRD will show them at target.
func Showing(live, next *apiextensionsv1.CustomResourceDefinition, target string) (string, error) {
	storage, served := storageOf(live), apihelpers.HasServedCRDVersion(live, target)
	switch {
	case !apihelpers.HasServedCRDVersion(next, target):
		return "", fmt.Errorf("CRD %s does not serve API version %s", next.Name, target)
	case storage.Served && !converts(next) && (!served || !converts(live) && storageOf(next).Name == target):
		// Today's schema of target may hide stored fields that the next one shows.
		return storage.Name, nil
	case served:
		return target, nil
	}
	return "", &UnreadableError{CRD: live.Name, Version: target}
}

// Harm is what a final CRD would do to one object.
type Harm struct {
	Object, Why string
	// Erased has the pointers to the values that would be lost.
	Erased []string
	// Refused has the faults of what remains.
	Refused []string
	// InStatus means that only the object's controller can mend it.
	InStatus bool
}

func (h Harm) String() string { return fmt.Sprintf("%s (%s)", h.Object, h.Why) }

// Describe counts the harmed objects, and names the first.
func Describe(harms []Harm) string {
	texts := make([]string, len(harms))
	for i, harm := range harms {
		texts[i] = harm.String()
	}
	return status.Count(len(harms), "object") + ": " + status.List(texts, v1alpha1.MaxReports)
}

// Incompatible returns the stored objects that the final CRD would harm as they are.
// live is the cluster's CRD, which may already be the bridge.
func Incompatible(live, bridge, final *unstructured.Unstructured, stored Objects) ([]Harm, error) {
	from, to, err := decodePair(live, final)
	if err != nil {
		return nil, err
	}
	between, err := convert(bridge, false)
	if err != nil {
		return nil, err
	}
	if converts(to) {
		between.Spec.Conversion = to.Spec.Conversion
	}
	name := readable(between, to)
	shown, err := Showing(from, between, name)
	if err != nil {
		return nil, err
	}
	now, err := compile(between, name)
	if err != nil {
		return nil, err
	}
	next, err := compile(to, name)
	if err != nil {
		return nil, err
	}
	hidden, err := FindHidden(live, bridge, final, stored)
	if err != nil {
		return nil, err
	}
	var harms []Harm
	err = stored(shown, func(obj *unstructured.Unstructured) error {
		obj = hidden.Reveal(obj)
		obj.SetAPIVersion(now.GroupVersionKind().GroupVersion().String())
		// Nothing migrates an object that is being deleted.
		if harm := Judge(obj.Object, now, next); harm != nil && obj.GetDeletionTimestamp() == nil {
			harms = append(harms, *harm)
		}
		return nil
	})
	return harms, err
}

// Judge says what the next schema would do to an object, or nil. A status may lose
// fields or become invalid, since its controller writes it anew, but it must stay readable.
func Judge(obj map[string]any, now, next *schemas.Version) *Harm {
	meta := &unstructured.Unstructured{Object: obj}
	harm := &Harm{Object: path.Join(meta.GetNamespace(), meta.GetName())}
	rest := maps.Clone(obj)
	delete(rest, "status")
	pruned, lost := Prune(next, rest)
	pruned["apiVersion"] = next.GroupVersionKind().GroupVersion().String()
	harm.Erased, harm.Refused = lost, newFaults(now, rest, next, pruned)
	var why []string
	if len(harm.Erased) > 0 {
		why = append(why, "erases "+status.List(harm.Erased, 3))
	}
	if len(harm.Refused) > 0 {
		why = append(why, "refuses "+status.List(harm.Refused, maxHolders))
	}
	if harm.Why = strings.Join(why, ", and "); harm.Why != "" {
		return harm
	}
	if found := misfits(obj, next.Structural(), nil, nil); len(found) > 0 {
		harm.Why = fmt.Sprintf("cannot read %s, which %s", found[0].at, found[0].why)
		harm.InStatus = !slices.ContainsFunc(found, func(m misfit) bool { return !inStatus(m.at) })
		return harm
	}
	return nil
}

// Prune returns obj as the server would show it under a schema, pruned and
// defaulted, and the pointers to the values outside status that this erases.
func Prune(schema *schemas.Version, obj map[string]any) (shown map[string]any, lost []string) {
	shown = tree.CopyObject(obj)
	schema.Prune(shown)
	for _, key := range slices.Sorted(maps.Keys(obj)) {
		if key != "status" {
			lost = append(lost, erased(tree.Pointer{key}, obj[key], shown[key])...)
		}
	}
	schema.Default(shown)
	return shown, lost
}

// newFaults returns the faults of after under next that before did not have
// under now. The server tolerates a value that was invalid already.
func newFaults(now *schemas.Version, before map[string]any, next *schemas.Version, after map[string]any) (found []string) {
	faults := next.Validate(after, nil)
	if len(faults) == 0 {
		return nil
	}
	known := now.Validate(before, nil)
	for _, fault := range faults {
		// With neither a field nor a value, it only says that other faults kept the rules from running.
		remark := fault.Type == field.ErrorTypeInvalid && fault.Field == (*field.Path)(nil).String() && fault.BadValue == nil
		if !remark && !slices.ContainsFunc(known, func(e *field.Error) bool { return e.Field == fault.Field && e.Type == fault.Type }) {
			found = append(found, fault.Error())
		}
	}
	return found
}

// erased lists the values of before that after lacks. A null, or a container that
// a migration has emptied, is no value.
func erased(at tree.Pointer, before, after any) []string {
	var lost []string
	switch before.(type) {
	case nil:
	case map[string]any, []any:
		for _, step := range tree.Expand(before, tree.Pointer{tree.Every}) {
			value, _ := tree.Get(before, step)
			kept, _ := tree.Get(after, step)
			lost = append(lost, erased(at.Join(step...), value, kept)...)
		}
	default:
		if after == nil {
			return []string{at.String()}
		}
	}
	if after == nil && len(lost) > 0 {
		return []string{at.String()}
	}
	return lost
}

// readable prefers the storage version, whose schema decides what is kept.
func readable(live, final *definition) string {
	served := func(v version) bool { return apihelpers.HasServedCRDVersion(live, v.Name) }
	if v := first(final, served); v != nil && !served(*storageOf(final)) {
		return v.Name
	}
	return storageOf(final).Name
}

func compile(crd *definition, name string) (*schemas.Version, error) {
	compiled, err := schemas.NewCRD(crd)
	if err != nil {
		return nil, err
	}
	return compiled.Version(name)
}

func eachObject(ctx context.Context, c client.Reader, crd *definition, name string, visit func(*unstructured.Unstructured) error) error {
	empty := &unstructured.UnstructuredList{}
	empty.SetAPIVersion(crd.Spec.Group + "/" + name)
	empty.SetKind(crd.Spec.Names.Kind + "List")
	if _, err := paging.Each(ctx, paging.From(c, empty), metav1.ListOptions{Limit: pageSize}, visit); err != nil {
		return fmt.Errorf("objects of %s: %w", crd.Name, err)
	}
	return nil
}
