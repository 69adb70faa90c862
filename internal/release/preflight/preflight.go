// Package preflight predicts what a Release would do, and what would make it fail.
// `crlift plan -f` prints the prediction, and the controller makes it before the first
// step. It sends only reads and dry runs, and links no Helm: its caller renders the charts.
//
// A dry run meets today's cluster, not the one that the earlier steps will have left.
// A refusal that one of those may cure is therefore a warning, and any other a blocker.
package preflight

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crlift/crlift/internal/api/v1alpha1"
	"github.com/crlift/crlift/internal/kube/prune"
	"github.com/crlift/crlift/internal/patchset/plan"
	"github.com/crlift/crlift/internal/release"
)

// Input is a Release that is about to run.
type Input struct {
	Release *v1alpha1.Release
	// Phases and Progress are those that the run starts from.
	Phases   []release.Phase
	Progress v1alpha1.Progress
	// Recheck says that the finished steps have yet to be compared with the cluster.
	Recheck bool
	// Others are the other Releases, as far as the caller may read them.
	Others []v1alpha1.Release

	// Account acts as the Release's service account.
	Account *rest.Config
	// ConfigMaps are those that would be created with the Release.
	ConfigMaps []*corev1.ConfigMap
	Render     RenderFunc
}

// RenderFunc renders a step's chart for a cluster that also serves apiVersions.
type RenderFunc func(ctx context.Context, step release.Step, apiVersions []string) (*release.Rendered, error)

// checker walks the steps in their order, and remembers what they would have done so far.
type checker struct {
	Input
	cluster plan.Cluster
	report  *Report
	steps   []*step

	// applied has the last manifest of each object, and reserved the objects of the self phase.
	applied  map[v1alpha1.ObjectReference]manifest
	reserved sets.Set[v1alpha1.ObjectReference]
	// created has the names of the new objects, since a refusal does not always give the kind.
	created sets.Set[string]
	crds    map[string]*definition
	sets    map[string]*patchSet
	// unavailable has the kinds whose dry runs meet an outage, which may take long to show.
	unavailable sets.Set[schema.GroupKind]

	// Each of these says that the steps so far may cure a refusal: they change what runs, what
	// admission allows, or the account's rights, or one of them could not be read.
	runsOperator, changesAdmission, grantsRights, incomplete bool
}

// manifest is an object as a step applies it.
type manifest struct {
	*unstructured.Unstructured
	step *step
}

// Run makes the prediction. What it cannot find out is among the report's warnings.
func Run(ctx context.Context, in Input) (*Report, error) {
	direct, err := client.New(in.Account, client.Options{Scheme: v1alpha1.NewScheme()})
	if err != nil {
		return nil, err
	}
	objects, err := dynamic.NewForConfig(in.Account)
	if err != nil {
		return nil, err
	}
	in.Progress = *in.Progress.DeepCopy()
	c := &checker{
		Input: in, cluster: plan.Cluster{Client: client.NewDryRunClient(direct), Objects: objects},
		report: &Report{
			Release: client.ObjectKeyFromObject(in.Release).String(), Version: in.Release.Spec.Version, Installed: in.Progress.Version,
			Steps: []*Step{}, Migrations: []*plan.Plan{}, Leftovers: prune.Changes{}, Blockers: []Finding{}, Warnings: []Finding{},
		},
		applied: map[v1alpha1.ObjectReference]manifest{}, reserved: sets.New[v1alpha1.ObjectReference](),
		created: sets.New[string](), unavailable: sets.New[schema.GroupKind](),
		crds: map[string]*definition{}, sets: map[string]*patchSet{},
	}
	for i, phase := range in.Phases {
		for j, planned := range phase.Steps {
			s := &step{checker: c, Step: planned, status: &c.Progress.Phases[i].Steps[j], shown: &Step{Phase: phase.Name, Name: planned.Name, Changes: []Change{}}}
			c.steps, c.report.Steps = append(c.steps, s), append(c.report.Steps, s.shown)
		}
	}
	for _, s := range c.steps {
		s.check(ctx)
	}
	release.TrimLeftovers(&c.Progress)
	if from := in.Progress.RollingBackFrom; from == "" {
		c.adoptBridges(ctx)
		c.checkStoredObjects(ctx)
	} else {
		c.record(Finding{Message: "the stored objects are not judged ahead, since they go back from " + from + " first"}, true)
	}
	c.checkDeletions(ctx)
	return c.report, ctx.Err()
}
