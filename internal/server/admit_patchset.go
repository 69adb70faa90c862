package server

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/crlift/crlift/internal/access"
	"github.com/crlift/crlift/internal/api/v1alpha1"
	"github.com/crlift/crlift/internal/catalog"
	"github.com/crlift/crlift/internal/leftovers"
	"github.com/crlift/crlift/patches"
)

// maxWarnings keeps under the 4 KiB past which the API server cuts every warning short.
const maxWarnings = 10

// denial is a verdict on a write, unlike an error that keeps us from reaching one.
type denial struct{ error }

// submission is a PatchSet in a request, typed and with its unknown keys.
type submission struct {
	v1alpha1.PatchSet
	content map[string]any
}

func readSubmission(raw []byte) (*submission, error) {
	if len(raw) == 0 {
		return nil, nil
	}
	s := &submission{}
	if err := errors.Join(json.Unmarshal(raw, &s.PatchSet), json.Unmarshal(raw, &s.content)); err != nil {
		return nil, denial{fmt.Errorf("reading the PatchSet: %w", err)}
	}
	return s, nil
}

func (s *submission) spec() map[string]any {
	spec, _ := s.content["spec"].(map[string]any)
	return spec
}

func (s *server) admitPatchSet(ctx context.Context, req admission.Request) admission.Response {
	start := time.Now()
	warnings, err := s.review(ctx, req)
	response := admission.Allowed("")
	if _, denied := errors.AsType[denial](err); denied {
		log.FromContext(ctx).Info("Denied a PatchSet", "reason", err.Error())
		response = admission.Denied(err.Error())
	} else if err != nil {
		response = admission.Errored(http.StatusInternalServerError, err)
	}
	// Not by name, which a writer could vary without end.
	countAdmission("", "patchset", response.WithWarnings(warnings...), start)
	return response.WithWarnings(warnings...)
}

// review checks a PatchSet and its writer, and records that it passed.
func (s *server) review(ctx context.Context, req admission.Request) (warnings []string, _ error) {
	next, err := readSubmission(req.Object.Raw)
	stored, storedErr := readSubmission(req.OldObject.Raw)
	if err := errors.Join(err, storedErr); err != nil || next == nil {
		return nil, err
	}
	checked, err := s.catalog.Check(ctx, s.client, next.Name, next.content)
	if err != nil {
		return nil, err
	}
	// A set that its CRD has outgrown can still be suspended, resumed and labelled.
	unchanged, err := s.reviewedBefore(ctx, next, stored)
	if err != nil {
		return nil, err
	}
	if checked.Set == nil || checked.Findings.HasErrors() && !unchanged {
		return nil, denial{fmt.Errorf("the patches fail their check:\n%s", checked.Errors())}
	}
	if stored != nil && !unchanged {
		if err := s.checkDowngrade(ctx, checked.Set, stored); err != nil {
			return nil, err
		}
	}
	if err := s.checkAccess(ctx, req.UserInfo, checked.Set); err != nil {
		return nil, err
	}
	if !ptr.Deref(req.DryRun, false) {
		err = s.catalog.Record(ctx, &next.PatchSet, req.UserInfo.Username)
	}
	return findingWarnings(next.Name, checked), err
}

func (s *server) checkAccess(ctx context.Context, writer authenticationv1.UserInfo, set *patches.Set) error {
	// We cannot lend our rights to ourselves, and --patches should need none beyond those that we use.
	if writer.Username == s.self.Username && writer.UID == s.self.UID && slices.Equal(writer.Groups, s.self.Groups) {
		return nil
	}
	err := access.Review(ctx, s.client, writer, set.Name(), leftovers.Targets(set.AllLeftovers()))
	if _, denied := errors.AsType[*access.DeniedError](err); denied {
		return denial{err}
	}
	return err
}

// reviewedBefore reports whether a write leaves the patches as a review admitted them.
func (s *server) reviewedBefore(ctx context.Context, next, stored *submission) (bool, error) {
	patchesOf := func(s *submission) map[string]any {
		spec := maps.Clone(s.spec())
		delete(spec, "suspend")
		return spec
	}
	if stored == nil || !reflect.DeepEqual(patchesOf(next), patchesOf(stored)) {
		return false, nil
	}
	_, err := s.catalog.Spec(ctx, &stored.PatchSet, catalog.RevisionName(&stored.PatchSet))
	if errors.Is(err, catalog.ErrNotReviewed) {
		return false, nil
	}
	return err == nil, err
}

func (s *server) checkDowngrade(ctx context.Context, next *patches.Set, stored *submission) error {
	if next.Restores() || stored.spec()["onDowngrade"] == "Restore" {
		return nil
	}
	from := ""
	if version := specVersion(stored.spec()); lower(next.Version(), version) {
		from = version
	}
	// The stored spec may have been written past the webhook, or be waiting for its gate.
	if effect := stored.Status.InEffect; from == "" && effect != nil && lower(next.Version(), effect.Version) {
		view, err := s.catalog.InEffect(ctx, s.client, &stored.PatchSet)
		if err != nil || !view.Set.Restores() {
			from = effect.Version
		}
	}
	if from == "" {
		return nil
	}
	return denial{fmt.Errorf("version %s is lower than %s; to roll the objects back, set spec.onDowngrade: Restore", next.Version(), from)}
}

func specVersion(spec map[string]any) string { return fmt.Sprint(spec["version"]) }

func lower(a, b string) bool {
	order, err := patches.CompareVersions(a, b)
	return err == nil && order < 0
}

func findingWarnings(name string, checked *catalog.Checked) []string {
	var warnings []string
	if !checked.HasCRD() {
		warnings = append(warnings, fmt.Sprintf("CRD %s is not installed, so the patches are not checked against it yet; see the Valid condition", name))
	}
	for i, finding := range checked.Findings {
		if i == maxWarnings {
			return append(warnings, fmt.Sprintf("and %d more findings; `crlift check` lists them all", len(checked.Findings)-i))
		}
		warnings = append(warnings, strings.Join(strings.Fields(catalog.Describe(finding)), " "))
	}
	return warnings
}
