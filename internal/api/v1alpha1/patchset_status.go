package v1alpha1

import (
	"path"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Reasons of the Valid and Migrated conditions. Each is the condition's own name when it is true.
const (
	ReasonNotReviewed    = "NotReviewed"    // an earlier crlift saw the spec stored without a review of its writer; only carried over
	ReasonCRDNotFound    = "CRDNotFound"    // the CRD that the set is named after is not installed
	ReasonCheckFailed    = "CheckFailed"    // the spec fails the check against the cluster's CRD
	ReasonPending        = "Pending"        // another controller has yet to catch up
	ReasonWaitingForGate = "WaitingForGate" // migrateAfter or pruneAfter does not hold yet
	ReasonSuspended      = "Suspended"      // spec.suspend is set
	ReasonHeld           = "Held"           // migrating now would lose data
	ReasonMigrating      = "Migrating"      // the sweep is under way
	ReasonObjectsFailed  = "ObjectsFailed"  // some objects cannot be migrated
	ReasonObjectsPaused  = "ObjectsPaused"  // only paused objects are left
	ReasonSyncError      = "SyncError"      // a request to the API server failed, and will be retried
)

// MaxReports bounds every list of objects in a status.
const MaxReports = 10

// PatchSetStatus is written by server-side apply; each controller owns its own fields.
type PatchSetStatus struct {
	// ObservedGeneration is the generation that the Ready condition describes.
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// InEffect is what the webhook and the sweep follow. It lags behind the spec
	// while that is not valid, or is waiting for migrateAfter.
	// +optional
	InEffect *InEffect `json:"inEffect,omitempty"`

	// Waiting says which item of migrateAfter keeps the spec from taking effect.
	// +optional
	Waiting string `json:"waiting,omitempty"`

	// +optional
	Migration *Migration `json:"migration,omitempty"`

	// +optional
	Pruning *Pruning `json:"pruning,omitempty"`
}

// InEffect names a recorded spec and the versions that came before it. It changes
// in one write, before any object is migrated to its version.
//
// +structType=atomic
type InEffect struct {
	Version string `json:"version"`

	// Generation is the PatchSet's generation that held the spec.
	Generation int64 `json:"generation"`

	// Revision is the ControllerRevision, in crlift's namespace, that keeps the spec.
	Revision string `json:"revision"`

	// APIVersion is the version of the CRD that the spec's paths are written for.
	// +optional
	APIVersion string `json:"apiVersion,omitempty"`

	// Suspended follows the newest spec, even one that is not in effect.
	// +optional
	Suspended bool `json:"suspended,omitempty"`

	Timeline `json:",inline"`

	// From holds the older versions that the cluster comes from: the previous
	// version or, at first adoption, those of its objects. They carry over to later
	// generations until pruning completes. A fresh install has none.
	// +listType=atomic
	// +optional
	From []string `json:"from,omitempty"`

	// RolledBackFrom is the highest version that was in effect, while Version is lower.
	// +optional
	RolledBackFrom string `json:"rolledBackFrom,omitempty"`
}

// Migration counts the objects of the set's CRD, less those being deleted. The
// ones that are neither current, failed nor paused have yet to be swept.
type Migration struct {
	// Version is what the objects were counted against.
	Version string `json:"version"`

	Total   int32 `json:"total"`
	Current int32 `json:"current"`
	Failed  int32 `json:"failed"`
	Paused  int32 `json:"paused"`

	// Deleting counts the objects that are being deleted, which the sweep leaves alone.
	// +optional
	Deleting int32 `json:"deleting,omitempty"`

	// Failures are the first objects, by name, that cannot be migrated.
	// +listType=atomic
	// +optional
	Failures []Report `json:"failures,omitempty"`

	// Warnings are the first remarks on objects that were migrated or restored.
	// +listType=atomic
	// +optional
	Warnings []Report `json:"warnings,omitempty"`
}

// Report says something about one object.
//
// +kubebuilder:object:generate=false
type Report struct {
	// Kind is left out for an object of the set's own CRD.
	// +optional
	Kind string `json:"kind,omitempty"`
	// +optional
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
	Reason    string `json:"reason"`
}

// Key returns NAMESPACE/NAME, or the name alone.
func (r Report) Key() string { return path.Join(r.Namespace, r.Name) }

func (r Report) String() string { return r.Key() + ": " + r.Reason }

// Condition returns a condition if it describes the current spec, and else nil.
func (p *PatchSet) Condition(conditionType string) *metav1.Condition {
	condition := meta.FindStatusCondition(p.Status.Conditions, conditionType)
	if condition == nil || condition.ObservedGeneration != p.Generation {
		return nil
	}
	return condition
}

// Stages are the conditions that Ready sums up, in the order in which they come true.
var Stages = []string{ConditionValid, ConditionMigrated, ConditionPruned}

// Ready returns what the Ready condition should be. It copies the reason and the message of the first stage that is not true.
func (p *PatchSet) Ready() metav1.Condition {
	for _, stage := range Stages {
		switch c := p.Condition(stage); {
		case c == nil:
			return metav1.Condition{Type: ConditionReady, Status: metav1.ConditionFalse, Reason: ReasonPending, Message: "waiting for the " + stage + " condition"}
		case c.Status != metav1.ConditionTrue:
			return metav1.Condition{Type: ConditionReady, Status: metav1.ConditionFalse, Reason: c.Reason, Message: c.Message}
		}
	}
	return metav1.Condition{Type: ConditionReady, Status: metav1.ConditionTrue, Reason: ConditionReady, Message: "every object is migrated, and no leftover remains"}
}

// SpecInEffect reports whether the current spec is the one in effect.
func (p *PatchSet) SpecInEffect() bool {
	return p.Status.InEffect != nil && p.Status.InEffect.Generation == p.Generation
}

// Unpruned returns the versions whose leftovers may still be in the cluster.
//
// Pruning may delete those of the spec when SpecInEffect is true and
// Condition(ConditionMigrated) is True. Once all are gone it sets
// Pruning.CompletedGeneration to InEffect.Generation, which consumes the versions:
// this returns none, and the next generation does not inherit them.
func (p *PatchSet) Unpruned() []string {
	effect, pruning := p.Status.InEffect, p.Status.Pruning
	if effect == nil || pruning != nil && pruning.CompletedGeneration == effect.Generation {
		return nil
	}
	return effect.From
}

// ReasonLeftoversFailed is the reason of Pruned while a leftover is refused or cannot be deleted.
const ReasonLeftoversFailed = "LeftoversFailed"

// Pruning is the prune controller's part of a status, beside the Pruned condition.
type Pruning struct {
	// CompletedGeneration is the last InEffect.Generation whose leftovers were all
	// removed. It must be sent in every later write too; see PatchSet.Unpruned.
	// +optional
	CompletedGeneration int64 `json:"completedGeneration,omitempty"`

	// +optional
	Deleted int32 `json:"deleted,omitempty"`
	// +optional
	Failed int32 `json:"failed,omitempty"`

	// Failures are the first leftovers that could not be removed.
	// +listType=atomic
	// +optional
	Failures []Report `json:"failures,omitempty"`
}
