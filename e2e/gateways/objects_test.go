package gateways

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	crdv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/authzbridge/authzbridge/e2e/harness"
)

// objects returns those of one kind as an API server would: in a namespace, and with their CRD's defaults.
func objects[T any](t *testing.T, manifests, kind string) (all []T) {
	for document := range strings.SplitSeq(manifests, "\n---\n") {
		var u unstructured.Unstructured
		if harness.Must(t, yaml.Unmarshal([]byte(document), &u.Object)); u.GetKind() != kind {
			continue
		}
		if u.SetNamespace("shop"); u.GetAPIVersion() != "v1" {
			defaulting.Default(u.Object, gatewayAPISchema(t, kind))
		}
		var object T
		harness.Must(t, runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(u.Object, &object, true))
		all = append(all, object)
	}
	return all
}

func gatewayAPISchema(t *testing.T, kind string) *schema.Structural {
	module := strings.TrimSpace(output(t, "go", "list", "-m", "-f", "{{.Dir}}", "sigs.k8s.io/gateway-api"))
	file := filepath.Join(module, "config/crd/experimental/gateway.networking.k8s.io_"+strings.ToLower(kind)+"s.yaml")
	var crd crdv1.CustomResourceDefinition
	harness.Must(t, yaml.Unmarshal([]byte(read(t, file)), &crd))
	v1 := slices.IndexFunc(crd.Spec.Versions, func(v crdv1.CustomResourceDefinitionVersion) bool { return v.Name == "v1" })

	var props apiextensions.JSONSchemaProps
	harness.Must(t, crdv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(crd.Spec.Versions[v1].Schema.OpenAPIV3Schema, &props, nil))
	structural, err := schema.NewStructural(&props)
	harness.Must(t, err)
	return structural
}
