package cluster

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/crlift/crlift/test/harness"
)

const (
	// patience bounds every wait. It allows for an emulated node.
	patience = 5 * time.Minute
	timeout  = "--timeout=5m"

	system = "crlift-system"
	set    = "widgets.example.com"
	// widgets names a version, since kubectl would choose the highest.
	widgets = "widgets.v1.example.com"
)

// cluster runs commands for one test or scenario, and fails it if they fail.
type cluster struct {
	*testing.T
	// home keeps kubectl and Helm away from the user's settings.
	home string
}

// newCluster has the Widgets of version 1.0.0 and no crlift. It is emptied again when the test ends.
func newCluster(t *testing.T) cluster {
	if *kubeconfig == "" {
		t.Skip("needs a cluster with a kubelet; run make test-cluster")
	}
	c := cluster{t, t.TempDir()}
	if found := c.kubectl("get", "--ignore-not-found", "-o=name", "namespace/"+system, "namespace/widgets",
		"crd/"+set, "crd/patchsets.crlift.dev", "crd/conversions.crlift.dev", "crd/releases.crlift.dev"); found != "" {
		t.Fatalf("the test would delete these, so it needs a cluster without them:\n%s", found)
	}
	c.must(loadImage())
	t.Cleanup(c.empty)
	c.apply(c.read("testdata/widgets.yaml"))
	c.applyCRD(c.read(example("v1/crd.yaml")))
	c.kubectl("apply", "-f", example("widgets.yaml"))
	return c
}

func (c cluster) empty() {
	if c.Failed() {
		c.describe()
	}
	// The webhooks go first, so that nothing waits for a pod that is gone.
	for _, label := range []string{"app.kubernetes.io/name=crlift", "app.kubernetes.io/name=widget-operator"} {
		c.kubectl("delete", "--all-namespaces", "-l", label, "mutatingwebhookconfigurations,validatingwebhookconfigurations,"+
			"validatingadmissionpolicybindings,validatingadmissionpolicies,clusterrolebindings,clusterroles,rolebindings,roles")
	}
	c.kubectl("delete", "--ignore-not-found", timeout, "crd", set, "patchsets.crlift.dev", "conversions.crlift.dev", "releases.crlift.dev")
	c.kubectl("delete", "--ignore-not-found", timeout, "namespace", system, "widgets")
}

// describe logs what explains a failure.
func (c cluster) describe() {
	for _, args := range []string{
		"get pods --all-namespaces -o=wide",
		"get events --all-namespaces --field-selector=type=Warning",
		"get patchsets,conversions,releases --all-namespaces -o=wide",
		"logs -n " + system + " -l app.kubernetes.io/name --all-containers --prefix --tail=40",
		"logs -n widgets -l app.kubernetes.io/name --prefix --tail=40",
	} {
		out, err := c.try("", "kubectl", strings.Fields(args)...)
		if err != nil {
			out = err.Error()
		}
		c.Logf("kubectl %s\n%s", args, out)
	}
}

// try returns a command's standard output. The command can find no cluster but the test's.
func (c cluster) try(stdin, name string, args ...string) (string, error) {
	if name == "kubectl" {
		name = filepath.Join(os.Getenv("KUBEBUILDER_ASSETS"), name)
	}
	var stderr bytes.Buffer
	cmd := exec.Command(name, args...)
	cmd.Env = []string{"KUBECONFIG=" + *kubeconfig, "HOME=" + c.home, "PATH=" + os.Getenv("PATH")}
	cmd.Stdin, cmd.Stderr = strings.NewReader(stdin), &stderr
	out, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s%s", cmd, err, out, &stderr)
	}
	return string(out), err
}

func (c cluster) run(stdin, name string, args ...string) string {
	c.Helper()
	out, err := c.try(stdin, name, args...)
	c.must(err)
	return out
}

func (c cluster) kubectl(args ...string) string {
	c.Helper()
	return c.run("", "kubectl", args...)
}

func (c cluster) helm(args ...string) {
	c.Helper()
	c.run("", "helm", append(args, "--namespace", system)...)
}

