package weather

import (
	"testing"

	"github.com/authzbridge/authzbridge/e2e/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }
