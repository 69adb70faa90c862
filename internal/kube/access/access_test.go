package access_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	authenticationv1 "k8s.io/api/authentication/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crlift/crlift/internal/kube/access"
	"github.com/crlift/crlift/internal/kube/prune"
	"github.com/crlift/crlift/internal/kube/testenv"
)

func TestReview(t *testing.T) {
	cluster, err := testenv.Start()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cluster.Stop() })
	c, err := client.New(cluster.Config, client.Options{})
	if err != nil {
		t.Fatal(err)
	}

	rule := func(verb, group, resource string, names ...string) rbacv1.PolicyRule {
		return rbacv1.PolicyRule{Verbs: []string{verb}, APIGroups: []string{group}, Resources: []string{resource}, ResourceNames: names}
	}
	everywhere, local := metav1.ObjectMeta{Name: "writers"}, metav1.ObjectMeta{Name: "writers", Namespace: "default"}
	writers := []rbacv1.Subject{{Kind: "Group", Name: "writers"}}
	for _, obj := range []client.Object{
		&rbacv1.ClusterRole{ObjectMeta: everywhere, Rules: []rbacv1.PolicyRule{
			rule("update", "example.com", "widgets"), rule("delete", "retired.example.com", "*"), rule("delete", "example.com", "gadgets"),
		}},
		&rbacv1.Role{ObjectMeta: local, Rules: []rbacv1.PolicyRule{
			rule("update", "example.com", "gadgets"), rule("delete", "", "configmaps"),
			rule("delete", "", "secrets", "old", "old-${from}"), rule("delete", rbacv1.GroupName, "clusterroles"),
		}},
		&rbacv1.ClusterRoleBinding{ObjectMeta: everywhere, Subjects: writers, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: "writers"}},
		&rbacv1.RoleBinding{ObjectMeta: local, Subjects: writers, RoleRef: rbacv1.RoleRef{Kind: "Role", Name: "writers"}},
	} {
		if err := c.Create(t.Context(), obj); err != nil {
			t.Fatal(err)
		}
	}
	user := authenticationv1.UserInfo{Username: "writer", Groups: []string{"writers"}}
	target := func(apiVersion, kind, namespace, name string) []prune.Target {
		target := prune.Target{GroupVersionKind: schema.FromAPIVersionAndKind(apiVersion, kind), Namespace: namespace, Name: name}
		if name == "" {
			target.MatchLabels = map[string]string{"release": "${from}"}
		}
		return []prune.Target{target}
	}
	// The authorizer learns of roles by a watch.
	testenv.Eventually(t, func() error {
		return access.Review(t.Context(), c, user, "widgets.example.com", target("v1", "ConfigMap", "default", "old"))
	})

	for name, test := range map[string]struct {
		crd       string
		leftovers []prune.Target
		missing   []string
	}{
		"update alone":              {},
		"update in one namespace":   {crd: "gadgets.example.com", missing: []string{"update gadgets.example.com cluster-wide"}},
		"labels in a namespace":     {leftovers: target("v1", "ConfigMap", "default", "")},
		"a granted name":            {leftovers: target("v1", "Secret", "default", "old")},
		"unserved, the whole group": {leftovers: target("retired.example.com/v1", "Thing", "default", "old")},
		"another namespace": {leftovers: target("v1", "ConfigMap", "kube-system", "old"),
			missing: []string{`delete configmaps "old" in namespace kube-system`}},
		"labels in every namespace": {leftovers: target("v1", "ConfigMap", "", ""),
			missing: []string{"delete configmaps cluster-wide"}},
		"labels need every name": {leftovers: target("v1", "Secret", "default", ""),
			missing: []string{"delete secrets in namespace default"}},
		"a name made from the version": {leftovers: target("v1", "Secret", "default", "old-${from}"),
			missing: []string{"delete secrets in namespace default"}},
		"a namespace on a cluster-scoped kind": {leftovers: target("rbac.authorization.k8s.io/v1", "ClusterRole", "default", "admin"),
			missing: []string{`delete clusterroles.rbac.authorization.k8s.io "admin" cluster-wide`}},
		"an unserved version of a served kind": {leftovers: target("apps/v1beta1", "Deployment", "default", "old"),
			missing: []string{`delete deployments.apps "old" in namespace default`}},
		"unserved, a guessed plural": {leftovers: target("example.com/v1", "Gadget", "default", "old"),
			missing: []string{`delete every resource of API group "example.com" (an entry's kind is not served)`}},
	} {
		t.Run(name, func(t *testing.T) {
			if test.crd == "" {
				test.crd = "widgets.example.com"
			}
			var missing []string
			err := access.Review(t.Context(), c, user, test.crd, append(test.leftovers, test.leftovers...))
			if denied, ok := errors.AsType[*access.DeniedError](err); ok {
				missing = denied.Missing
			} else if err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(test.missing, missing); diff != "" {
				t.Error(diff)
			}
		})
	}

	t.Run("the message stays short", func(t *testing.T) {
		var leftovers []prune.Target
		for i := range 100 {
			leftovers = append(leftovers, target("v1", "Service", "default", fmt.Sprint("s", i))...)
		}
		err := access.Review(t.Context(), c, user, "widgets.example.com", leftovers)
		if err == nil || !strings.HasSuffix(err.Error(), `"s9" in namespace default; and 90 more`) {
			t.Errorf("got %v", err)
		}
	})
}
