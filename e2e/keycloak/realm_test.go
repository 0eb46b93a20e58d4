package keycloak_test

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/authzbridge/authzbridge/e2e/harness"
)

// The one person in each realm.
const username, password, email = "tester", "s3cret-of-the-tester", "tester@example.com"

// realm is a copy of deploy/keycloak/realm.json, with a person added.
type realm struct {
	*keycloak
	name, issuer string
}

// newRealm takes the origin at which browsers reach the wiki.
func (k *keycloak) newRealm(t *testing.T, wiki string) *realm {
	t.Helper()
	r := &realm{keycloak: k, name: strings.ToLower(rand.Text()[:10])}
	r.issuer = k.origin + "/realms/" + r.name
	document := strings.NewReplacer(`"corp"`, `"`+r.name+`"`,
		// Keycloak calls this itself, and cannot resolve the wiki's name.
		"https://wiki.example.com/_bridge/backchannel-logout", backchannelOf(wiki), "https://wiki.example.com", wiki,
	).Replace(read(t, "../../deploy/keycloak/realm.json"))
	k.call(t, http.MethodPost, "", document)
	r.admin(t, http.MethodPost, "/partialImport", fmt.Sprintf(`{"users": [{
		"username": %q, "email": %q, "firstName": "Test", "lastName": "User", "enabled": true, "realmRoles": ["staff"],
		"credentials": [{"type": "password", "value": %q}]}]}`, username, email, password))
	return r
}

// backchannelOf is empty for a realm whose wiki is not one of the test's own.
func backchannelOf(wiki string) string {
	if port, isLocal := strings.CutPrefix(wiki, "http://wiki.corp.test"); isLocal {
		return "http://127.0.0.1" + port + "/_bridge/backchannel-logout"
	}
	return ""
}

// call makes a request of the admin API, under /admin/realms.
func (k *keycloak) call(t *testing.T, method, path, body string) []byte {
	t.Helper()
	token, err := k.adminToken()
	harness.Must(t, err)
	req, err := http.NewRequestWithContext(t.Context(), method, k.origin+"/admin/realms"+path, strings.NewReader(body))
	harness.Must(t, err)
	req.Header = http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}}
	resp, err := k.client.Do(req)
	harness.Must(t, err)
	defer resp.Body.Close()
	reply, err := io.ReadAll(resp.Body)
	if err != nil || resp.StatusCode >= http.StatusMultipleChoices {
		t.Fatalf("%s %s: %d %s (%v)", method, path, resp.StatusCode, reply, err)
	}
	return reply
}

func (r *realm) admin(t *testing.T, method, path, body string) []byte {
	t.Helper()
	return r.call(t, method, "/"+r.name+path, body)
}

// object is what the tests read of a client, a user, a key, a mapper or a session.
type object struct{ ID, Secret string }

func (r *realm) list(t *testing.T, path string) (objects []object) {
	t.Helper()
	harness.Must(t, json.Unmarshal(r.admin(t, http.MethodGet, path, ""), &objects))
	return objects
}

func (r *realm) clientNamed(t *testing.T, clientID string) object {
	t.Helper()
	return r.list(t, "/clients?clientId="+clientID)[0]
}

func (r *realm) personID(t *testing.T) string {
	t.Helper()
	return r.list(t, "/users?username="+username)[0].ID
}

// editBridge replaces the settings of the client "bridge" that change names, and keeps the rest.
func (r *realm) editBridge(t *testing.T, change string) {
	t.Helper()
	r.admin(t, http.MethodPut, "/clients/"+r.clientNamed(t, "bridge").ID, change)
}

func (r *realm) removeMappers(t *testing.T, clientID string) {
	t.Helper()
	path := "/clients/" + r.clientNamed(t, clientID).ID + "/protocol-mappers/models"
	for _, mapper := range r.list(t, path) {
		r.admin(t, http.MethodDelete, path+"/"+mapper.ID, "")
	}
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	harness.Must(t, err)
	return string(text)
}
