// Package apiserver runs a real etcd and kube-apiserver on loopback.
package apiserver

import (
	"cmp"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/authzbridge/authzbridge/internal/lab/rig"
)

const kubeconfig = `
apiVersion: v1
kind: Config
current-context: test
contexts: [{name: test, context: {cluster: test, user: test}}]
clusters: [{name: test, cluster: {server: "https://%s", certificate-authority: %s}}]
users: [{name: test, user: {token: %s}}]
`

// TLS names the PEM files of the server's certificate. With none, it signs one itself.
type TLS struct{ CertFile, KeyFile, CAFile string }

// Server is also the issuer of its service accounts' tokens, at https://Address.
type Server struct {
	Address     string
	dir, caFile string
}

// Start returns once the server is ready. It runs until r closes. install is the command that provides the programs.
func Start(r *rig.Rig, cert TLS, install string) (*Server, error) {
	etcd, noEtcd := rig.Tool("etcd", install)
	program, noServer := rig.Tool("kube-apiserver", install)
	var addresses [3]string
	var errs [3]error
	for i := range addresses {
		addresses[i], errs[i] = r.Address()
	}
	s := &Server{Address: addresses[0], dir: r.Dir, caFile: cmp.Or(cert.CAFile, filepath.Join(r.Dir, "apiserver.crt"))}
	if err := errors.Join(noEtcd, noServer, errors.Join(errs[:]...), s.writeCredentials(r)); err != nil {
		return nil, err
	}

	clientURL, peerURL := "http://"+addresses[1], "http://"+addresses[2]
	if _, err := r.Run(nil, etcd, "--data-dir=etcd", "--listen-client-urls="+clientURL, "--advertise-client-urls="+clientURL,
		"--listen-peer-urls="+peerURL, "--initial-advertise-peer-urls="+peerURL, "--initial-cluster=default="+peerURL,
	); err != nil {
		return nil, err
	}
	server, err := r.Run(nil, program, "--etcd-servers="+clientURL,
		"--bind-address=127.0.0.1", "--secure-port="+strings.TrimPrefix(s.Address, "127.0.0.1:"),
		"--cert-dir=.", "--tls-cert-file="+cert.CertFile, "--tls-private-key-file="+cert.KeyFile,
		// A loopback address may be advertised only while nothing publishes it as an endpoint.
		"--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none",
		"--service-cluster-ip-range=10.0.0.0/24",
		"--token-auth-file=tokens.csv", "--authorization-mode=RBAC",
		"--service-account-issuer=https://"+s.Address,
		"--service-account-key-file=signing.key", "--service-account-signing-key-file=signing.key",
		// As in most clusters, so that it is Pod Security that refuses a privileged pod.
		"--allow-privileged",
	)
	if err != nil {
		return nil, err
	}
	return s, server.WaitUpTo(3*time.Minute, func() error {
		time.Sleep(500 * time.Millisecond)
		return s.Command(filepath.Join(filepath.Dir(program), "kubectl"), "get", "--raw=/readyz", "--request-timeout=10s").Run()
	})
}

// Command runs kubectl or helm as an administrator. It has none of the caller's environment, so that no
// setting of theirs can point it at a real cluster.
func (s *Server) Command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Env = []string{"HOME=" + s.dir, "KUBECONFIG=" + filepath.Join(s.dir, "kubeconfig")}
	return cmd
}

// Kubeconfig returns the file for whoever reaches the server at address, and has token.
func (s *Server) Kubeconfig(address, token string) string {
	return fmt.Sprintf(kubeconfig, address, s.caFile, token)
}

func (s *Server) writeCredentials(r *rig.Rig) error {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		return err
	}
	token := rand.Text()
	return errors.Join(
		r.WriteFile("signing.key", string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)}))),
		r.WriteFile("tokens.csv", token+",test,test,system:masters\n"),
		r.WriteFile("kubeconfig", s.Kubeconfig(s.Address, token)),
	)
}
