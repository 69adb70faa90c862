package embedded

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crlift/crlift/internal/api/v1alpha1"
)

// The keys of the ConfigMap. Only the leader writes the first.
const (
	stateKey    = "state.json"
	arrivingKey = "arriving.json"
)

const stateFormat = 1

// ConfigMapName names the ConfigMap that keeps the state of a set.
func ConfigMapName(set string) string { return "crlift." + set }

// state is what crlift serve keeps in a PatchSet.
type state struct {
	Format int `json:"format"`
	// CRD is the UID of the CRD. The state is void for another, which has other objects.
	CRD types.UID `json:"crdUID"`
	// Restores is true if the set in effect has onDowngrade: Restore.
	Restores bool `json:"restores,omitempty"`
	// Stamp is what that set gives a new object.
	Stamp  map[string]string       `json:"stamp,omitempty"`
	Status v1alpha1.PatchSetStatus `json:"status"`
}

// arrival is how a replica that serves a version which is not in effect yet tells the older ones.
type arrival struct {
	Version string    `json:"version"`
	Until   time.Time `json:"until"`
}

// record is the ConfigMap as it was read.
type record struct {
	state
	arriving  arrival
	configMap *corev1.ConfigMap
}

// read returns nil if there is no ConfigMap for this CRD.
func (r *Replica) read(ctx context.Context, reader client.Reader, crd types.UID) (*record, error) {
	rec := &record{configMap: &corev1.ConfigMap{}}
	if err := reader.Get(ctx, r.key, rec.configMap); err != nil {
		return nil, client.IgnoreNotFound(fmt.Errorf("reading ConfigMap %s: %w", r.key, err))
	}
	for key, into := range map[string]any{stateKey: &rec.state, arrivingKey: &rec.arriving} {
		if text, found := rec.configMap.Data[key]; found {
			if err := json.Unmarshal([]byte(text), into); err != nil {
				return nil, fmt.Errorf("reading %s of ConfigMap %s: %w", key, r.key, err)
			}
		}
	}
	if rec.Format > stateFormat {
		return nil, fmt.Errorf("ConfigMap %s has format %d, which needs a newer crlift", r.key, rec.Format)
	}
	if rec.CRD != crd {
		return nil, nil
	}
	return rec, nil
}

// create makes a ConfigMap that belongs to the CRD, so that it outlives the operator.
func (r *Replica) create(ctx context.Context, crd types.UID) (*record, error) {
	first := state{Format: stateFormat, CRD: crd}
	text, err := json.Marshal(first)
	if err != nil {
		return nil, err
	}
	configMap := &corev1.ConfigMap{Data: map[string]string{stateKey: string(text)}, ObjectMeta: metav1.ObjectMeta{
		Namespace: r.key.Namespace, Name: r.key.Name,
		OwnerReferences: []metav1.OwnerReference{{
			APIVersion: apiextensionsv1.SchemeGroupVersion.String(), Kind: "CustomResourceDefinition", Name: r.Set.Name(), UID: crd,
		}},
	}}
	// That of an earlier CRD may still await the garbage collector. Its age would date the objects wrongly.
	old := &corev1.ConfigMap{}
	if r.cluster.GetAPIReader().Get(ctx, r.key, old) == nil && !slices.ContainsFunc(old.OwnerReferences, func(o metav1.OwnerReference) bool { return o.UID == crd }) {
		if err := r.cluster.GetClient().Delete(ctx, old, client.Preconditions{UID: &old.UID}); client.IgnoreNotFound(err) != nil {
			return nil, fmt.Errorf("deleting ConfigMap %s, which is for an earlier CRD: %w", r.key, err)
		}
	}
	if err := r.cluster.GetClient().Create(ctx, configMap); err != nil {
		return nil, fmt.Errorf("creating ConfigMap %s: %w", r.key, err)
	}
	return &record{state: first, configMap: configMap}, nil
}

// write sets keys of the ConfigMap. It fails with a conflict if rec is not the latest.
func (r *Replica) write(ctx context.Context, rec *record, values map[string]any) error {
	changed := false
	for key, value := range values {
		text, err := json.Marshal(value)
		if err != nil {
			return err
		}
		if rec.configMap.Data == nil {
			rec.configMap.Data = map[string]string{}
		}
		changed = changed || rec.configMap.Data[key] != string(text)
		rec.configMap.Data[key] = string(text)
	}
	if !changed {
		return nil
	}
	if err := r.cluster.GetClient().Update(ctx, rec.configMap); err != nil {
		return fmt.Errorf("writing ConfigMap %s: %w", r.key, err)
	}
	return nil
}

// patchSet returns the record in the form that the code shared with crlift serve reads.
func (rec *record) patchSet(name string) *v1alpha1.PatchSet {
	ps := &v1alpha1.PatchSet{Status: *rec.Status.DeepCopy()}
	ps.Name, ps.CreationTimestamp = name, rec.configMap.CreationTimestamp
	if effect := ps.Status.InEffect; effect != nil {
		ps.Generation = effect.Generation
	}
	return ps
}
