// Package harness adapts the rig to tests. Each package of end-to-end tests calls Main.
package harness

import (
	"cmp"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/authzbridge/authzbridge/internal/lab/rig"
)

// BinaryVariable names the built bridge.
const BinaryVariable = "AUTHZBRIDGE_BINARY"

// Main builds the bridge, unless AUTHZBRIDGE_BINARY names one, and runs the tests.
func Main(m *testing.M) {
	if Binary() != "" {
		os.Exit(m.Run())
	}
	dir, err := os.MkdirTemp("", "authzbridge-build-")
	var binary string
	if err == nil {
		binary, err = rig.Build(dir)
	}
	code := 1
	if err == nil && os.Setenv(BinaryVariable, binary) == nil {
		code = m.Run()
	} else {
		fmt.Fprintln(os.Stderr, err)
	}
	os.RemoveAll(dir)
	os.Exit(code)
}

// Binary returns the path of the built bridge.
func Binary() string { return os.Getenv(BinaryVariable) }

// Start runs a rig for the length of the test, and prints the end of the bridge's logs if that fails.
func Start(t testing.TB, opts rig.Options) *rig.Rig {
	t.Helper()
	opts.Binary = cmp.Or(opts.Binary, Binary())
	r, err := rig.Start(opts)
	Must(t, err)
	t.Cleanup(func() {
		if t.Failed() {
			lines := strings.Split(r.Logs(), "\n")
			t.Logf("the bridge's logs end:\n%s", strings.Join(lines[max(len(lines)-30, 0):], "\n"))
		}
		r.Close()
	})
	return r
}

// Cluster is Start with three replicas and Redis.
func Cluster(t testing.TB, opts rig.Options) *rig.Rig {
	t.Helper()
	opts.Replicas, opts.Redis = 3, true
	return Start(t, opts)
}

// CheckTimeout returns an EditEnvoy that gives a gRPC Check this long in place of 200 ms.
func CheckTimeout(d time.Duration) func(yaml string) string {
	return strings.NewReplacer("envoy_grpc:", fmt.Sprintf("timeout: %gs\n                envoy_grpc:", d.Seconds())).Replace
}

// Must ends the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Eventually polls check until it returns nil, and ends the test if that takes longer than limit.
func Eventually(t testing.TB, limit time.Duration, check func() error) {
	t.Helper()
	for deadline := time.Now().Add(limit); ; time.Sleep(20 * time.Millisecond) {
		err := check()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("after %s: %v", limit, err)
		}
	}
}

// Each calls do for 0 to n-1, with at most width under way, and returns when all have.
func Each(n, width int, do func(i int)) {
	slots := make(chan struct{}, width)
	var all sync.WaitGroup
	for i := range n {
		slots <- struct{}{}
		all.Go(func() {
			defer func() { <-slots }()
			do(i)
		})
	}
	all.Wait()
}
