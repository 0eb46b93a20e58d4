package kubernetes

import (
	"crypto/x509"
	"encoding/pem"
	"net/http/httptest"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

func TestTheChartRefusesValuesThatCannotWorkAndSaysWhy(t *testing.T) {
	t.Parallel()
	n := newNamespace(t)
	for name, tc := range map[string]struct{ set, reason string }{
		"no image":                       {"image.repository=", "No image is published"},
		"no tag or digest":               {"image.tag=", "No image is published"},
		"a mistyped value":               {"replicaCount=2", "replicaCount"},
		"an unknown mode":                {"mode=http", "/mode"},
		"a mistyped key in config":       {"config.check.budgett=1s", "'budgett' not allowed"},
		"a mistyped key in a route":      {"config.routes[0].exchange.scope=read", "'scope' not allowed"},
		"a time without its unit":        {"config.check.budget=200", "/config/check/budget"},
		"a setting the chart writes":     {"config.listen.grpc=:1", "The chart writes config.listen"},
		"TLS on a listener that is off":  {"tls.http.certFile=a,tls.http.keyFile=b", "only with mode: hold or mixed"},
		"TLS on Cilium":                  {"tls.grpc.certFile=a,tls.grpc.keyFile=b", "Cilium calls the bridge in plain text"},
		"replicas without Redis":         {"replicas=2", "Set config.redis, mode: hold, or replicas: 1"},
		"sessions without Redis":         {"replicas=2,mode=hold,config.routes[0].login.provider=kanidm", "share sessions only through Redis"},
		"a policy without a gateway":     {"networkPolicy.ciliumEntities=null", "shut the gateway out"},
		"a policy without Prometheus":    {"serviceMonitor.enabled=true", "shut Prometheus out"},
		"a policy open to the world":     {"networkPolicy.ciliumEntities={world}", "/networkPolicy/ciliumEntities"},
		"a client secret in the clear":   {"config.providers.kanidm.clientSecret=example", "/clientSecret"},
		"a Redis password in the clear":  {"config.redis.password=example", "/redis/password"},
		"a password in the URL of Redis": {"config.redis.url=redis://:example@redis", "/redis/url"},
	} {
		t.Run(name, func(t *testing.T) {
			mustRefuse(t, n.template("cilium-kanidm", "--set="+tc.set), tc.reason)
		})
	}
	mustRefuse(t, n.template("cilium-kanidm", "--set-json=config.routes=[]"), "config.routes is empty")
}

func TestTheChartTakesTheLenientFormsThatTheBridgeReads(t *testing.T) {
	t.Parallel()
	n := newNamespace(t)
	n.install("cilium-kanidm", "--set=config.check.redirect=307,config.check.wait=0,config.log.level=DEBUG,"+
		"config.providers.kanidm.preset=Kanidm,config.routes[0].name=404,config.routes[0].methods=GET POST,config.routes[0].public=no")
	mustRun(t, n.validate(n.deployment().Spec.Template.Spec))
}

func TestOptionalValuesReachThePod(t *testing.T) {
	t.Parallel()
	n := newNamespace(t)
	digest := "sha256:" + strings.Repeat("0", 64)
	n.install("cilium-kanidm",
		"--set=image.digest="+digest,
		"--set=imagePullSecrets[0].name=pull,nodeSelector.pool=edge,tolerations[0].operator=Exists",
		"--set=podLabels.team=orders,podAnnotations.owner=orders",
		"--set=topologySpreadConstraints[0].topologyKey=zone,topologySpreadConstraints[0].maxSkew=1,topologySpreadConstraints[0].whenUnsatisfiable=DoNotSchedule",
		`--set-json=extraVolumes=[{"name":"extra","emptyDir":{}}],extraVolumeMounts=[{"name":"extra","mountPath":"/extra"}]`,
	)
	pod := n.deployment().Spec.Template
	container := bridgeContainer(n, pod.Spec)
	for want, got := range map[string]string{
		"registry.example.com/authzbridge:dev@" + digest: container.Image,

		"pull":          pod.Spec.ImagePullSecrets[0].Name,
		"edge":          pod.Spec.NodeSelector["pool"],
		"Exists":        string(pod.Spec.Tolerations[0].Operator),
		"orders orders": pod.Labels["team"] + " " + pod.Annotations["owner"],
		"zone":          pod.Spec.TopologySpreadConstraints[0].TopologyKey,
		"/extra":        container.VolumeMounts[len(container.VolumeMounts)-1].MountPath,
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestListenerTLSKeepsThePortAndUsesAMountedSecret(t *testing.T) {
	t.Parallel()
	n := newNamespace(t)
	cert, key := keyPair(t)
	mustRun(t, n.kubectl("create", "secret", "generic", "serving", "--type="+string(corev1.SecretTypeTLS),
		"--from-literal=tls.crt="+cert, "--from-literal=tls.key="+key))
	n.install("cilium-kanidm", "--set=secrets={serving},networkPolicy.enabled=false,networkPolicy.ciliumEntities=null",
		"--set=tls.grpc.certFile=/run/secrets/serving/tls.crt,tls.grpc.keyFile=/run/secrets/serving/tls.key")

	if listener := n.config().Listen["grpc"]; !strings.Contains(string(listener), "tls.key") || n.listeners()[9001] != "grpc" {
		t.Errorf("listen.grpc is %s, want TLS on port 9001", listener)
	}
	mustRun(t, n.validate(n.deployment().Spec.Template.Spec))
}

// keyPair returns the standard library's test certificate and its key, as PEM.
func keyPair(t *testing.T) (cert, key string) {
	t.Helper()
	server := httptest.NewTLSServer(nil)
	defer server.Close()
	der, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})),
		string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}))
}
