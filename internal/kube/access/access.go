// Package access checks that whoever writes a PatchSet or a Conversion could do by
// hand what it makes crlift do, so that crlift lends nobody its rights.
package access

import (
	"context"
	"fmt"
	"strings"

	"golang.org/x/sync/errgroup"
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crlift/crlift/internal/kube/prune"
)

const (
	// parallelism keeps a set of thousands of entries within an admission timeout.
	parallelism = 16
	maxNamed    = 10
)

// DeniedError lists the permissions that a writer lacks.
type DeniedError struct {
	// Kind is that of the object which is written.
	Kind    string
	User    string
	Missing []string
}

func (e *DeniedError) Error() string {
	missing := strings.Join(e.Missing[:min(len(e.Missing), maxNamed)], "; ")
	if more := len(e.Missing) - maxNamed; more > 0 {
		missing += fmt.Sprintf("; and %d more", more)
	}
	return fmt.Sprintf("a %s's writer must be allowed to do what it does, and %q may not: %s", e.Kind, e.User, missing)
}

// Review returns nil if user may update every object of the CRD named crd and
// delete the leftovers, which are all of the set's entries with ${from} unexpanded.
// It returns a *DeniedError if not, and any other error if it cannot tell.
//
// The client needs create on subjectaccessreviews, and their type in its scheme.
func Review(ctx context.Context, c client.Client, user authenticationv1.UserInfo, crd string, leftovers []prune.Target) error {
	needed, err := Permissions(c.RESTMapper(), crd, leftovers)
	if err != nil {
		return err
	}
	return review(ctx, c, user, "PatchSet", needed)
}

// ReviewConversion is Review for a Conversion, whose writer must be allowed to update the CRD itself.
func ReviewConversion(ctx context.Context, c client.Client, user authenticationv1.UserInfo, crd string) error {
	definitions := schema.GroupResource{Group: "apiextensions.k8s.io", Resource: "customresourcedefinitions"}
	return review(ctx, c, user, "Conversion", []Permission{{Verb: "update", Resource: definitions, Name: crd}})
}

func review(ctx context.Context, c client.Client, user authenticationv1.UserInfo, kind string, needed []Permission) error {
	granted := make([]bool, len(needed))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelism)
	for i, p := range needed {
		group.Go(func() (err error) {
			granted[i], err = allowed(ctx, c, user, p)
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	denied := &DeniedError{Kind: kind, User: user.Username}
	for i, p := range needed {
		if !granted[i] {
			denied.Missing = append(denied.Missing, p.String())
		}
	}
	if len(denied.Missing) > 0 {
		return denied
	}
	return nil
}

func allowed(ctx context.Context, c client.Client, user authenticationv1.UserInfo, p Permission) (bool, error) {
	review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
		User:   user.Username,
		UID:    user.UID,
		Groups: user.Groups,
		Extra:  map[string]authorizationv1.ExtraValue{},
		ResourceAttributes: &authorizationv1.ResourceAttributes{
			Verb: p.Verb, Group: p.Resource.Group, Resource: p.Resource.Resource, Namespace: p.Namespace, Name: p.Name,
		},
	}}
	for key, values := range user.Extra {
		review.Spec.Extra[key] = authorizationv1.ExtraValue(values)
	}
	if err := c.Create(ctx, review); err != nil {
		return false, fmt.Errorf("asking whether %q may %s: %w", user.Username, p, err)
	}
	return review.Status.Allowed, nil
}

// Permission is a right to ask for. An empty namespace or name means all.
type Permission struct {
	Verb            string
	Resource        schema.GroupResource
	Namespace, Name string
}

func (p Permission) String() string {
	if p.Resource.Resource == "*" {
		return fmt.Sprintf("%s every resource of API group %q (an entry's kind is not served)", p.Verb, p.Resource.Group)
	}
	text := p.Verb + " " + p.Resource.String()
	if p.Name != "" {
		text += fmt.Sprintf(" %q", p.Name)
	}
	if p.Namespace == "" {
		return text + " cluster-wide"
	}
	return text + " in namespace " + p.Namespace
}

// Permissions lists, once each, the rights that a set exercises.
func Permissions(mapper meta.RESTMapper, crd string, leftovers []prune.Target) ([]Permission, error) {
	// A CRD's name is its plural and its group, so it need not be installed yet.
	needed := []Permission{{Verb: "update", Resource: schema.ParseGroupResource(crd)}}
	seen := map[Permission]bool{}
	// A mapper asks the server again at every miss.
	mappings := map[schema.GroupVersionKind]*meta.RESTMapping{}
	for _, target := range leftovers {
		mapping, known := mappings[target.GroupVersionKind]
		if !known {
			var err error
			if mapping, err = prune.Resolve(mapper, target.GroupVersionKind); err != nil {
				return nil, err
			}
			mappings[target.GroupVersionKind] = mapping
		}
		if p := toDelete(target, mapping); !seen[p] {
			seen[p] = true
			needed = append(needed, p)
		}
	}
	return needed, nil
}

func toDelete(target prune.Target, mapping *meta.RESTMapping) Permission {
	if mapping == nil {
		// The kind may be served by the time it is pruned, under any plural and with either scope.
		return Permission{Verb: "delete", Resource: schema.GroupResource{Group: target.GroupVersionKind.Group, Resource: "*"}}
	}
	p := Permission{Verb: "delete", Resource: mapping.Resource.GroupResource(), Name: literal(target.Name)}
	// Pruning ignores the namespace of a cluster-scoped kind, so a Role there must not count.
	if mapping.Scope.Name() == meta.RESTScopeNameNamespace {
		p.Namespace = literal(target.Namespace)
	}
	return p
}

// literal widens a name that depends on the old version to every name.
func literal(name string) string {
	if strings.Contains(name, "${from}") {
		return ""
	}
	return name
}
