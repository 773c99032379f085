package trim

import "slices"

// Terminal is all the changes for the terminal's program.
var Terminal = slices.Concat(systemCuts, terminalSizeCuts)

const (
	kubectl  = "k8s.io/kubectl/pkg/"
	helm     = "helm.sh/helm/v4/"
	clientGo = "k8s.io/client-go/"

	// Go's own signal.Notify would keep WASI's one thread busy for ever.
	notify        = "var Notify func(chan<- os.Signal, ...os.Signal)"
	ownTransport  = "http.DefaultTransport.(*http.Transport)"
	ownConnection = "Proxy: " + ownTransport + ".Proxy, DialContext: " + ownTransport + ".DialContext, DialTLSContext: " + ownTransport + ".DialTLSContext,"
)

// systemCuts join kubectl and Helm to what stands for an operating system. wasm/terminal/internal/programs sets the
// variables that they add, and http.DefaultTransport.
var systemCuts = Cuts{
	// Connections. There is no TLS inside a tab, and so no way to present a certificate.
	{files: clientGo + "transport/transport.go", imports: []string{"errors"},
		swap: map[string]string{`tlsCache\.get\(config\)`: "inTerminal(config)"},
		add: `func inTerminal(config *Config) (http.RoundTripper, error) {
			if config.HasCertAuth() {
				return nil, errors.New("Kubepen's terminal cannot present a client certificate: use a token, or --as")
			}
			return http.DefaultTransport, nil
		}`},
	{files: clientGo + "transport/websocket/roundtripper.go", swap: map[string]string{
		`Proxy: +rt\.Proxier,`: "NetDialContext: " + ownTransport + ".DialContext, NetDialTLSContext: " + ownTransport + ".DialTLSContext,"}},
	{files: "k8s.io/streaming/pkg/httpstream/spdy/roundtripper.go", swap: map[string]string{
		`= s\.dial\(req\)`: "= " + ownTransport + `.DialTLSContext(req.Context(), "tcp", req.URL.Host)`}},
	{files: helm + "pkg/getter/httpgetter.go", swap: map[string]string{`Proxy: +http\.ProxyFromEnvironment,`: ownConnection}},
	{files: helm + "pkg/chart/common/util/jsonschema.go", swap: map[string]string{`Proxy: +http\.ProxyFromEnvironment,`: ownConnection}},
	{files: helm + "pkg/*/oci*er.go", swap: map[string]string{`http\.ProxyFromEnvironment`: ownTransport + ".Proxy"}},
	{files: helm + "pkg/cmd/root.go", swap: map[string]string{`http\.ProxyFromEnvironment`: ownTransport + ".Proxy"},
		// Helm reads its variables as it is initialised, which here is once for all commands.
		add: "func ReadEnvironment() { settings = cli.New() }"},
	{files: kubectl + "proxy/proxy_server.go", add: "var Listen func(port int) (net.Listener, error)",
		swap: map[string]string{`net\.Listen\("tcp".*`: "Listen(port)"}},
	{files: kubectl + "cmd/portforward/portforward.go", add: "var Refusal func() error", swap: map[string]string{
		`(?m)^\t(defer )?signal\..*`: "", `o\.PortForwarder\.ForwardPorts\("POST".*`: "func(any) error { return Refusal() }(req)"}},
	{files: "sigs.k8s.io/kustomize/api/internal/git/cloner.go", imports: []string{"cmp", "errors", "net/http"},
		swap: map[string]string{`newCmdRunner\(repoSpec\.Timeout\)`: "noGit(repoSpec.CloneSpec())"},
		add: `func noGit(address string) (*gitRunner, error) {
			var refusal error
			if request, err := http.NewRequest("GET", address, nil); err == nil {
				_, refusal = ` + ownTransport + `.Proxy(request)
			}
			return nil, cmp.Or(refusal, errors.New("Kubepen's terminal has no git: add the folder to its files, and give its path"))
		}`},
	// There is no lock on a file.
	{files: helm + "pkg/cmd/repo_add.go", swap: map[string]string{`fileLock\.TryLockContext\(lockCtx.*`: "false, lockCtx.Err()"}},

	// Signals.
	{files: kubectl + "util/interrupt/interrupt.go", add: notify + "\nvar Stop func(chan<- os.Signal)",
		swap: map[string]string{`signal\.(Notify|Stop)\(`: "$1(", `syscall\.SIGHUP, `: ""}},
	{files: kubectl + "cmd/profiling.go", swap: map[string]string{`signal\.Notify\(.*`: ""}},
	{files: helm + "pkg/cmd/install.go", swap: map[string]string{`signal\.Notify\(`: "Notify("}, add: notify},
	{files: helm + "pkg/cmd/upgrade.go", swap: map[string]string{`signal\.Notify\(`: "Notify("}},

	// Other programs: an editor, diff, and plugins, for which the terminal gives a handler of its own.
	{files: kubectl + "cmd/plugin.go", hollow: "DefaultPluginHandler.Execute",
		swap: map[string]string{`os\.Executable\(\)`: `"/usr/bin/kubectl", error(nil)`}},
	{files: kubectl + "cmd/util/editor/launcher_others.go", add: "var Start func(args []string) error",
		swap: map[string]string{`Safe\(cmd\.Run\)`: "Safe(func() error { return Start(args) })"}},
	{files: kubectl + "cmd/diff/diff.go", swap: map[string]string{`exec\.New\(\)`: "Programs"}, add: "var Programs exec.Interface"},

	// The terminal's size and mode.
	{files: "github.com/moby/term/termios_*.go", drop: everything},
	{files: "github.com/moby/term/term_unix.go", drop: everything, keep: "stdStreams|getFdInfo|setRawTerminal(Output)?", add: `
		var (
			Size   func(fd uintptr) (*Winsize, error)
			SetRaw func(bool)
		)
		type terminalState struct{}
		func getWinsize(fd uintptr) (*Winsize, error) { return Size(fd) }
		func setWinsize(uintptr, *Winsize) error      { return errors.ErrUnsupported }
		func disableEcho(uintptr, *State) error       { return errors.ErrUnsupported }
		func isTerminal(fd uintptr) bool              { _, err := Size(fd); return err == nil }
		func saveState(uintptr) (*State, error)       { return &State{}, nil }
		func makeRaw(uintptr) (*State, error)         { SetRaw(true); return &State{}, nil }
		func restoreTerminal(uintptr, *State) error   { SetRaw(false); return nil }`},
	{files: kubectl + "util/term/resizeevents.go", add: "var Resized func(chan<- os.Signal)",
		swap: map[string]string{`signal\.Notify\(winch.*`: "Resized(winch)", `defer signal\.Stop\(winch\)`: ""}},
	{files: kubectl + "util/umask.go", swap: map[string]string{`unix\.Umask\(mask\)`: "0"}},
}

