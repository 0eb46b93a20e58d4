// Package kube reads BridgeRoute objects from the API server, and writes their status.
package kube

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"

	"github.com/authzbridge/authzbridge/internal/config/spec"
	"github.com/authzbridge/authzbridge/internal/config/teams"
)

// Client reaches the BridgeRoutes of one bridge.
type Client struct {
	routes   dynamic.NamespaceableResourceInterface
	selector string
}

// NewClient uses the file in KUBECONFIG, or else the pod's service account. It makes no network call.
func NewClient(settings *spec.Kubernetes) (*Client, error) {
	klog.SetSlogLogger(slog.New(slog.DiscardHandler)) // its lines are in a format of its own, and the gate has the same errors

	config, err := rest.InClusterConfig()
	if paths := os.Getenv(clientcmd.RecommendedConfigPathEnvVar); paths != "" {
		config, err = clientcmd.NewNonInteractiveDeferredLoadingClientConfig(clientcmd.NewDefaultClientConfigLoadingRules(), nil).ClientConfig()
	}
	if err != nil {
		return nil, fmt.Errorf("routesFrom.kubernetes: set KUBECONFIG, or run in a pod that has its service account's token: %w", err)
	}
	config.UserAgent, config.QPS, config.Burst = "authzbridge", 100, 200
	client, err := dynamic.NewForConfig(config)
	if err != nil {
		return nil, fmt.Errorf("routesFrom.kubernetes: %w", err)
	}
	resource := schema.GroupVersionResource{Group: "authzbridge.github.io", Version: "v1alpha1", Resource: "bridgeroutes"}
	return &Client{client.Resource(resource), settings.Selector}, nil
}

// List returns the objects by namespace, for a command that needs them once.
func (c *Client) List(ctx context.Context) (map[string][]teams.Source, error) {
	list, err := c.routes.List(ctx, metav1.ListOptions{LabelSelector: c.selector})
	if err != nil {
		return nil, fmt.Errorf("listing BridgeRoutes: %w", withRemedy(err))
	}
	sources := map[string][]teams.Source{}
	for i := range list.Items {
		o := newObject(&list.Items[i])
		sources[o.Namespace] = append(sources[o.Namespace], o.source)
	}
	return sources, nil
}

func withRemedy(err error) error {
	switch {
	case apierrors.IsNotFound(err):
		return errors.New("the cluster has no BridgeRoute resource; install the chart's CRD")
	case apierrors.IsForbidden(err):
		return fmt.Errorf("%w; the chart's ClusterRole has what is needed", err)
	}
	return err
}
