package v1alpha1

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Timeline says which version was in effect when, and so which version an
// object was written for if no webhook stamped it.
type Timeline struct {
	// FirstVersion is the first version that took effect. Objects that were created
	// up to Since predate it, unless one of Periods holds their time.
	FirstVersion string      `json:"firstVersion"`
	Since        metav1.Time `json:"since"`

	// Older names objects that predate the first version although they were created in its first second.
	// +listType=atomic
	// +optional
	Older []types.UID `json:"older,omitempty"`

	// Periods are the latest times with a known version, oldest first. The version of
	// an object that was created without a stamp at another time after Since is unknown.
	// +listType=atomic
	// +optional
	Periods []Period `json:"periods,omitempty"`

	// StampedBefore is a time such that every object created before it has had a stamp.
	// One that lacks it now has lost it to a write that no webhook saw, and its version is unknown.
	// +optional
	StampedBefore *metav1.Time `json:"stampedBefore,omitempty"`
}

// Period is a time in which one version was in effect.
type Period struct {
	Version string      `json:"version"`
	From    metav1.Time `json:"from"`

	// Until is the first second after the period. It is absent from the present one.
	// +optional
	Until *metav1.Time `json:"until,omitempty"`
}

// VersionAt returns the version that was in effect when an object was created.
// It is empty, but known, for an object that predates crlift.
func (e *InEffect) VersionAt(uid types.UID, created time.Time) (version string, known bool) {
	if slices.Contains(e.Older, uid) {
		return "", e.StampedBefore == nil
	} else if e.StampedBefore != nil && created.Before(e.StampedBefore.Time) {
		return "", false
	}
	for _, p := range e.KnownPeriods() {
		if !created.Before(p.From.Time) && (p.Until == nil || created.Before(p.Until.Time)) {
			return p.Version, true
		}
	}
	return "", !created.After(e.Since.Time) && (len(e.Periods) == 0 || created.Before(e.Periods[0].From.Time))
}

// SweptEffect returns a copy of status.inEffect that notes a finished sweep, or nil.
func (p *PatchSet) SweptEffect() *InEffect {
	effect, counts, migrated := p.Status.InEffect.DeepCopy(), p.Status.Migration, p.Condition(ConditionMigrated)
	if !p.SpecInEffect() || migrated == nil || migrated.Status != metav1.ConditionTrue || counts == nil || counts.Deleting > 0 {
		return effect
	}
	if periods := effect.KnownPeriods(); len(periods) > 0 {
		effect.StampedBefore = &periods[len(periods)-1].From
	}
	return effect
}

// KnownPeriods returns a copy of Periods. An earlier crlift recorded none: its
// status implies one if the first version is the only one so far.
func (e *InEffect) KnownPeriods() []Period {
	if len(e.Periods) == 0 && e.Version == e.FirstVersion && e.RolledBackFrom == "" {
		return []Period{{Version: e.Version, From: metav1.NewTime(e.Since.Add(time.Second))}}
	}
	return slices.Clone(e.Periods)
}
