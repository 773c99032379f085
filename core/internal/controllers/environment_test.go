package controllers_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"golang.org/x/net/websocket"
)

// connect opens an exec, whose messages each start with the number of their stream.
func (c cluster) connect(pod, query string) *websocket.Conn {
	c.Helper()
	server := httptest.NewServer(c.api)
	c.Cleanup(server.Close)
	conn, err := websocket.Dial("ws"+strings.TrimPrefix(server.URL, "http")+v1+"pods/"+pod+"/exec?"+query, "channel.k8s.io", server.URL)
	if err != nil {
		c.Fatal(err)
	}
	c.Cleanup(func() { conn.Close() })
	return conn
}

// readUpTo returns the output until it has this ending, or all of it.
func readUpTo(conn *websocket.Conn, ending string) string {
	var output, message []byte
	for !strings.HasSuffix(string(output), ending) && websocket.Message.Receive(conn, &message) == nil {
		output = append(output, message[1:]...)
	}
	return string(output)
}

// exec returns a command's output on both streams, followed by its failure if it fails.
func (c cluster) exec(pod string, argv ...string) string {
	c.Helper()
	defer c.settle()
	return readUpTo(c.connect(pod, url.Values{"command": argv, "stdout": {"true"}, "stderr": {"true"}}.Encode()), "\x00")
}

func (c cluster) expectExec(pod, script, want string) {
	c.Helper()
	if got := c.exec(pod, "sh", "-c", script); got != want {
		c.Errorf("%s\n got: %q\nwant: %q", script, got, want)
	}
}

func TestVariablesComeFromTheSpecAndStay(t *testing.T) {
	c := startAll(t)
	c.create(v1+"configmaps", "{metadata: {name: settings}, data: {COLOR: blue, SIZE: large}}")
	c.create(v1+"secrets", "{metadata: {name: login}, stringData: {password: hush}}")
	c.create(v1+"services", "{metadata: {name: my-db}, spec: {clusterIP: 10.96.0.77, ports: [{port: 5432}]}}")
	c.pod("p", "labels: {tier: back}", `containers: [{name: c, image: i, resources: {limits: {memory: 64Mi}}, envFrom: [{prefix: X_, configMapRef: {name: settings}}], env: [
		{name: X_SIZE, value: small}, {name: EARLY, value: "$(PASSWORD)"},
		{name: PASSWORD, valueFrom: {secretKeyRef: {name: login, key: password}}},
		{name: ABSENT, valueFrom: {secretKeyRef: {name: none, key: k, optional: true}}},
		{name: URL, value: "$(PASSWORD)@$(MY_DB_SERVICE_HOST) $$(PASSWORD)"},
		{name: TIER, valueFrom: {fieldRef: {fieldPath: "metadata.labels['tier']"}}}, {name: IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}},
		{name: MEMORY, valueFrom: {resourceFieldRef: {resource: limits.memory, divisor: 1Mi}}}]}]`)
	c.patch(v1+"configmaps/settings", `{"data":{"COLOR":"red"}}`)
	c.expectExec("p", "echo $X_COLOR $X_SIZE $EARLY ${ABSENT-unset} $URL $TIER $IP $MEMORY $MY_DB_PORT $KUBERNETES_SERVICE_PORT $HOSTNAME $(hostname -i)",
		"blue small $(PASSWORD) unset hush@10.96.0.77 $(PASSWORD) back 10.244.0.2 64 tcp://10.96.0.77:5432 443 p 10.244.0.2\n")

	c.pod("arguments", "", `restartPolicy: Never, containers: [{name: c, image: busybox, env: [{name: A, value: b}], args: [echo, "$(A)", "$(NONE)"]}]`)
	c.expectLog("arguments", "b $(NONE)\n")
}

func TestFilesComeFromTheSpecAndFollowIt(t *testing.T) {
	c := startAll(t)
	c.create(v1+"configmaps", "{metadata: {name: settings}, data: {a: one, b: two}}")
	c.create(v1+"secrets", "{metadata: {name: login}, stringData: {password: hush}}")
	c.pod("p", "labels: {tier: back}", `securityContext: {runAsUser: 1000}, volumes: [
		{name: whole, configMap: {name: settings}}, {name: locked, secret: {secretName: login, defaultMode: 0400}}, {name: scratch, emptyDir: {}},
		{name: mixed, projected: {sources: [{configMap: {name: settings, items: [{key: b, path: deep/b, mode: 0755}]}},
			{downwardAPI: {items: [{path: labels, fieldRef: {fieldPath: metadata.labels}}]}}]}}],
		containers: [{name: c, image: busybox, securityContext: {readOnlyRootFilesystem: true}, volumeMounts: [{name: whole, mountPath: /etc/whole},
			{name: whole, mountPath: /etc/a.txt, subPath: a}, {name: locked, mountPath: /locked}, {name: mixed, mountPath: /mixed}, {name: scratch, mountPath: /scratch}]}]`)
	c.expectExec("p", "ls /etc/whole; cat /etc/whole/a /etc/a.txt /mixed/labels; ls -l /mixed/deep/b | cut -c1-10", "a\nb\noneonetier=\"back\"-rwxr-xr-x\n")
	c.expectExec("p", "cat /locked/password; touch /etc/whole/x /tmp/x /scratch/x; ls /scratch",
		"cat: can't open '/locked/password': Permission denied\ntouch: /etc/whole/x: Read-only file system\ntouch: /tmp/x: Read-only file system\nx\n")

	c.patch(v1+"configmaps/settings", `{"data":{"a":"ONE","b":"TWO"}}`)
	c.patch(v1+"pods/p", `{"metadata":{"labels":{"tier":"front"}}}`)
	c.expectExec("p", "cat /etc/whole/a /etc/a.txt /mixed/deep/b /mixed/labels", `ONEoneTWOtier="front"`)

	review := c.must(http.MethodPost, "/apis/authentication.k8s.io/v1/tokenreviews", fmt.Sprintf("{spec: {token: %s}}", c.exec("p", "cat", "/var/run/secrets/kubernetes.io/serviceaccount/token")))
	if !strings.Contains(review, `"username":"system:serviceaccount:default:default"`) {
		t.Errorf("the mounted token is not the account's: %s", review)
	}
}

