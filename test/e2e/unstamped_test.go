package e2e

import (
	"errors"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/crlift/crlift/internal/api/v1alpha1"
	"github.com/crlift/crlift/internal/kube/testenv"
	"github.com/crlift/crlift/test/harness"
)

// deleteSet returns once nothing stamps new objects, in a later second than the set's.
func (f *fixture) deleteSet() {
	f.Helper()
	must(f, f.client.Delete(f.Context(), f.patchSetKey()))
	f.awaitStamp("")
	time.Sleep(time.Second)
}

// plan returns the output of crlift plan for a spec.
func (f *fixture) plan(spec string) (string, error) {
	binary, err := harness.Binary("crlift")
	must(f, err)
	out, err := exec.CommandContext(f.Context(), binary, append([]string{"plan", "--kubeconfig", cluster.Kubeconfig}, f.files(spec)...)...).CombinedOutput()
	return string(out), err
}

// expectUnknown checks that an object is left alone and named, and that the remedy works.
func (f *fixture) expectUnknown(ps *v1alpha1.PatchSet, name, version string) {
	f.Helper()
	if failure := ps.Status.Migration.Failures[0]; failure.Name != name || !strings.Contains(failure.Reason, "set the annotation crlift.dev/version") {
		f.Errorf("the failure is %+v", failure)
	}
	f.expect(name, "", `{count: 1}`)
	must(f, f.patch(name, `{metadata: {annotations: {crlift.dev/version: 2.0.0}}}`))
	f.await("True")
	f.expect(name, version, `{count: 1}`)
}

func TestSetCreatedAgainAfterAnUpgrade(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.set(v1, "True")
	f.set(v2, "True")
	f.deleteSet()
	f.create("meanwhile", "", `{count: 1}`)
	f.set(v2, "True")
	f.expect("meanwhile", "2.0.0", `{count: 1}`)
}

func TestObjectThatLosesItsStampUnseenIsNotMigratedAgain(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.create("w", "", `{count: 5}`)
	time.Sleep(time.Second)
	f.set(v2, "True")
	testenv.Eventually(t, func() error {
		if f.await("True").Status.InEffect.StampedBefore == nil {
			return errors.New("the end of the sweep is not recorded")
		}
		return nil
	})
	f.deleteSet()
	f.kubectl(f.widget("w", "", `{count: 1}`), "replace", "-f", "-")
	f.expectUnknown(f.set(v2, v1alpha1.ReasonObjectsFailed), "w", "2.0.0")
}

func TestSetCreatedAgainFindsTheRetiredFieldsWrittenMeanwhile(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.set(v2, "True")
	f.create("moved", "", `{}`)
	f.create("both", "", `{size: 1}`)
	f.deleteSet()
	for _, name := range []string{"moved", "both"} {
		must(t, f.patch(name, `{spec: {size: 5}}`))
	}
	if failure := f.set(v2, v1alpha1.ReasonObjectsFailed).Status.Migration.Failures[0]; failure.Name != "both" || !strings.Contains(failure.Reason, "spec.size") {
		t.Errorf("the failure is %+v", failure)
	}
	f.expect("moved", "2.0.0", `{scale: {replicas: 5}}`)
	must(t, f.patch("both", `{spec: {scale: null}}`))
	f.await("True")
	f.expect("both", "2.0.0", `{scale: {replicas: 5}}`)
}

func TestSetCreatedAgainWithAHigherVersion(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.set(v2, "True")
	f.deleteSet()
	f.create("meanwhile", "", `{count: 1}`)
	f.create("tells", "", `{count: 1}`)
	f.writeStatus(f.get("tells"))
	v3 := `version: 3.0.0, unstamped: {version: 1.0.0, versionFrom: 'object.?status.?version.orValue("0.9.0")'}, patches: [` + double + `]`
	if plan, _ := f.plan(v3); !strings.Contains(plan, "Would fail on 1 object") {
		t.Errorf("the plan is:\n%s", plan)
	}
	f.expectUnknown(f.set(v3, v1alpha1.ReasonObjectsFailed), "meanwhile", "3.0.0")
	f.expect("tells", "3.0.0", `{count: 2}`)
}

func TestSetCreatedAgainAfterTheRevisionsAreLost(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.set(v2, "True")
	f.create("stamped", "", `{}`)
	f.deleteSet()
	uid := f.kubectl("", "get", "crd", f.name, "-o", "jsonpath={.metadata.uid}")
	f.kubectl("", "delete", "controllerrevision", "-n", harness.Namespace, "-l", "crlift.dev/crd-uid="+uid)
	f.create("meanwhile", "", `{count: 1}`)
	f.expectUnknown(f.set(v2, v1alpha1.ReasonObjectsFailed), "meanwhile", "2.0.0")
}

func TestObjectsCreatedJustBeforeAndAfterTheirSet(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	// Start with a new second, so that the three writes are likely to share it.
	time.Sleep(time.Until(time.Now().Truncate(time.Second).Add(time.Second)))
	f.create("before", "", `{count: 1}`)
	must(t, f.trySet(v2))
	f.create("after", "", `{count: 1}`)
	f.await("True")
	f.expect("before", "2.0.0", `{count: 2}`)
	f.expect("after", "2.0.0", `{count: 1}`)
}
