package admission

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/kubernetes/plugin/pkg/admission/alwayspullimages"
	"k8s.io/kubernetes/plugin/pkg/admission/antiaffinity"
	"k8s.io/kubernetes/plugin/pkg/admission/extendedresourcetoleration"
	"k8s.io/kubernetes/plugin/pkg/admission/gc"
	"k8s.io/kubernetes/plugin/pkg/admission/network/denyserviceexternalips"
	"k8s.io/kubernetes/plugin/pkg/admission/nodetaint"

	"github.com/kubepen/kubepen/core/internal/catalog"
	"github.com/kubepen/kubepen/core/internal/identity"
	"github.com/kubepen/kubepen/core/internal/policies"
	"github.com/kubepen/kubepen/core/internal/store"
	"github.com/kubepen/kubepen/core/internal/webhooks"
)

// plugin is one admission plugin, under upstream's name. Either half may be nil.
type plugin struct {
	name string
	// byDefault says whether it runs if the host has not chosen. Nil is always.
	byDefault        func(context.Context) bool
	mutate, validate step
}

func off(context.Context) bool { return false }

// plugins is in the real server's order.
var plugins = []plugin{
	{name: "AlwaysAdmit", byDefault: off},
	{name: "NamespaceAutoProvision", byDefault: off, mutate: each(provideNamespace)},
	{name: "NamespaceLifecycle", mutate: each(keepNamespaceLifecycle)},
	{name: "NamespaceExists", byDefault: off, validate: each(checkNamespaceExists)},
	upstream(antiaffinity.Register, off),
	{
		name: "LimitRanger", mutate: each(on(setDefaultResources, create, resize)),
		validate: each(on(checkPodLimits, create, resize), on(checkClaimLimits, create, update)),
	},
	{
		name: "ServiceAccount", byDefault: hasAccounts, mutate: each(on(setServiceAccount, create)),
		validate: each(on(checkServiceAccount, create), on(checkEphemeralSecrets, debug)),
	},
	upstream(nodetaint.Register, nil),
	upstream(alwayspullimages.Register, off),
	{name: "PodSecurity", validate: each(on(checkSecurityLabels, create, update), on(checkPodSecurity, create, update, debug), warnOfTemplateSecurity)},
	{name: "Priority", mutate: each(on(setPriority, create), on(keepPriority, update)), validate: each(on(checkOneDefaultPriority, create, update))},
	{name: "DefaultTolerationSeconds", mutate: each(on(setDefaultTolerations, create, update))},
	upstream(extendedresourcetoleration.Register, off),
	{name: "DefaultStorageClass", mutate: each(on(setDefaultStorageClass, create))},
	{name: "StorageObjectInUseProtection", mutate: each(protectStorage)},
	{name: "PodGroupProtection"}, // Its kind is behind a feature gate that is off.
	{name: gc.PluginName, byDefault: off, validate: checkOwnerPermissions},
	{name: "PersistentVolumeClaimResize", validate: each(on(checkClaimExpansion, update))},
	{name: "RuntimeClass", mutate: each(on(applyRuntimeClass, create)), validate: each(on(checkOverhead, create))},
	{name: "CertificateApproval", validate: each(checkApprover)},
	{name: "CertificateSigning", validate: each(checkSigner)},
	{name: "ClusterTrustBundleAttest", validate: each(checkAttester)},
	{name: "CertificateSubjectRestriction", validate: each(checkSubject)},
	{name: "DefaultIngressClass", mutate: each(on(setDefaultIngressClass, create))},
	upstream(denyserviceexternalips.Register, off),
	{name: "PodTopologyLabels", mutate: each(on(labelPodWithTopology, create), on(labelBindingWithTopology, bind))},
	{name: "NodeDeclaredFeatureValidator", validate: each(on(checkNodeFeatures, update, resize))},
	{name: "PodResizeValidator", validate: each(on(checkResizeFitsNode, resize))},
	{name: "MutatingAdmissionPolicy", mutate: policies.Mutate},
	{name: "MutatingAdmissionWebhook", mutate: webhooks.Mutate},
	{name: "ValidatingAdmissionPolicy", validate: policies.Validate},
	{name: "ValidatingAdmissionWebhook", validate: webhooks.Validate},
	{name: "ResourceQuota", validate: each(chargeQuotas)},
	{name: "AlwaysDeny", byDefault: off, mutate: each(denyAll)},
}

// lacking is the real server's other plugins, all of which are off by default.
var lacking = []string{"EventRateLimit", "ImagePolicyWebhook", "NodeRestriction", "PodNodeSelector", "PodTolerationRestriction"}

// CheckPlugin returns why a host cannot turn the plugin with this name on, or off, or nil if it can.
func CheckPlugin(name string, isOn bool) error {
	switch isLacking := slices.Contains(lacking, name); {
	case isLacking && isOn:
		return fmt.Errorf("%s is a plugin that Kubepen does not have", name)
	case !isLacking && !slices.ContainsFunc(plugins, func(p plugin) bool { return p.name == name }):
		return fmt.Errorf("plugin %q is unknown", name)
	}
	return nil
}

func (p *plugin) isOn(ctx context.Context, chosen map[string]bool) bool {
	if isOn, isChosen := chosen[p.name]; isChosen {
		return isOn
	}
	return p.byDefault == nil || p.byDefault(ctx)
}

// upstream returns one of upstream's own plugins that needs nothing of a cluster.
func upstream(register func(*admission.Plugins), byDefault func(context.Context) bool) plugin {
	name, instance := instantiate(register, admission.PluginInitializers{})
	p := plugin{name: name, byDefault: byDefault}
	if mutator, ok := instance.(admission.MutationInterface); ok {
		p.mutate = whereHandled(instance, mutator.Admit)
	}
	if validator, ok := instance.(admission.ValidationInterface); ok {
		p.validate = whereHandled(instance, validator.Validate)
	}
	return p
}

// instantiate goes through a registry, since most plugins export no other way. It panics only if one lacks what it needs.
func instantiate(register func(*admission.Plugins), initializer admission.PluginInitializer) (string, admission.Interface) {
	registry := admission.NewPlugins()
	register(registry)
	name := registry.Registered()[0]
	instance, err := registry.InitPlugin(name, nil, initializer)
	if err != nil {
		panic(err)
	}
	return name, instance
}

func whereHandled(instance admission.Interface, half step) step {
	return func(ctx context.Context, a admission.Attributes, o admission.ObjectInterfaces) error {
		if !instance.Handles(a.GetOperation()) {
			return unconcerned("other operations")
		}
		return half(ctx, a, o)
	}
}

// checkOwnerPermissions makes upstream's plugin for each request, as it is tied to one cluster's kinds.
func checkOwnerPermissions(ctx context.Context, a admission.Attributes, o admission.ObjectInterfaces) error {
	_, instance := instantiate(gc.Register, ownerNeeds{catalog.RESTMapper(store.ViewOf(ctx))})
	return whereHandled(instance, instance.(admission.ValidationInterface).Validate)(ctx, a, o)
}

type ownerNeeds struct{ kinds meta.RESTMapper }

func (n ownerNeeds) Initialize(instance admission.Interface) {
	needy := instance.(interface {
		SetRESTMapper(meta.RESTMapper)
		SetUnconditionalAuthorizer(authorizer.UnconditionalAuthorizer)
	})
	needy.SetRESTMapper(n.kinds)
	needy.SetUnconditionalAuthorizer(identity.Authorizer)
}

func denyAll(context.Context, admission.Attributes) error {
	return errors.New("admission control is denying all modifications")
}
