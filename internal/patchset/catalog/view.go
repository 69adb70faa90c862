package catalog

import (
	"fmt"
	"strings"

	"github.com/crlift/crlift/internal/api/v1alpha1"
	"github.com/crlift/crlift/internal/kube/sweeper"
	"github.com/crlift/crlift/patches"
	"github.com/crlift/crlift/webhook"
)

// View is a spec in effect, compiled against one state of its CRD. It never changes.
type View struct {
	webhook.Hook

	// Token differs between any two views that could judge a write differently.
	// It is part of the webhook's path, so a replica can tell when it is behind.
	Token string
}

func viewToken(effect *v1alpha1.InEffect, crd *definition) string {
	return digest(effect.Revision, effect.Suspended, effect.FirstVersion, effect.Since.Unix(), stampedBefore(effect), effect.RolledBackFrom, crd.uid, crd.generation)[:16]
}

func stampedBefore(effect *v1alpha1.InEffect) int64 {
	if effect.StampedBefore == nil {
		return 0
	}
	return effect.StampedBefore.Unix()
}

func newView(token string, effect *v1alpha1.InEffect, checked *Checked) (*View, error) {
	if !checked.Served() {
		return nil, fmt.Errorf("%w: version %s is written for API version %s, which the CRD does not serve",
			ErrNothingInEffect, effect.Version, effect.APIVersion)
	}
	return &View{Token: token, Hook: NewHook(checked.Set, effect.DeepCopy(), hold(effect, checked))}, nil
}

// NewHook returns the hook that admits objects while effect, which must not change, is the status of set.
func NewHook(set *patches.Set, effect *v1alpha1.InEffect, hold error) webhook.Hook {
	return webhook.Hook{Set: set, CreatedUnder: effect.VersionAt, Restore: effect.RolledBackFrom != "", Hold: hold}
}

func hold(effect *v1alpha1.InEffect, checked *Checked) error {
	if effect.Suspended {
		return sweeper.ErrSuspended
	}
	for _, finding := range checked.Findings {
		if finding.Severity == patches.SeverityError {
			return fmt.Errorf("version %s fails its check against the cluster's CRD: %s", effect.Version, strings.SplitN(Describe(finding), "\n", 2)[0])
		}
	}
	return checked.Set.CheckDroppedFields(checked.Set.Schema())
}
