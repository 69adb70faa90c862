package v1alpha1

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
