package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// Reasons of a Release's Ready condition.
const (
	ReasonSucceeded         = "Succeeded"
	ReasonInProgress        = "InProgress"
	ReasonWorkloadsNotReady = "WorkloadsNotReady"
	ReasonFailed            = "Failed"
	ReasonInvalidSpec       = "InvalidSpec"
)

// Reasons of a step that has succeeded.
const (
	ReasonAlreadyInstalled = "AlreadyInstalled" // its chart was at its version, or a newer one
	ReasonOverridden       = "Overridden"       // someone else insists on another value for a field that it sets
)

// State is how far a phase or a step has come.
//
// +kubebuilder:validation:Enum=Pending;InProgress;Succeeded;Skipped;Failed
type State string

// The states of a phase or a step.
const (
	StatePending    State = "Pending"
	StateInProgress State = "InProgress"
	StateSucceeded  State = "Succeeded"
	StateSkipped    State = "Skipped"
	StateFailed     State = "Failed"
)

// Done reports whether what follows may start.
func (s State) Done() bool { return s == StateSucceeded || s == StateSkipped }

// ReleaseStatus is written by server-side apply; each controller owns its own fields.
type ReleaseStatus struct {
	// ObservedGeneration is the generation that the Ready condition describes.
	//
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	Progress `json:",inline"`

	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	RolloutStatus `json:",inline"`
}

// Progress is all that the Release controller remembers, so any replica can resume from it.
type Progress struct {
	// Version is the last version that succeeded.
	//
	// +optional
	Version string `json:"version,omitempty"`

	// TargetVersion is the version that the phases describe.
	//
	// +optional
	TargetVersion string `json:"targetVersion,omitempty"`

	// UpgradeStartedAt is when the first attempt at a later version than Version began.
	// Going back deletes nothing that is older.
	//
	// +optional
	UpgradeStartedAt *metav1.Time `json:"upgradeStartedAt,omitempty"`

	// RollingBackFrom is the version that was given up, until Version is in place again.
	//
	// +optional
	RollingBackFrom string `json:"rollingBackFrom,omitempty"`

	// Running is true while the controller changes the cluster. The spec is locked meanwhile.
	//
	// +optional
	Running bool `json:"running,omitempty"`

	// ObservedRetry is the value of the crlift.dev/retry annotation that was last acted on.
	//
	// +optional
	ObservedRetry string `json:"observedRetry,omitempty"`

	// +listType=atomic
	// +optional
	Phases []PhaseStatus `json:"phases,omitempty"`

	// Blockers are the failures that the preflight has predicted for this attempt.
	//
	// +listType=atomic
	// +optional
	Blockers []string `json:"blockers,omitempty"`

	// Bridges are the CRDs that still wait for their final form.
	//
	// +listType=atomic
	// +optional
	Bridges []Bridge `json:"bridges,omitempty"`

	// Leftovers were applied earlier, and by no step of this version so far.
	// They are deleted once all phases have succeeded, unless that could lose data.
	//
	// +listType=atomic
	// +optional
	Leftovers []ObjectReference `json:"leftovers,omitempty"`

	// PreviousRevisions are the Helm releases that steps have changed since Version
	// succeeded, as they were before. Going back returns to them.
	//
	// +listType=atomic
	// +optional
	PreviousRevisions []HelmRevision `json:"previousRevisions,omitempty"`

	// PreviousPatchSets are the PatchSets that steps have written since Version succeeded,
	// and those of the CRDs that they have written, as they were before.
	//
	// +listType=atomic
	// +optional
	PreviousPatchSets []PreviousPatchSet `json:"previousPatchSets,omitempty"`

	// CRDs are those that steps have written, as they left them.
	//
	// +listType=atomic
	// +optional
	CRDs []WrittenCRD `json:"crds,omitempty"`
}

// PreviousPatchSet is what going back needs to know of a PatchSet, which may be deleted by then.
//
// +kubebuilder:object:generate=false
type PreviousPatchSet struct {
	Name string `json:"name"`

	// Version is absent if there was no set.
	//
	// +optional
	Version string `json:"version,omitempty"`

	// Applied is the version of the first set that a step has written since.
	//
	// +optional
	Applied string `json:"applied,omitempty"`

	// TargetAPIVersion is that set's.
	//
	// +optional
	TargetAPIVersion string `json:"targetAPIVersion,omitempty"`
}

// WrittenCRD lets the controller notice that someone else has replaced a CRD.
type WrittenCRD struct {
	Name string `json:"name"`

	// Fields is the digest of its versions and their fields. It is absent while a step writes the CRD.
	//
	// +optional
	Fields string `json:"fields,omitempty"`

	// AtRisk names the objects that were written under someone else's CRD, until a failure has reported them.
	//
	// +optional
	AtRisk string `json:"atRisk,omitempty"`

	// Defaults are digests of the defaults that only the version which is being taken back has.
	//
	// +listType=atomic
	// +optional
	Defaults []string `json:"defaults,omitempty"`
}

// HelmRevision names a revision of a Helm release.
//
// +kubebuilder:object:generate=false
type HelmRevision struct {
	Namespace   string `json:"namespace"`
	ReleaseName string `json:"releaseName"`

	// Revision is absent if the Helm release was not installed.
	//
	// +optional
	Revision int `json:"revision,omitempty"`
}

// PhaseStatus is the progress of one phase.
type PhaseStatus struct {
	Name  string `json:"name"`
	State State  `json:"state"`

	// +optional
	Message string `json:"message,omitempty"`

	// Steps are in the order in which they run.
	//
	// +optional
	Steps []StepStatus `json:"steps,omitempty"`
}

// StepStatus is the progress of one step.
type StepStatus struct {
	Name  string `json:"name"`
	State State  `json:"state"`

	// +optional
	Message string `json:"message,omitempty"`

	// Reason is AlreadyInstalled for a step of the self phase that succeeded without a change,
	// and Overridden for a step whose object someone else keeps changing.
	//
	// +optional
	Reason string `json:"reason,omitempty"`

	// StartedAt is when the step's timeout began to run.
	//
	// +optional
	StartedAt *metav1.Time `json:"startedAt,omitempty"`

	// Digest identifies the version and the step's definition. A step is run again only if it changes.
	Digest string `json:"digest"`

	// Content is the digest of the manifests that the step read. A retry runs the step again if they differ.
	//
	// +optional
	Content string `json:"content,omitempty"`

	// Inventory lists the objects of a manifest step, from before it applies them.
	//
	// +optional
	Inventory []ObjectReference `json:"inventory,omitempty"`

	// ChartObjects lists the objects of a chart step. Only Helm deletes those.
	//
	// +optional
	ChartObjects []ObjectReference `json:"chartObjects,omitempty"`
}

// ObjectReference names an object under any of its API versions.
//
// +kubebuilder:object:generate=false
type ObjectReference struct {
	// +optional
	Group string `json:"group,omitempty"`
	Kind  string `json:"kind"`

	// +optional
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
}

// Bridge is a CRD that accepts both its old and its new form for now.
//
// +kubebuilder:object:generate=false
type Bridge struct {
	Name string `json:"name"`

	// PatchSetVersion is the version of the CRD's PatchSet when the bridge went in.
	//
	// +optional
	PatchSetVersion string `json:"patchSetVersion,omitempty"`

	// Version is that of the Release when the bridge was last written.
	//
	// +optional
	Version string `json:"version,omitempty"`
}