// terminalSizeCuts is what the terminal does without, to be smaller and to compile sooner.
var terminalSizeCuts = Cuts{
	// The typed clients speak JSON, as the rest of kubectl does, so that a reader can read each request. With that the
	// API types need no protobuf. describe and auth reconcile print some of them with String.
	{files: clientGo + "rest/request.go", swap: map[string]string{`(UseProtobufAsDefault\(\) \*Request \{\s+if )`: "${1}false && "}},
	{files: kubectl + "cmd/top/top_*.go", swap: map[string]string{`application/vnd\.kubernetes\.protobuf`: "application/json"}},
	{files: "k8s.io/api/*/*/types_swagger_doc_generated.go", drop: everything},
	{files: "k8s.io/api/*/*/generated.pb.go", drop: everything, keep: `\w+\.String|valueToStringGenerated`},
	{files: "k8s.io/api/*/v*[ah]?/generated.pb.go", drop: everything},
	{files: "k8s.io/api/[^cr]*/*/generated.pb.go", drop: everything},
	{files: "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/*/generated.pb.go", drop: everything},
	{files: "k8s.io/metrics/pkg/apis/metrics/*/generated.pb.go", drop: everything},

	// Apply with a typed configuration, which neither program calls, and which is half of client-go.
	{files: clientGo + "kubernetes/typed/*/*/*.go", drop: `\w+\.Apply\w*`, swap: map[string]string{
		`(?m)^\tApply\w*\(ctx .*$`:                         "",
		`ClientWithListAndApply\[([^,]+, [^,]+), [^\]]+\]`: "ClientWithList[$1]",
	}},
	{files: helm + "pkg/action/lazyclient.go", drop: `\w+\.Apply`},

	// Of controller-runtime's client, Helm's waiting needs one interface.
	{files: "sigs.k8s.io/controller-runtime/pkg/client/[^io]*.go", drop: everything},
	{files: "sigs.k8s.io/controller-runtime/pkg/client/interfaces.go", drop: everything, keep: "ObjectKey|Reader"},
	{files: "sigs.k8s.io/controller-runtime/pkg/client/options.go", drop: everything,
		keep: `(Get|List)Options?(\..*)?|(InNamespace|MatchingLabelsSelector)(\.ApplyToList)?`},
	{files: "sigs.k8s.io/controller-runtime/pkg/client/object.go", swap: map[string]string{`= cacheapi\.Object`: "interface { metav1.Object; runtime.Object }"}},

	// Helm's storage in SQL, and its plugins in WebAssembly.
	{files: helm + "pkg/storage/driver/sql.go", drop: everything, imports: []string{"errors"}, swap: map[string]string{`_ "github.com/lib/pq"`: ""}, add: `
		func NewSQL(_, _ string) (*Memory, error) { return nil, errors.New("Kubepen's terminal reaches no database") }`},
	{files: helm + "internal/plugin/runtime_extismv1.go", drop: everything, keep: `RuntimeConfigExtismV1.*`},
	{files: helm + "internal/plugin/loader.go", swap: map[string]string{
		`(?s)cc, err := wazero.*?\n\t}\n`: "", `(?s)"extism/v1": &RuntimeExtismV1.*?\n\t\t\t},`: ""}},

	// Metrics of feature gates, which nobody can scrape.
	{files: "k8s.io/component-base/featuregate/feature_gate.go", swap: map[string]string{
		`featuremetrics\.RecordFeatureInfo\(`: "func(...any) {}("}},

	// kubectl chooses its language as it is initialised.
	{files: kubectl + "util/i18n/i18n.go", swap: map[string]string{`go:embed translations`: "go:embed translations/kubectl/default"}},
}
