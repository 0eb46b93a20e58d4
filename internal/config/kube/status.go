package kube

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/authzbridge/authzbridge/internal/base/backoff"
)

const (
	statusInterval = 500 * time.Millisecond
	// insistAfter is how long a replica leaves another's different verdict standing. Replicas differ
	// during a rollout, and would otherwise write in turn for as long as that takes.
	insistAfter = time.Minute
	// writesPerRound keeps one namespace's thousands of new objects from holding up another's one.
	writesPerRound = 50
	writeTimeout   = 10 * time.Second
)

// Verdict is an object's Ready condition, as one replica sees it.
type Verdict struct{ Reason, Message string }

// The reasons. Only Accepted is ready.
const (
	Accepted           = "Accepted"
	Invalid            = "Invalid"
	TeamDenied         = "TeamDenied"
	Displaced          = "Displaced"
	WaitingForTeam     = "WaitingForTeam"
	WaitingForProvider = "WaitingForProvider"
)

// agreement is when an object's status last said what this replica would.
type agreement struct {
	verdict Verdict
	at      time.Time
}

// setback is a namespace whose statuses could not be written. It holds up no other.
type setback struct {
	failures int
	until    time.Time
}

// keepStatus needs no leader: each write names the version that it replaces, so of several replicas
// with one verdict, one writes it.
func (w *watcher) keepStatus(ctx context.Context) {
	agreed, setbacks := map[types.UID]agreement{}, map[string]setback{}
	for delay := time.Duration(0); backoff.Sleep(ctx, delay); delay = statusInterval {
		agreed = w.writeStatuses(ctx, agreed, setbacks)
	}
}

func (w *watcher) writeStatuses(ctx context.Context, before map[types.UID]agreement, setbacks map[string]setback) map[types.UID]agreement {
	agreed, writes := make(map[types.UID]agreement, len(before)), map[string]int{}
	for _, item := range w.store.List() {
		o := item.(*object)
		agreed[o.UID] = before[o.UID]
		verdict, ok := w.bridge.Verdict(o.Namespace, o.source)
		switch {
		case !ok:
		case o.says(verdict):
			agreed[o.UID] = agreement{verdict, time.Now()}
		case o.needs(verdict, before[o.UID]) && writes[o.Namespace] < writesPerRound && time.Now().After(setbacks[o.Namespace].until):
			writes[o.Namespace]++
			switch err := w.writeStatus(ctx, o, verdict); {
			case err == nil:
				agreed[o.UID] = agreement{verdict, time.Now()}
				delete(setbacks, o.Namespace)
			case ctx.Err() == nil && !apierrors.IsConflict(err) && !apierrors.IsNotFound(err): // the watch brings the newer version
				failures := setbacks[o.Namespace].failures
				setbacks[o.Namespace] = setback{failures + 1, time.Now().Add(backoff.Delay(failures, statusInterval, time.Minute))}
				w.bridge.ReportStatus(withRemedy(fmt.Errorf("%s/%s: %w", o.Namespace, o.Name, err)))
			}
		}
	}
	return agreed
}

func (o *object) says(v Verdict) bool {
	return o.ready() != nil && o.ready().Reason == v.Reason && o.ready().Message == v.Message
}

// needs reports whether to replace a status that does not say v.
func (o *object) needs(v Verdict, last agreement) bool {
	switch {
	case o.ready() == nil:
		return true
	case o.isReady() && v.Reason == WaitingForProvider: // a replica that is starting, or an outage, is not about the object
		return false
	}
	return v != last.verdict || time.Since(last.at) > insistAfter
}

func (w *watcher) writeStatus(ctx context.Context, o *object, v Verdict) error {
	ready := metav1.Condition{Type: readyCondition, Status: metav1.ConditionFalse, Reason: v.Reason, Message: v.Message, ObservedGeneration: o.Generation}
	if v.Reason == Accepted {
		ready.Status = metav1.ConditionTrue
	}
	var patch struct {
		Metadata metav1.ObjectMeta `json:"metadata"`
		Status   status            `json:"status"`
	}
	patch.Metadata.ResourceVersion, patch.Status = o.ResourceVersion, status{o.Generation, slices.Clone(o.status.Conditions)}
	meta.SetStatusCondition(&patch.Status.Conditions, ready)
	body, _ := json.Marshal(patch) // plain fields cannot fail

	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	_, err := w.routes.Namespace(o.Namespace).Patch(ctx, o.Name, types.MergePatchType, body, metav1.PatchOptions{}, "status")
	return err
}
