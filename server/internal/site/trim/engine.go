package trim

const (
	everything = ".*"
	plugins    = "k8s.io/apiserver/pkg/admission/plugin/"
	// registration keeps every type of an API version in the program, whether or not the version is registered.
	registration = "addKnownTypes|RegisterConversions|RegisterDefaults|RegisterValidations"
)

// Engine is what the engine does without. Most of it is kept alive only by a package's initialisation, so the
// linker cannot tell that it is unused. None of it has a part in any answer.
var Engine = Cuts{
	// Prose and debugging text of the API types. RBAC's messages print its types, so those keep String.
	{files: "k8s.io/api/*/*/types_swagger_doc_generated.go", drop: everything},
	{files: "k8s.io/api/[^r]*/*/generated.pb.go", drop: `\w+\.String|valueToStringGenerated`},
	{files: "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/*/generated.pb.go", drop: `\w+\.String|valueToStringGenerated`},

	// Versions that are not served, and are imported for a constant or a field's type.
	{files: "k8s.io/api/*/v1alpha*/*.go", hollow: registration},
	{files: "k8s.io/api/[^pf]*/v*beta1/*.go", hollow: registration},
	{files: "k8s.io/kubernetes/pkg/apis/admissionregistration/v1beta1/*.go", hollow: registration},
	{files: "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1beta1/*.go", hollow: registration},
	{files: "k8s.io/component-helpers/scheduling/schedulingv1/workloadbuilder/*.go", hollow: registration},
	{files: "k8s.io/kubernetes/pkg/apis/scheduling/v1alpha3/*.go", hollow: registration},
	{files: "k8s.io/api/flowcontrol/v1beta*/*.go", idle: registration},
	{files: "k8s.io/kubernetes/pkg/apis/flowcontrol/v1beta*/*.go", idle: registration},

	// The allocator of devices, from which validation takes the type of a device's id.
	{files: "k8s.io/dynamic-resource-allocation/structured/allocator.go", drop: everything, keep: "(Make)?(Shared)?DeviceID"},

	// Clients of other servers: trace collectors over gRPC, webhooks, and the API itself.
	{files: "k8s.io/component-base/tracing/utils.go", drop: "NewProvider|WithTracing|WrapperFor|Propagators"},
	{files: "k8s.io/apiserver/pkg/util/webhook/[^v]*.go", drop: everything, blank: "ClientManager"},
	// The mere type of a REST client keeps all of TLS and HTTP/2.
	{files: "k8s.io/client-go/rest/*.go", drop: everything, blank: "RESTClient"},
	{files: "go.opentelemetry.io/otel/trace/auto.go", drop: "tracerProviderInstance|maxSpan", hollow: everything},
	{files: "k8s.io/kubernetes/plugin/pkg/auth/authorizer/rbac/rbac.go", drop: `(Cluster)?Role(Getter|BindingLister)(\..*)?`},
	{files: "k8s.io/apiserver/pkg/quota/v1/interfaces.go", drop: "ListerForResourceFunc"},
	{files: "k8s.io/apimachinery/pkg/util/net/http.go", drop: "defaultTransport|defaultProxyFuncPointer", hollow: "SetOldTransportDefaults|isDefault"},

	// The parts of upstream's webhook and policy plugins that need a clientset. What stays builds reviews and runs CEL.
	{files: plugins + "webhook/accessors.go", drop: "hookClientConfigForWebhook", hollow: `\w+\.GetRESTClient`},
	{files: plugins + "webhook/generic/*.go", drop: everything, keep: "WebhookInvocation"},
	{files: plugins + "webhook/predicates/namespace/*.go", drop: everything, keep: "NamespaceSelectorProvider"},
	{files: plugins + "policy/validating/[ade]*.go", drop: everything},
	{files: plugins + "policy/validating/plugin.go", drop: everything, keep: "convertv1beta1Variables"},
	{files: plugins + "policy/mutating/patch/typeconverter.go", drop: everything},
	{files: "k8s.io/apiserver/pkg/cel/openapi/resolver/[cd]*.go", drop: everything},
	{files: "k8s.io/kubernetes/pkg/registry/admissionregistration/resolver/resolver.go", drop: `discoveryResourceResolver(\..*)?|NewDiscoveryResourceResolver`},

	// A real server's command line, configuration files, audit log, process metrics and peers.
	{files: "k8s.io/apiserver/pkg/admission/config.go", drop: "makeAbs|ReadAdmissionConfiguration|GetAdmissionPluginConfigurationFor|configProvider.*"},
	{files: "k8s.io/apiserver/pkg/audit/scheme.go", drop: "init"},
	{files: "k8s.io/apiserver/pkg/apis/audit/*.go", hollow: registration},
	{files: "k8s.io/component-base/metrics/legacyregistry/registry.go", drop: "init|Handler|HandlerWithReset"},
	{files: "k8s.io/component-base/metrics/http.go", drop: everything},
	{files: "k8s.io/component-base/metrics/prometheus/slis/routes.go", drop: everything},
	{files: "k8s.io/component-base/cli/flag/sectioned.go", drop: "SetUsageAndHelpFunc"},
	{files: "k8s.io/apiserver/pkg/endpoints/discovery/aggregated/[^en]*.go", drop: everything},

	// Readers of OpenAPI documents, which only a client needs.
	{files: "k8s.io/kube-openapi/pkg/validation/spec/gnostic.go", drop: everything},
	{files: "k8s.io/kube-openapi/pkg/util/proto/document_v3.go", drop: everything},
}
