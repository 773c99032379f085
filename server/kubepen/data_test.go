//go:build unix

package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"go.etcd.io/bbolt"
	"k8s.io/client-go/rest"
)

const (
	configMaps = "/api/v1/namespaces/default/configmaps"
	fromFile   = "{apiVersion: v1, kind: ConfigMap, metadata: {name: given}, data: {colour: red}}"
)

func startCluster(t *testing.T, args ...string) (*exec.Cmd, *rest.Config) {
	t.Helper()
	process, line := startAPI(t, 2, args...)
	return process, readKubeconfig(t, strings.TrimPrefix(line, "export KUBECONFIG="))
}

// send wants a request to succeed, and returns the answer.
func send(t *testing.T, config *rest.Config, method, path, body string) string {
	t.Helper()
	answer, err := trySend(config, method, path, body)
	if err != nil {
		t.Fatal(err)
	}
	return answer
}

func trySend(config *rest.Config, method, path, body string) (string, error) {
	client, err := rest.HTTPClientFor(config)
	if err != nil {
		return "", err
	}
	request, err := http.NewRequest(method, config.Host+path, strings.NewReader(body))
	if err != nil {
		return "", err
	}
	request.Header.Set("Content-Type", "application/yaml")
	response, err := client.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if response.StatusCode >= http.StatusMultipleChoices {
		err = fmt.Errorf("%s %s: %s: %s", method, path, response.Status, answer)
	}
	return string(answer), err
}

func wantRefusal(t *testing.T, process *exec.Cmd, text string) {
	t.Helper()
	if output, err := process.CombinedOutput(); err == nil || !strings.Contains(string(output), text) {
		t.Errorf("%q: want a failure with %q, got %v: %s", process.Args[1:], text, err, output)
	}
}

func TestDataKeepsEveryAnsweredWriteThroughAKill(t *testing.T) {
	folder := filepath.Join(t.TempDir(), "new folder")
	process, config := startCluster(t, "--data", folder, "--controllers", "none")
	wantRefusal(t, commandProcess(t, "api", "--data", folder, "--", "true"), "is in use by another process")
	answered := 0
	for ; ; answered++ {
		if answered == 20 {
			go func() { _ = process.Process.Kill() }() // It lands in the middle of a later write.
		}
		if _, err := trySend(config, http.MethodPost, configMaps, fmt.Sprintf("metadata: {name: c%d}", answered)); err != nil {
			break
		}
	}
	if stopAPI(t, process, syscall.Signal(0)); answered < 20 {
		t.Fatalf("only %d writes were answered", answered)
	}
	_, config = startCluster(t, "--data", folder)
	list := send(t, config, http.MethodGet, configMaps, "")
	for i := range answered {
		if !strings.Contains(list, fmt.Sprintf(`"name":"c%d"`, i)) {
			t.Errorf("c%d is lost", i)
		}
	}
	wantAnswer(t, config, "/_kubepen/controllers", http.StatusOK, "none")
}

