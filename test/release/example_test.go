package release_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
)

func example(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("../example", path))
	must(t, err)
	return string(data)
}

// runOperator plays the kubelet for a version of the example operator.
func (w *world) runOperator(version string) (stop func()) {
	w.Helper()
	binary := filepath.Join(w.dir, "operator-"+version)
	if out, err := exec.Command("go", "build", "-o", binary, "../example/"+version).CombinedOutput(); err != nil {
		w.Fatalf("%v\n%s", err, out)
	}
	cmd := exec.Command(binary, "--kubeconfig", cluster.Kubeconfig)
	must(w.T, cmd.Start())
	stop = sync.OnceFunc(func() { _ = cmd.Process.Kill(); _ = cmd.Wait() })
	w.Cleanup(stop)
	w.rollOut(w.key("operator"))
	return stop
}

func TestTheExampleOperatorGoesToItsNextVersion(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	ship := func(version, folder string) *upgrading {
		w.write("crd.yaml", example(t, folder+"/crd.yaml"))
		w.write("patches.yaml", example(t, folder+"/patches.yaml"))
		w.publish("widget-operator", version, files{"templates/operator.yaml": deployment("operator", version)})
		return w.upgrade(version, `phases:
- {name: crds, steps: [{name: crds, manifests: {path: crd.yaml}}]}
- {name: operator, steps: [{name: operator, chart: {repository: $HTTP, name: widget-operator, version: `+version+`}}]}
- {name: migrate, steps: [{name: patches, manifests: {path: patches.yaml}}]}
workloads: [{name: Operator, kind: Deployment, objectName: operator}]`)
	}
	const widgets = 30
	widget := func(i int) string { return fmt.Sprintf("example.com/v1 Widget w%d", i) }
	create := func(i int) {
		w.apply(fmt.Sprintf(`{apiVersion: example.com/v1, kind: Widget, metadata: {name: w%[1]d, namespace: $NS},
  spec: {size: %[1]d, timeout: 60, listeners: [{name: web, idleSeconds: %[1]d}]}}`, i))
	}

	run := ship("1.0.0", "v1")
	w.await("waiting for Deployment $NS/operator")
	stop := w.runOperator("v1")
	run.succeeds()
	for i := range widgets - 1 {
		create(i)
	}

	run = ship("2.0.0", "v2/final")
	w.await("waiting for Deployment $NS/operator")
	w.want(theRelease, "status.bridges", "[{name: widgets.example.com, patchSetVersion: 1.0.0, version: 2.0.0}]")
	// Under the bridge, the old operator and its users carry on.
	create(widgets - 1)
	w.wantSoon(widget(widgets-1), "status", fmt.Sprintf("{version: 1.0.0, replicas: %d}", widgets-1))
	stop()
	w.runOperator("v2")
	run.succeeds("version 2.0.0 is installed")

	for i := range widgets {
		w.want(widget(i), "spec", fmt.Sprintf("{scale: {replicas: %d}, timeout: 60, listeners: [{name: web, idleMs: %d}]}", i, i*1000))
		w.wantSoon(widget(i), "status", fmt.Sprintf("{version: 2.0.0, replicas: %d}", i))
	}
	w.wantFinal(example(t, "v2/final/crd.yaml"))
	w.wantSoon("crlift.dev/v1alpha1 PatchSet widgets.example.com", "status.migration.current", fmt.Sprint(widgets))
	cluster.Await(t, "widgets.example.com", "Ready", "True")
}
