package login

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/authzbridge/authzbridge/cache"
)

func FuzzASessionDecodesAlikeTheSecondTime(f *testing.F) {
	f.Add("secret-access", "secret-refresh", "secret-id")
	f.Add("secret-<escaped>", "", "v")
	s := newService(f)
	f.Fuzz(func(t *testing.T, access, refresh, id string) {
		var err error
		stored, _ := json.Marshal(session{Version: sessionVersion, AccessToken: access, RefreshToken: refresh, IDToken: id, UserInfo: []byte(`{"a":"secret-info"}`)})
		var decoded [2]session
		for i := 0; i < 2 && err == nil; i++ {
			decoded[i], err = s.decode(cache.Record{Value: []byte(string(stored))}, time.Unix(1, 0))
		}
		if err != nil || !reflect.DeepEqual(decoded[0], decoded[1]) {
			t.Errorf("got %+v (%v)", decoded, err)
		}
		if kept, _ := s.layouts.Get(sha256.Sum256(stored)); kept != nil && (kept.UserInfo != nil || strings.Contains(fmt.Sprint(kept.session), "secret")) {
			t.Errorf("%+v is kept unsealed", kept.session)
		}
	})
}
