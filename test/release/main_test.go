// Package release_test runs crlift-release and `crlift upgrade` against a real
// API server. No kubelet runs there, so the tests write the status of workloads.
package release_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/crlift/crlift/test/harness"
)

// The controller has no right over anything that it installs.
const controllerRights = `
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: release-controller}
rules:
- {apiGroups: [crlift.dev], resources: [releases], verbs: [get, list, watch]}
- {apiGroups: [crlift.dev], resources: [releases/status], verbs: [patch]}
- {apiGroups: [""], resources: [serviceaccounts], verbs: [impersonate]}
- {apiGroups: ["", events.k8s.io], resources: [events], verbs: [create, patch]}
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, create, update]}
- {apiGroups: [apps], resources: [deployments, statefulsets, daemonsets], verbs: [get, list, watch]}
- {apiGroups: ["", apps], resources: [nodes, pods, controllerrevisions], verbs: [list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: release-controller}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: release-controller}
subjects: [{kind: User, name: release-controller}]
`

var (
	cluster    *harness.Cluster
	controller process
)

func TestMain(m *testing.M) {
	// The tests mostly wait, so more of them than there are cores can run at once.
	if err := errors.Join(flag.Set("test.parallel", "6"), runTests(m)); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func runTests(m *testing.M) (err error) {
	dir, err := os.MkdirTemp("", "crlift-release-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	if cluster, err = harness.Start(); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, cluster.Stop()) }()
	policy, err := os.ReadFile("../../deploy/crlift/files/release-policy.yaml")
	if err != nil {
		return err
	}
	if err := cluster.TryApply(context.Background(), stream(controllerRights, string(policy))); err != nil {
		return err
	}
	serve, err := cluster.NewReplica()
	if err == nil {
		err = serve.Launch()
	}
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, serve.Stop()) }()
	controller.log = filepath.Join(dir, "controller.log")
	if controller.kubeconfig, err = login(dir, "release-controller"); err != nil {
		return err
	}
	if err := controller.start(); err != nil {
		return err
	}
	defer func() { _ = controller.stop(os.Kill) }()
	if m.Run() != 0 {
		log, _ := os.ReadFile(controller.log)
		return fmt.Errorf("the log of crlift-release ends with:\n%s", log[max(0, len(log)-16<<10):])
	}
	return nil
}

// login returns the kubeconfig of a new user without rights.
func login(dir, name string) (string, error) {
	user, err := cluster.AddUser(envtest.User{Name: name}, nil)
	if err != nil {
		return "", err
	}
	config, err := user.KubeConfig()
	path := filepath.Join(dir, name+".kubeconfig")
	return path, errors.Join(err, os.WriteFile(path, config, 0o600))
}

// process is the one controller. A test that restarts it must not be parallel.
type process struct {
	kubeconfig, log string
	cmd             *exec.Cmd
}

func (p *process) start(args ...string) error {
	log, err := os.OpenFile(p.log, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	binary, err := harness.Binary("crlift-release")
	if err != nil {
		return err
	}
	p.cmd = exec.Command(binary, "--kubeconfig", p.kubeconfig, "--namespace", harness.Namespace, "--metrics-addr", "0", "--health-addr", "0")
	p.cmd.Args, p.cmd.Stderr = append(p.cmd.Args, args...), log
	return p.cmd.Start()
}

func (p *process) stop(signal os.Signal) error {
	return errors.Join(p.cmd.Process.Signal(signal), p.cmd.Wait())
}

// crash kills the controller, calls meanwhile, and starts its successor.
func (p *process) crash(t *testing.T, meanwhile func()) {
	t.Helper()
	_ = p.stop(os.Kill)
	defer func() { must(t, p.start()) }()
	// This spares the successor the wait for the Lease to run out.
	lease := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: harness.Namespace, Name: "crlift-release"}}
	must(t, cluster.Client.Delete(t.Context(), lease))
	meanwhile()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
