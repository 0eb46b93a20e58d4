package config

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"os"

	"github.com/authzbridge/authzbridge/internal/config/spec"
)

// TLSFiles name PEM files. They are read at each use, so that a rotation needs no restart.
type TLSFiles struct{ CertFile, KeyFile, CAFile string }

// Certificate reads the key pair.
func (f TLSFiles) Certificate() (*tls.Certificate, error) {
	cert, err := tls.LoadX509KeyPair(f.CertFile, f.KeyFile)
	return &cert, err
}

// Pool reads the CA file. It returns nil if there is none.
func (f TLSFiles) Pool() (*x509.CertPool, error) {
	if f.CAFile == "" {
		return nil, nil
	}
	pem, err := os.ReadFile(f.CAFile)
	if err != nil {
		return nil, err
	}
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM(pem) {
		return nil, fmt.Errorf("%s holds no PEM certificate", f.CAFile)
	}
	return pool, nil
}

// tlsFiles checks the files that the tls section at path names.
func (b builder) tlsFiles(path string, cert, key, ca spec.Path) *TLSFiles {
	f := &TLSFiles{CertFile: b.filePath(cert), KeyFile: b.filePath(key), CAFile: b.filePath(ca)}
	if _, err := f.Certificate(); err != nil && f.CertFile+f.KeyFile != "" {
		b.fail(path+".certFile", "certFile and keyFile must be a PEM certificate and its key: %v", err)
	}
	_, err := f.Pool()
	b.check(ca.Key, err)
	return f
}