// writeData writes a data folder as docs/formats.md describes it, and returns its file.
func writeData(t *testing.T, records map[string][]byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "kubepen.db")
	db, err := bbolt.Open(path, 0o600, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	if err := db.Update(func(tx *bbolt.Tx) error {
		bucket, err := tx.CreateBucket([]byte("records"))
		for key, value := range records {
			if err == nil {
				err = bucket.Put([]byte(key), value)
			}
		}
		return err
	}); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestDataOpensItsFormatAndLeavesAllElseAlone(t *testing.T) {
	var records map[string][]byte
	if sample, err := os.ReadFile("../../core/testdata/journal-v1.json"); err != nil || json.Unmarshal(sample, &records) != nil {
		t.Fatal("the journal's sample cannot be read")
	}
	_, config := startCluster(t, "--data", filepath.Dir(writeData(t, records)))
	wantAnswer(t, config, "/apis/example.com/v1/namespaces/shop/widgets/gear", http.StatusOK, `"kind":"Widget"`)

	cut, text := writeData(t, records), filepath.Join(t.TempDir(), "kubepen.db")
	if os.Truncate(cut, 20<<10) != nil || os.WriteFile(text, []byte("notes"), 0o600) != nil {
		t.Fatal("the bad files cannot be made")
	}
	for path, want := range map[string]string{
		cut: "is left as it is", text: "is left as it is",
		writeData(t, map[string][]byte{"cluster": []byte(`{"version":99,"revision":1}`)}): "version 99",
	} {
		before, _ := os.ReadFile(path)
		wantRefusal(t, commandProcess(t, "api", "--data", filepath.Dir(path), "--", "true"), want)
		if after, _ := os.ReadFile(path); !bytes.Equal(before, after) {
			t.Errorf("the file that gave %q has changed", want)
		}
	}
}

func TestResetReturnsToTheSnapshotAndTheManifests(t *testing.T) {
	_, source := startCluster(t)
	send(t, source, http.MethodPost, configMaps, "metadata: {name: saved}")
	folder := t.TempDir()
	wantRefusal(t, commandProcess(t, "api", "--data", folder, "--snapshot", tempFile(t, "{}")), "file.yaml: ")
	args := []string{"--data", folder, "--snapshot", tempFile(t, send(t, source, http.MethodGet, "/_kubepen/snapshot", "")), "-f", tempFile(t, fromFile)}
	// The second start finds a stored cluster.
	for range 2 {
		process, config := startCluster(t, args...)
		send(t, config, http.MethodDelete, configMaps+"/saved", "")
		send(t, config, http.MethodPut, configMaps+"/given", "{metadata: {name: given}, data: {colour: blue}}")
		send(t, config, http.MethodPost, configMaps, "metadata: {name: added}")
		if _, err := trySend(rest.AnonymousClientConfig(config), http.MethodPost, "/_kubepen/reset", ""); !strings.Contains(fmt.Sprint(err), "401") {
			t.Errorf("a reset with no token: %v", err)
		}
		send(t, config, http.MethodPost, "/_kubepen/reset", "")
		wantAnswer(t, config, configMaps+"/saved", http.StatusOK, "saved")
		wantAnswer(t, config, configMaps+"/given", http.StatusOK, `"colour":"red"`)
		wantAnswer(t, config, configMaps+"/added", http.StatusNotFound, "NotFound")
		stopAPI(t, process, syscall.SIGTERM)
	}
}

func TestSeedRepeatsNamesAndUIDs(t *testing.T) {
	drawn := func(seed string) string {
		_, config := startCluster(t, "--seed", seed, "--controllers", "none")
		var created struct{ Metadata struct{ Name, UID string } }
		if err := json.Unmarshal([]byte(send(t, config, http.MethodPost, configMaps, "metadata: {generateName: a-}")), &created); err != nil {
			t.Fatal(err)
		}
		return fmt.Sprint(created)
	}
	if first, again, other := drawn("0"), drawn("0"), drawn("1"); first != again || first == other {
		t.Errorf("the seeds 0, 0 and 1 gave %s, %s and %s", first, again, other)
	}
}

func TestDataKeepsTheHistoryAndNoDeletedSecret(t *testing.T) {
	const secrets = "/api/v1/namespaces/default/secrets"
	folder := t.TempDir()
	process, config := startCluster(t, "--data", folder, "--controllers", "none")
	// A large value takes pages of its own in the file.
	values := []string{"first-value", strings.Repeat("second-value", 2000), "third-value"}
	for _, value := range values {
		send(t, config, http.MethodPost, "/_kubepen/manifests", "{apiVersion: v1, kind: Secret, metadata: {name: a}, stringData: {key: "+value+"}}")
	}
	var created struct {
		Metadata struct{ ResourceVersion string }
	}
	if err := json.Unmarshal([]byte(send(t, config, http.MethodPost, configMaps, fromFile)), &created); err != nil {
		t.Fatal(err)
	}
	send(t, config, http.MethodDelete, configMaps+"/given", "")
	send(t, config, http.MethodDelete, secrets+"/a", "")
	stopAPI(t, process, syscall.SIGKILL)
	file, err := os.ReadFile(filepath.Join(folder, "kubepen.db"))
	if err != nil {
		t.Fatal(err)
	}
	for _, value := range values {
		if bytes.Contains(file, []byte(value[:11])) {
			t.Errorf("the file holds %.11s", value)
		}
	}
	_, config = startCluster(t, "--data", folder)
	send(t, config, http.MethodPost, "/_kubepen/rewind", "revision: "+created.Metadata.ResourceVersion)
	send(t, config, http.MethodGet, configMaps+"/given", "")
}
