package weather

import (
	"flag"
	"testing"

	"github.com/authzbridge/authzbridge/e2e/harness"
)

var realTimeouts = flag.Bool("real-timeouts", false, "give a burst of large tokens, and a paused bridge, only Envoy's 200 ms")

func TestMain(m *testing.M) { harness.Main(m) }