func TestAClaimKeepsItsFilesForTheNextPod(t *testing.T) {
	c := startAll(t)
	c.class("fast", "example.com/disk", "")
	c.claim("data", "fast", "ReadWriteOnce")
	for range 2 {
		c.delete(v1 + "pods")
		c.pod("p", "", fmt.Sprintf("volumes: [{name: v, persistentVolumeClaim: {claimName: data}}], containers: [{name: c, volumeMounts: [{name: v, mountPath: /data}], %s}]",
			sh("echo visit >> /data/f; cat /data/f; sleep 1d")))
	}
	c.expectLog("p", "visit\nvisit\n")
}

func TestWhatIsMissingHoldsAPodBackUntilItAppears(t *testing.T) {
	const mount = "volumeMounts: [{name: v, mountPath: /v}]"
	for name, test := range map[string]struct{ container, volume, reason, event string }{
		"envFrom":  {"envFrom: [{secretRef: {name: s}}]", "emptyDir: {}", "CreateContainerConfigError", `Error: secret "s" not found`},
		"env":      {"env: [{name: A, valueFrom: {configMapKeyRef: {name: m, key: k}}}]", "emptyDir: {}", "CreateContainerConfigError", "Error: couldn't find key k in ConfigMap default/m"},
		"volume":   {mount, "secret: {secretName: s}", "ContainerCreating", `MountVolume.SetUp failed for volume "v" : secret "s" not found`},
		"its item": {mount, "configMap: {name: m, items: [{key: k, path: k}]}", "ContainerCreating", `MountVolume.SetUp failed for volume "v" : configmap references non-existent config key: k`},
	} {
		t.Run(name, func(t *testing.T) {
			c := startAll(t)
			c.create(v1+"configmaps", "{metadata: {name: m}}")
			c.pod("p", "", fmt.Sprintf("volumes: [{name: v, %s}], containers: [{name: c, image: i, %s}]", test.volume, test.container))
			c.expect(v1+"pods/p", "{.status.phase} "+waiting, "Pending "+test.reason)
			c.expectEventsOf("p", "type=Warning", "message", test.event)
			c.create(v1+"secrets", "{metadata: {name: s}}")
			c.patch(v1+"configmaps/m", `{"data":{"k":"v"}}`)
			c.expect(v1+"pods/p", isReady, "true")
		})
	}
}

func TestExecSaysWhatASimulatedContainerLacks(t *testing.T) {
	c := startAll(t)
	c.pod("p", "", oneContainer)
	for _, test := range [][]string{
		{`lack the program "curl"`, "curl", "localhost"},
		{"exit code 127", "sh", "-c", "ps"},
		{"have none of their image's files", "cat", "/etc/passwd"},
		{"/etc lacks the files of the image", "ls", "/etc"},
		{"so it is killed", "sh", "-c", "while :; do :; done"},
	} {
		if got := c.exec("p", test[1:]...); !strings.Contains(got, test[0]) {
			t.Errorf("%v gives %q", test[1:], got)
		}
	}
}

func TestAShellOnATerminalPromptsAndTakesCtrlC(t *testing.T) {
	c := startAll(t)
	c.pod("p", "", oneContainer)
	conn := c.connect("p", "command=sh&stdin=true&stdout=true&tty=true")
	if err := conn.SetDeadline(time.Now().Add(time.Minute)); err != nil {
		t.Fatal(err)
	}
	for _, turn := range [][2]string{
		{"", "/ # "},
		{"cd /tmx\x7fp\r", "cd /tmx\b \bp\r\n/tmp # "},
		{"if true\r", "if true\r\n> "},
		{"then echo $((6 * 7)); sleep 1d; fi\r", "then echo $((6 * 7)); sleep 1d; fi\r\n42\r\n"},
		{"\x03", "^C\r\n/tmp # "},
		{"exit 3\r", "exit 3\r\ncommand terminated with non-zero exit code: command terminated with exit code 3"},
	} {
		if err := websocket.Message.Send(conn, []byte("\x00"+turn[0])); err != nil {
			t.Fatal(err)
		}
		if got := readUpTo(conn, turn[1]); got != turn[1] {
			t.Fatalf("%q is answered with %q", turn[0], got)
		}
	}
}
