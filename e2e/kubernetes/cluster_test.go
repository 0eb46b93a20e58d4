package kubernetes

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"time"
)

const kubeconfig = `
apiVersion: v1
kind: Config
current-context: test
contexts: [{name: test, context: {cluster: test, user: test}}]
clusters: [{name: test, cluster: {server: "https://%s", certificate-authority: %s}}]
users: [{name: test, user: {token: %s}}]
`

// cluster is an etcd and a kube-apiserver on loopback.
type cluster struct {
	dir     string
	address string // of the API server
	servers []*exec.Cmd
}

func (c *cluster) start() error {
	ports, err := freePorts(3)
	if err != nil {
		return err
	}
	clientURL, peerURL, apiPort := "http://127.0.0.1:"+ports[0], "http://127.0.0.1:"+ports[1], ports[2]
	c.address = "127.0.0.1:" + apiPort
	if err := c.writeCredentials(); err != nil {
		return err
	}

	if err := c.serve("etcd", "--data-dir=etcd",
		"--listen-client-urls="+clientURL, "--advertise-client-urls="+clientURL,
		"--listen-peer-urls="+peerURL, "--initial-advertise-peer-urls="+peerURL, "--initial-cluster=default="+peerURL,
	); err != nil {
		return err
	}
	if err := c.serve("kube-apiserver", "--etcd-servers="+clientURL,
		"--bind-address=127.0.0.1", "--secure-port="+apiPort, "--cert-dir=.",
		// A loopback address may be advertised only while nothing publishes it as an endpoint.
		"--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none",
		"--service-cluster-ip-range=10.0.0.0/24",
		"--token-auth-file=tokens.csv", "--authorization-mode=RBAC",
		"--service-account-issuer=https://127.0.0.1",
		"--service-account-key-file=signing.key", "--service-account-signing-key-file=signing.key",
		// As in most clusters, so that it is Pod Security that refuses a privileged pod.
		"--allow-privileged",
	); err != nil {
		return err
	}

	for deadline := time.Now().Add(3 * time.Minute); time.Now().Before(deadline); time.Sleep(500 * time.Millisecond) {
		if _, err = run(c.command("kubectl", "get", "--raw=/readyz", "--request-timeout=10s")); err == nil {
			return nil
		}
	}
	logs, _ := os.ReadFile(filepath.Join(c.dir, "servers.log"))
	return fmt.Errorf("the API server did not become ready: %w\n%s", err, logs)
}

func (c *cluster) stop() {
	for _, server := range slices.Backward(c.servers) {
		_ = server.Process.Kill()
		_ = server.Wait()
	}
}

// command runs kubectl or helm with none of the caller's environment, so that no setting of
// theirs can point it at a real cluster.
func (c *cluster) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Env = []string{"HOME=" + c.dir, "KUBECONFIG=" + filepath.Join(c.dir, "kubeconfig")}
	return cmd
}

func (c *cluster) serve(program string, args ...string) error {
	logs, err := os.OpenFile(filepath.Join(c.dir, "servers.log"), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer logs.Close()

	cmd := c.command(program, args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = c.dir, logs, logs
	dieWithParent(cmd)
	if err := cmd.Start(); err != nil {
		return err
	}
	c.servers = append(c.servers, cmd)
	return nil
}

func (c *cluster) writeCredentials() error {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return err
	}
	der, err := x509.MarshalECPrivateKey(key)
	if err != nil {
		return err
	}
	token := rand.Text()
	for name, content := range map[string][]byte{
		"signing.key": pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: der}),
		"tokens.csv":  []byte(token + ",test,test,system:masters\n"),
		"kubeconfig":  []byte(c.kubeconfig(c.address, token)),
	} {
		if err := os.WriteFile(filepath.Join(c.dir, name), content, 0o600); err != nil {
			return err
		}
	}
	return nil
}

func (c *cluster) kubeconfig(address, token string) string {
	return fmt.Sprintf(kubeconfig, address, filepath.Join(c.dir, "apiserver.crt"), token)
}

// freePorts holds every port until it has them all, so that they differ.
func freePorts(n int) ([]string, error) {
	var ports []string
	for range n {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		defer listener.Close()
		ports = append(ports, strconv.Itoa(listener.Addr().(*net.TCPAddr).Port))
	}
	return ports, nil
}
