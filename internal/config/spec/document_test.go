package spec

import (
	"testing"
	"time"
)

func mustDecode(t *testing.T, text string) *File {
	t.Helper()
	file, doc, err := Decode("file", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	if err := doc.Err(); err != nil {
		t.Fatal(err)
	}
	return file
}

func TestDecodingLooksForNoFileAndNoVariable(t *testing.T) {
	keys := mustDecode(t, "keys: [{env: ABSENT}, {file: absent}]").Keys
	if *keys[0].Env != "ABSENT" || keys[1].File != (Path{Key: "keys[1].file", Name: "absent"}) {
		t.Errorf("got %+v", keys)
	}
}

func TestABlankKeyIsAbsentUnlessItTurnsSomethingOn(t *testing.T) {
	f := mustDecode(t, "redis:\ncheck: {wait: }\nroutes: {exchange: }")
	if f.Redis != nil || f.Check.Wait != nil || f.Routes[0].Exchange == nil || f.Routes[0].Login != nil {
		t.Errorf("got %+v", f)
	}
}

func TestADefaultFillsAnAbsentOrBlankKeyButNotAZero(t *testing.T) {
	f := mustDecode(t, "listen: {grpc: {tls: }}\nshutdown: {delay: 0s, timeout: }\nroutes: {validate: }")
	if f.Listen.GRPC.Address != ":9001" || f.Listen.HTTP.Address != "" || f.Log.Level != "info" ||
		f.Shutdown != (Shutdown{Timeout: PositiveDuration(20 * time.Second)}) || f.Routes[0].Validate.Leeway != Duration(30*time.Second) {
		t.Errorf("got %+v", f)
	}
}
