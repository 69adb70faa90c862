package release_test

import (
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/crlift/crlift/internal/kube/testenv"
)

// grant replaces the rights that a subject has in the namespace.
func (w *world) grant(subject string, rules ...string) {
	w.Helper()
	name := strings.ToLower(strings.Fields(strings.NewReplacer(",", " ").Replace(subject))[1])
	w.apply(fmt.Sprintf("{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: %s, namespace: $NS}, rules: [%s]}", name, strings.Join(rules, ", ")),
		fmt.Sprintf(`{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: %[1]s, namespace: $NS},
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: %[1]s}, subjects: [{%s}]}`, name, subject))
}

// grantEverywhere replaces the rights that the account "upgrader" has in the whole cluster.
func (w *world) grantEverywhere(rules string) {
	w.Helper()
	w.apply("{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: $NS}, rules: ["+rules+"]}",
		"{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: $NS}, roleRef: {kind: ClusterRole, name: $NS}, subjects: [{"+upgrader+"}]}")
}

const upgrader = "kind: ServiceAccount, namespace: $NS, name: upgrader"

func rule(group, resource, verbs string) string {
	return fmt.Sprintf("{apiGroups: [%q], resources: [%s], verbs: [%s]}", group, resource, verbs)
}

func cannot(verb, resource string) string {
	return fmt.Sprintf(`User "system:serviceaccount:$NS:upgrader" cannot %s resource %q`, verb, resource)
}

func TestAManifestStepNamesEachMissingRight(t *testing.T) {
	t.Parallel()
	w := newWorldWithoutRights(t)
	w.write("all", "{apiVersion: v1, kind: ServiceAccount, metadata: {name: old}}")
	w.upgrade("1.0.0", phasesOf("all")).fails("phase all, step all", cannot("get", "configmaps"))
	read, verbs := rule("", "configmaps", "get"), "watch"
	for _, verb := range []string{"patch", "create", "get"} {
		w.grant(upgrader, read, rule("", "serviceaccounts", verbs))
		w.upgrade("1.0.0", phasesOf("all")).fails(cannot(verb, "serviceaccounts"))
		verbs += ", " + verb
	}
	w.grant(upgrader, read, rule("", "serviceaccounts", "patch, create, get"))
	w.upgrade("1.0.0", phasesOf("all")).succeeds()

	w.write("all", "{apiVersion: v1, kind: ServiceAccount, metadata: {name: new}}")
	w.upgrade("2.0.0", phasesOf("all")).fails(cannot("delete", "serviceaccounts"))
	w.grant(upgrader, read, rule("", "serviceaccounts", "patch, create, get, delete"))
	w.upgrade("2.0.0", phasesOf("all")).succeeds()
	w.wantAbsent("v1 ServiceAccount old")
}

func TestAChartStepNamesEachMissingRight(t *testing.T) {
	t.Parallel()
	w := newWorldWithoutRights(t)
	w.logIn("s3cret")
	w.publish("app", "1.0.0", files{"templates/all.yaml": configMap("settings", "")})
	spec := chartPhase("$OCI", "1.0.0", "secretName: login")
	w.upgrade("1.0.0", spec).fails(cannot("list", "secrets"))
	w.grant(upgrader, rule("", "secrets", "list"))
	w.upgrade("1.0.0", spec).fails("reading Secret $NS/login", cannot("get", "secrets"))
	storage := rule("", "secrets", "get, list, create, update")
	w.grant(upgrader, storage, rule("", "configmaps", "get"))
	w.upgrade("1.0.0", spec).fails(cannot("patch", "configmaps"))
	w.grant(upgrader, storage, rule("", "configmaps", "get, create, patch"))
	w.upgrade("1.0.0", spec).succeeds()
}

func TestWritingAReleaseNeedsTheRightToImpersonate(t *testing.T) {
	w := newWorld(t)
	var err error
	w.kubeconfig, err = login(w.dir, "tenant")
	must(t, err)
	const tenant = "kind: User, name: tenant"
	write := []string{rule("crlift.dev", "releases", "get, create, update"), rule("", "configmaps", "get, list, create, patch, delete")}
	impersonate := func(name string) string {
		return `{apiGroups: [""], resources: [serviceaccounts], verbs: [impersonate], resourceNames: [` + name + "]}"
	}
	w.write("all", configMap("settings", ""))

	w.grant(tenant, append(write, impersonate("other"))...)
	w.awaitPolicy()
	w.upgrade("1.0.0", phasesOf("all")).fails("tenant may not impersonate the service account $NS/upgrader")
	w.wantAbsent(theRelease)

	w.grant(tenant, append(write, impersonate("upgrader"))...)
	run := w.upgrade("1.0.0", phasesOf("all"))
	run.succeeds()
	if run.stderr.String() != "" {
		t.Errorf("the rights do not suffice: %s", &run.stderr)
	}

	w.grant(tenant, write...)
	w.upgrade("2.0.0", phasesOf("all")).fails("may not impersonate")
}

// awaitPolicy waits until the API server has loaded the admission policy.
func (w *world) awaitPolicy() {
	testenv.Eventually(w, func() error {
		out, _ := cluster.Kubectl(w.expand(releaseOf("1.0.0", "")), "create", "--as=tenant", "--dry-run=server", "-f", "-")
		if !strings.Contains(out, "may not impersonate") {
			return errors.New(out)
		}
		return nil
	})
}

func TestOnlyTheControllerLinksHelm(t *testing.T) {
	t.Parallel()
	for binary, want := range map[string]bool{"crlift": false, "crlift-release": true} {
		out, err := exec.Command("go", "list", "-deps", "../../cmd/"+binary).Output()
		must(t, err)
		if got := strings.Contains(string(out), "helm.sh/"); got != want {
			t.Errorf("%s links Helm: %t, want %t", binary, got, want)
		}
	}
}
