package serve

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/crlift/crlift/internal/api/v1alpha1"
	"github.com/crlift/crlift/internal/kube/access"
	"github.com/crlift/crlift/internal/kube/leftover"
	"github.com/crlift/crlift/internal/patchset/catalog"
	"github.com/crlift/crlift/patches"
)

// maxWarnings keeps under the 4 KiB past which the API server cuts every warning short.
const maxWarnings = 10

// denial refuses a write. Any other error means that the write could not be checked.
type denial struct{ error }

// requestObject is a PatchSet in a request, typed and with its unknown keys.
type requestObject struct {
	v1alpha1.PatchSet
	content map[string]any
}

func readRequestObject(raw []byte) (*requestObject, error) {
	if len(raw) == 0 {
		return nil, nil
	}
	s := &requestObject{}
	if err := errors.Join(json.Unmarshal(raw, &s.PatchSet), json.Unmarshal(raw, &s.content)); err != nil {
		return nil, denial{fmt.Errorf("reading the PatchSet: %w", err)}
	}
	return s, nil
}

func (s *requestObject) spec() map[string]any {
	spec, _ := s.content["spec"].(map[string]any)
	return spec
}

// admitOwnKinds checks a PatchSet or a Conversion, and reviews its writer. It stores
// nothing, so a request that does not come from the API server changes nothing.
func (s *server) admitOwnKinds(ctx context.Context, req admission.Request) admission.Response {
	start, kind, check := time.Now(), "PatchSet", s.checkPatchSet
	if req.Resource.Resource == "conversions" {
		kind, check = "Conversion", s.checkConversion
	}
	warnings, err := check(ctx, req)
	var response admission.Response
	switch _, denied := errors.AsType[denial](err); {
	case denied:
		log.FromContext(ctx).Info("Denied a "+kind, "reason", err.Error())
		response = admission.Denied(err.Error())
	case err != nil:
		response = admission.Errored(http.StatusInternalServerError, err)
	default:
		response = admission.Allowed("").WithWarnings(warnings...)
	}
	// Not by the set's name, which a writer could vary without end.
	countAdmission("", strings.ToLower(kind), response, start)
	return response
}

func (s *server) checkPatchSet(ctx context.Context, req admission.Request) (warnings []string, _ error) {
	set, warnings, err := s.check(ctx, req)
	if err != nil || s.isSelf(req.UserInfo) {
		return warnings, err
	}
	return warnings, asDenial(access.Review(ctx, s.client, req.UserInfo, set.Name(), leftover.Targets(set.AllLeftovers())))
}

// check returns the set that a request writes, if it is valid and may replace the stored one.
func (s *server) check(ctx context.Context, req admission.Request) (_ *patches.Set, warnings []string, _ error) {
	next, err := readRequestObject(req.Object.Raw)
	stored, storedErr := readRequestObject(req.OldObject.Raw)
	if err := errors.Join(err, storedErr); err != nil || next == nil {
		return nil, nil, cmp.Or(err, errors.New("the request holds no PatchSet"))
	}
	if err := catalog.CheckName(next.Name); err != nil {
		return nil, nil, denial{err}
	}
	checked, err := s.catalog.Check(ctx, s.client, next.Name, next.content)
	switch {
	case err != nil:
		return nil, nil, err
	case stored != nil && checked.Set != nil && catalog.SamePatches(next.content, stored.content):
		// A set that no longer fits its CRD can still be suspended, resumed and labelled.
		return checked.Set, nil, nil
	case checked.Findings.HasErrors():
		return nil, nil, denial{fmt.Errorf("the patches fail their check:\n%s", checked.Errors())}
	case stored != nil:
		if err = s.catalog.CheckDowngrade(ctx, &stored.PatchSet, checked.Set); errors.As(err, new(*catalog.DowngradeError)) {
			err = denial{err}
		}
	}
	return checked.Set, warningsFor(next, stored, checked), err
}

// isSelf spares crlift's own account the review. It gains nothing by what it writes, so --patches needs no extra rights.
func (s *server) isSelf(writer authenticationv1.UserInfo) bool {
	return writer.Username == s.self.Username && writer.UID == s.self.UID && slices.Equal(writer.Groups, s.self.Groups)
}

// asDenial marks the outcome of an access review.
func asDenial(err error) error {
	if _, denied := errors.AsType[*access.DeniedError](err); denied {
		return denial{err}
	}
	return err
}

// warningsFor returns the warnings for a write that changes the patches.
func warningsFor(next, stored *requestObject, checked *catalog.Checked) []string {
	var warnings []string
	if !checked.HasCRD() {
		warnings = append(warnings, fmt.Sprintf("CRD %s is not installed, so the patches are not checked against it yet; see the Valid condition", next.Name))
	}
	if stored != nil {
		version, done := checked.Set.Version(), stored.Status.Migration
		edited := func(key string) bool { return !reflect.DeepEqual(next.spec()[key], stored.spec()[key]) }
		if edited("patches") && done != nil && done.Version == version && done.Current > 0 {
			warnings = append(warnings, fmt.Sprintf("objects that are at %s already are not migrated again; raise spec.version to reach them", version))
		}
		if effect := stored.Status.InEffect; edited("objectsToBeRemoved") && effect != nil && effect.Version == version && len(stored.Unpruned()) == 0 {
			warnings = append(warnings, fmt.Sprintf("no pruning is due for %s, so objectsToBeRemoved acts only at the next version", version))
		}
	}
	return withFindings(warnings, checked)
}

func withFindings(warnings []string, checked *catalog.Checked) []string {
	for i, finding := range checked.Findings {
		if i == maxWarnings {
			return append(warnings, fmt.Sprintf("and %d more findings; `crlift check` lists them all", len(checked.Findings)-i))
		}
		warnings = append(warnings, strings.ReplaceAll(catalog.Describe(finding), "\n  ", "; "))
	}
	return warnings
}
