package login

import (
	"bytes"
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
		record := s.cache.NewRecord(cache.Key{}, nil, time.Now())
		for i := 0; i < 2 && err == nil; i++ {
			record.Value = bytes.Clone(stored)
			decoded[i], err = s.decode(record, time.Unix(1, 0))
		}
		if err != nil || !reflect.DeepEqual(decoded[0], decoded[1]) {
			t.Errorf("got %+v (%v)", decoded, err)
		}
		if kept, _ := s.layouts.Get(record.Revision()); kept != nil && (kept.UserInfo != nil || strings.Contains(fmt.Sprint(kept.session), "secret")) {
			t.Errorf("%+v is kept unsealed", kept.session)
		}
	})
}