func (c cluster) crlift(args ...string) string {
	c.Helper()
	binary, err := harness.Binary("crlift")
	c.must(err)
	return c.run("", binary, args...)
}

func (c cluster) apply(manifests string) {
	c.Helper()
	c.run(manifests, "kubectl", "apply", "--server-side", "-f", "-")
}

func (c cluster) applyCRD(crd string) {
	c.Helper()
	c.apply(crd)
	c.expect("True", "crd/"+set, `{.status.conditions[?(@.type=="Established")].status}`)
}

// eventually polls slowly, to leave the processor to the node.
func (c cluster) eventually(check func() error) {
	c.Helper()
	deadline := time.Now().Add(patience)
	for err := check(); err != nil; err = check() {
		if time.Now().After(deadline) {
			c.Fatalf("gave up after %v: %v", patience, err)
		}
		time.Sleep(time.Second)
	}
}

// expect waits until a JSONPath template gives want. An object that does not exist gives "".
func (c cluster) expect(want, object, template string) {
	c.Helper()
	c.eventually(func() error {
		got, err := c.try("", "kubectl", "get", "-n", "widgets", object, "--ignore-not-found", "-o=jsonpath="+template)
		if err == nil && got != want {
			err = fmt.Errorf("%s has %q, want %q", object, got, want)
		}
		return err
	})
}

// awaitSet waits until the PatchSet is ready at a version.
func (c cluster) awaitSet(version string) {
	c.Helper()
	c.expect(version, "patchset/"+set, "{.status.inEffect.version}")
	c.kubectl("wait", "patchset/"+set, "--for=condition=Ready", timeout)
}

// expectVersion2 waits for all that the example's second version does.
func (c cluster) expectVersion2() {
	c.Helper()
	c.expect(`2.0.0 {"listeners":[{"idleMs":30000,"name":"web"},{"name":"admin"}],"scale":{"replicas":3},"timeout":20}`, widgets+"/shop", stampAndSpec)
	c.expect(`2.0.0 {"timeout":600}`, widgets+"/reports", stampAndSpec)
	c.expect("", "configmap/widget-agent-config", "{.metadata.name}")
}

const stampAndSpec = `{.metadata.annotations.crlift\.dev/version} {.spec}`

// expectReconciled waits until an operator of a version has read the Widget "shop".
func (c cluster) expectReconciled(version string) {
	c.Helper()
	c.expect(version+" 3", widgets+"/shop", "{.status.version} {.status.replicas}")
}

// expectUninstalled creates a Widget, which must be possible and leaves it without a stamp.
func (c cluster) expectUninstalled(widget string) {
	c.Helper()
	if left := c.kubectl("get", "mutatingwebhookconfigurations,validatingwebhookconfigurations", "-l", "app.kubernetes.io/name=crlift", "-o=name"); left != "" {
		c.Errorf("these are left:\n%s", left)
	}
	c.settle(system, "app.kubernetes.io/name=crlift", 0)
	c.apply("---\n{apiVersion: example.com/v1, kind: Widget, metadata: {namespace: widgets, name: " + widget + "}, spec: {timeout: 150}}")
	c.expect(` {"timeout":150}`, widgets+"/"+widget, stampAndSpec)
}

func (c cluster) must(err error) {
	c.Helper()
	if err != nil {
		c.Fatal(err)
	}
}

// read returns a file with $IMAGE and each pair of replacements filled in.
func (c cluster) read(path string, replacements ...string) string {
	c.Helper()
	data, err := os.ReadFile(path)
	c.must(err)
	return strings.NewReplacer(append(replacements, "$IMAGE", image)...).Replace(string(data))
}

// save writes a file in the test's home, and returns its path.
func (c cluster) save(name, content string) string {
	c.Helper()
	path := filepath.Join(c.home, name)
	c.must(os.WriteFile(path, []byte(content), 0o600))
	return path
}

func example(name string) string { return filepath.Join("../example", name) }

func chart(name string) string { return filepath.Join(root, "deploy", name) }
