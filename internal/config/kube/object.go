package kube

import (
	"encoding/json"
	"errors"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/authzbridge/authzbridge/internal/config"
	"github.com/authzbridge/authzbridge/internal/config/teams"
)

// object is the little that is kept of a BridgeRoute. It never changes.
type object struct {
	metav1.ObjectMeta
	source teams.Source
	status status
}

type status struct {
	ObservedGeneration int64              `json:"observedGeneration"`
	Conditions         []metav1.Condition `json:"conditions"`
}

const readyCondition = "Ready"

// newObject writes the spec as a team's file with one route, so that both are read by the same code.
func newObject(u *unstructured.Unstructured) *object {
	o := &object{
		ObjectMeta: metav1.ObjectMeta{
			Name: u.GetName(), Namespace: u.GetNamespace(), UID: u.GetUID(), Generation: u.GetGeneration(), ResourceVersion: u.GetResourceVersion(),
		},
		source: teams.Source{Name: "bridgeroute/" + u.GetName(), Object: true, Created: u.GetCreationTimestamp().Time},
	}
	if written, ok, _ := unstructured.NestedMap(u.Object, "status"); ok {
		_ = runtime.DefaultUnstructuredConverter.FromUnstructured(written, &o.status) // one that does not fit is written anew
	}
	o.source.InUse = o.ready() != nil && o.ready().Reason != Invalid && o.ready().Reason != WaitingForTeam

	route, ok, _ := unstructured.NestedMap(u.Object, "spec")
	if !ok {
		route = map[string]any{}
	}
	if _, named := route["name"]; !named {
		route["name"] = o.Name
	}
	o.source.Data, o.source.Err = json.Marshal(map[string]any{"routes": []any{route}})
	if len(o.source.Data) > config.MaxTeamFileBytes {
		o.source.Data, o.source.Err = nil, errors.New("spec: is over 1 MiB")
	}
	return o
}

// ready returns the Ready condition, or nil if it is missing or about an earlier generation.
func (o *object) ready() *metav1.Condition {
	if o.status.ObservedGeneration != o.Generation {
		return nil
	}
	return meta.FindStatusCondition(o.status.Conditions, readyCondition)
}

func (o *object) isReady() bool { return o.ready() != nil && o.ready().Status == metav1.ConditionTrue }
