package kube

import (
	"context"
	"errors"
	"reflect"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"

	"github.com/authzbridge/authzbridge/internal/base/backoff"
	"github.com/authzbridge/authzbridge/internal/config/teams"
)

// batchTime gathers the objects of one `kubectl apply` into one new table.
const batchTime = 100 * time.Millisecond

// Bridge is what a watch serves.
type Bridge interface {
	// SetObjects puts in force the objects of each namespace that has changed. The first call has them all.
	SetObjects(changed map[string][]teams.Source)
	// Prepare is called after the first SetObjects, and before all is reported well.
	Prepare(context.Context)
	// Verdict reports false if the bridge has yet to take up this version of the object.
	Verdict(namespace string, object teams.Source) (Verdict, bool)
	// ReportWatch is told whether the objects in force are being kept up to date.
	ReportWatch(error)
	// ReportStatus is told of a status that could not be written.
	ReportStatus(error)
}

type watcher struct {
	*Client
	bridge Bridge
	store  cache.Indexer

	mu sync.Mutex
	// changed holds the namespaces with news. listed says that the bridge has had the first list.
	changed map[string]bool
	listed  bool
	lastErr error
}

// Watch keeps bridge's objects up to date, and their status, until ctx ends. While the API server is
// away, the objects stay as they were.
func (c *Client) Watch(ctx context.Context, bridge Bridge) {
	w := &watcher{Client: c, bridge: bridge, changed: map[string]bool{}}
	// This is the dynamic informer, without the package whose factory links in every typed client.
	store, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: &cache.ListWatch{ListWithContextFunc: w.list, WatchFuncWithContext: w.watch},
		ObjectType:    &unstructured.Unstructured{},
		Indexers:      cache.Indexers{cache.NamespaceIndex: cache.MetaNamespaceIndexFunc},
		Transform:     shrink,
		Handler:       cache.ResourceEventHandlerFuncs{AddFunc: w.note, DeleteFunc: w.note, UpdateFunc: w.noteUpdate},
	})
	w.store = store.(cache.Indexer)

	var tasks sync.WaitGroup
	defer tasks.Wait()
	tasks.Go(func() { informer.RunWithContext(ctx) })
	if !cache.WaitFor(ctx, "", informer.HasSyncedChecker()) {
		return
	}
	w.deliver()
	bridge.Prepare(ctx)
	w.report(func() { w.listed = true })
	tasks.Go(func() { w.keepStatus(ctx) })
	for backoff.Sleep(ctx, batchTime) {
		w.deliver()
	}
}

func (w *watcher) list(ctx context.Context, opts metav1.ListOptions) (runtime.Object, error) {
	opts.LabelSelector = w.selector
	list, err := w.routes.List(ctx, opts)
	if err != nil {
		w.report(func() { w.lastErr = withRemedy(err) })
	}
	return list, err
}

func (w *watcher) watch(ctx context.Context, opts metav1.ListOptions) (watch.Interface, error) {
	opts.LabelSelector = w.selector
	events, err := w.routes.Watch(ctx, opts)
	if reflect.TypeOf(events) == reflect.TypeOf(watch.NewEmptyWatch()) {
		// This is how client-go hides a connection that is closed unanswered, as a balancer with no server closes it.
		w.report(func() { w.lastErr = errors.New("the API server closed the connection with no answer") })
		return events, err
	}
	// A server that cannot stream the first list says so, and is then asked for a plain one.
	if ctx.Err() == nil && !apierrors.IsInvalid(err) {
		w.report(func() { w.lastErr = withRemedy(err) })
	}
	return events, err
}

// report makes a change, and tells the bridge how things stand. All is well only once it has had the first list.
func (w *watcher) report(change func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if change(); w.lastErr != nil || w.listed {
		w.bridge.ReportWatch(w.lastErr)
	}
}

func shrink(item any) (any, error) {
	if u, ok := item.(*unstructured.Unstructured); ok {
		return newObject(u), nil
	}
	return item, nil
}

func (w *watcher) note(item any) {
	if name, err := cache.DeletionHandlingObjectToName(item); err == nil {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.changed[name.Namespace] = true
	}
}

// noteUpdate passes over a change to the status alone.
func (w *watcher) noteUpdate(before, after any) {
	if a, b := before.(*object), after.(*object); a.Generation != b.Generation || a.UID != b.UID {
		w.note(after)
	}
}

func (w *watcher) deliver() {
	w.mu.Lock()
	changed, listed := w.changed, w.listed
	w.changed = map[string]bool{}
	w.mu.Unlock()
	if listed && len(changed) == 0 {
		return
	}

	sources := map[string][]teams.Source{}
	for namespace := range changed {
		items, _ := w.store.ByIndex(cache.NamespaceIndex, namespace) // the index exists
		sources[namespace] = make([]teams.Source, len(items))
		for i, item := range items {
			sources[namespace][i] = item.(*object).source
		}
	}
	w.bridge.SetObjects(sources)
}
