package interop

import (
	"bytes"
	"context"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func everything() map[protocol][]shape {
	return map[protocol][]shape{http1: allShapes(), http2: allShapes()}
}

// run returns the output of a client. It gets no environment but its own, so no proxy setting applies.
func run(ctx context.Context, req request, program string, args ...string) (stdout, stderr string, err error) {
	var out, log strings.Builder
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env = []string{"TOKEN=" + req.token, "CA_FILE=" + req.track.ca.CertFile, "NODE_EXTRA_CA_CERTS=" + req.track.ca.CertFile}
	cmd.Stdout, cmd.Stderr = &out, &log
	if req.framing() == stream {
		cmd.Stdin = bytes.NewReader(req.body())
	}
	if err = cmd.Run(); err != nil {
		err = fmt.Errorf("%w: %s", err, log.String()[max(log.Len()-180, 0):])
	}
	return strings.TrimSpace(out.String()), log.String(), err
}

// versionOf returns the first version number that a command prints.
func versionOf(t *testing.T, program string, args ...string) string {
	output, err := exec.Command(program, args...).Output()
	version := regexp.MustCompile(`\d+(\.\d+)+`).Find(output)
	if err != nil || version == nil {
		t.Fatalf("%s gave no version: %v %s", program, err, output)
	}
	return string(version)
}

// scripted is a client that one of the programs in testdata drives.
func scripted(name, version string, shapes map[protocol][]shape, program string, args ...string) client {
	return client{name: name, version: version, shapes: shapes, send: func(ctx context.Context, req request) (string, error) {
		status, _, err := run(ctx, req, program, slices.Concat(args, []string{req.method(), req.url(), string(req.framing()), req.track.bodyFile(req.shape)})...)
		return status, err
	}}
}

func curlClient(t *testing.T, name string, flags ...string) client {
	curl := pinned(t, "curl")
	return client{name: name, version: "curl " + versionOf(t, curl, "--version"), shapes: everything(), send: func(ctx context.Context, req request) (string, error) {
		status, _, err := run(ctx, req, curl, slices.Concat(
			[]string{"-q", "-sS", "-o", "/dev/null", "-w", "%{http_code}", "--cacert", req.track.ca.CertFile, "-H", "Authorization: Bearer " + req.token, req.url()},
			flags,
			map[framing][]string{buffer: {"--data-binary", "@" + req.track.bodyFile(req.shape)}, stream: {"-X", "POST", "-T", "-"}}[req.framing()],
		)...)
		return status, err
	}}
}

func wgetClient(t *testing.T) client {
	wget := pinned(t, "wget")
	shapes := map[protocol][]shape{http1: {get, post, upload}}
	return client{name: "wget", version: "wget " + versionOf(t, wget, "--version"), shapes: shapes, send: func(ctx context.Context, req request) (string, error) {
		args := []string{"--no-config", "--no-hsts", "-nv", "-S", "-O", "/dev/null", "--ca-certificate", req.track.ca.CertFile, "--header", "Authorization: Bearer " + req.token, req.url()}
		if req.framing() == buffer {
			args = append(args, "--post-file", req.track.bodyFile(req.shape))
		}
		_, log, err := run(ctx, req, wget, args...)
		var last string
		for _, m := range regexp.MustCompile(`HTTP/1.1 (\d+)`).FindAllStringSubmatch(log, -1) {
			last = m[1]
		}
		return last, err
	}}
}

func pythonClients(t *testing.T) []client {
	python := pinned(t, "python")
	version := func(library string) string {
		return library + " " + versionOf(t, python, "-c", "import "+library+" as m; print(m.__version__)")
	}
	const script = "testdata/python_client.py"
	httpx := version("httpx")
	return []client{
		scripted("Python requests", version("requests"), map[protocol][]shape{http1: allShapes()}, python, script, "requests"),
		scripted("Python httpx", httpx, everything(), python, script, "httpx"),
		scripted("Python httpx, `follow_redirects`", httpx, everything(), python, script, "httpx-follow"),
	}
}

func nodeClient(t *testing.T) client {
	node := pinned(t, "node")
	return scripted("Node fetch", "Node "+versionOf(t, node, "--version"), everything(), node, "testdata/node_client.mjs")
}

func javaClients(t *testing.T) []client {
	java, classes := pinned(t, "java"), t.TempDir()
	if output, err := exec.Command(pinned(t, "javac"), "-d", classes, "testdata/JavaClient.java").CombinedOutput(); err != nil {
		t.Fatalf("javac: %v\n%s", err, output)
	}
	version := "Java " + versionOf(t, java, "--version")
	following := func(name, policy string) client {
		return scripted(name, version, everything(), java, "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-cp", classes, "JavaClient", policy)
	}
	return []client{following("Java HttpClient", "NEVER"), following("Java HttpClient, `Redirect.NORMAL`", "NORMAL")}
}
