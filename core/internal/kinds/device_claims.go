package kinds

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/apiserver/pkg/endpoints/handlers/responsewriters"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/kubernetes/pkg/api/resourceclaimspec"
	api "k8s.io/kubernetes/pkg/apis/core"
	"k8s.io/kubernetes/pkg/apis/resource"
	"k8s.io/kubernetes/pkg/apis/resource/validation"
	"k8s.io/utils/ptr"

	"github.com/kubepen/kubepen/core/internal/identity"
	"github.com/kubepen/kubepen/core/internal/store"
	"github.com/kubepen/kubepen/core/internal/verbs"
)

type (
	deviceClaim   = resource.ResourceClaim
	claimTemplate = resource.ResourceClaimTemplate
)

var deviceClaimStrategy = verbs.StrategyFuncs[*deviceClaim]{
	Ignores: ignoresStatus,
	OnCreate: func(_ context.Context, claim *deviceClaim) {
		claim.Status = resource.ResourceClaimStatus{}
		resourceclaimspec.DropDisabledFields(&claim.Spec, nil)
	},
	OnUpdate: func(_ context.Context, claim, old *deviceClaim) {
		claim.Status = old.Status
		resourceclaimspec.DropDisabledFields(&claim.Spec, &old.Spec)
	},
	Check: func(ctx context.Context, claim *deviceClaim) field.ErrorList {
		return append(checkAdminRequest(ctx, claim.Namespace, &claim.Spec), validation.ValidateResourceClaim(claim)...)
	},
	CheckUpdate: checkUpdate(validation.ValidateResourceClaimUpdate),
}

var deviceClaims = normalized[*deviceClaim]{deviceClaimStrategy.Build()}

var deviceClaimStatus = normalized[*deviceClaim]{deviceClaimStrategy.Subresource(verbs.StrategyFuncs[*deviceClaim]{
	Ignores: ignoresAllButStatus,
	OnUpdate: func(_ context.Context, claim, old *deviceClaim) {
		claim.Spec = old.Spec
		metav1.ResetObjectMetaForStatus(claim, old)
		results := allocated(claim)
		for i := range results {
			results[i].SkipNodeOperations = nil // Its feature gate is off by default.
		}
		released := sharesOf(allocated(old)).Difference(sharesOf(results))
		claim.Status.Devices = slices.DeleteFunc(claim.Status.Devices, func(d resource.AllocatedDeviceStatus) bool { return released.Has(shareOf(d)) })
	},
	CheckUpdate: func(ctx context.Context, claim, old *deviceClaim) field.ErrorList {
		return slices.Concat(checkAdminResult(ctx, claim, old), checkBinder(ctx, claim, old), checkDrivers(ctx, claim, old),
			validation.ValidateResourceClaimStatusUpdate(claim, old))
	},
})}

var claimTemplates = normalized[*claimTemplate]{verbs.StrategyFuncs[*claimTemplate]{
	OnCreate: func(_ context.Context, template *claimTemplate) {
		resourceclaimspec.DropDisabledFields(&template.Spec.Spec, nil)
	},
	OnUpdate: func(_ context.Context, template, old *claimTemplate) {
		resourceclaimspec.DropDisabledFields(&template.Spec.Spec, &old.Spec.Spec)
	},
	Check: func(ctx context.Context, template *claimTemplate) field.ErrorList {
		return append(checkAdminRequest(ctx, template.Namespace, &template.Spec.Spec), validation.ValidateResourceClaimTemplate(template)...)
	},
	CheckUpdate: func(_ context.Context, template, old *claimTemplate) field.ErrorList {
		return append(validation.ValidateResourceClaimTemplate(template), validation.ValidateResourceClaimTemplateUpdate(template, old)...)
	},
}.Build()}

func allocated(claim *deviceClaim) []resource.DeviceRequestAllocationResult {
	if claim.Status.Allocation == nil {
		return nil
	}
	return claim.Status.Allocation.Devices.Results
}

// share is a device, or one claim's part of it.
type share struct{ driver, pool, device, id string }

func shareOf(d resource.AllocatedDeviceStatus) share {
	return share{d.Driver, d.Pool, d.Device, ptr.Deref(d.ShareID, "")}
}

func sharesOf(results []resource.DeviceRequestAllocationResult) sets.Set[share] {
	shares := sets.New[share]()
	for _, result := range results {
		shares.Insert(share{result.Driver, result.Pool, result.Device, string(ptr.Deref(result.ShareID, ""))})
	}
	return shares
}

func checkAdminRequest(ctx context.Context, namespace string, spec *resource.ResourceClaimSpec) field.ErrorList {
	first := slices.IndexFunc(spec.Devices.Requests, func(r resource.DeviceRequest) bool {
		return r.Exactly != nil && ptr.Deref(r.Exactly.AdminAccess, false)
	})
	return checkAdminAccess(ctx, namespace, field.NewPath("spec", "devices", "requests"), first)
}

func checkAdminResult(ctx context.Context, claim, old *deviceClaim) field.ErrorList {
	isAdmin := func(r resource.DeviceRequestAllocationResult) bool { return ptr.Deref(r.AdminAccess, false) }
	if slices.ContainsFunc(allocated(old), isAdmin) {
		return nil
	}
	return checkAdminAccess(ctx, claim.Namespace, field.NewPath("status", "allocation", "devices", "results"), slices.IndexFunc(allocated(claim), isAdmin))
}

// checkAdminAccess refuses the first item of a list that asks for admin access, if there is one, unless the namespace allows it.
func checkAdminAccess(ctx context.Context, name string, list *field.Path, first int) field.ErrorList {
	if first < 0 || isStored(ctx) {
		return nil
	}
	path, namespaces := list.Index(first).Child("adminAccess"), corev1.Resource("namespaces")
	switch namespace := store.Get[*corev1.Namespace](store.ViewOf(ctx), namespaces, "", name); {
	case namespace == nil:
		return field.ErrorList{field.InternalError(path, fmt.Errorf("could not retrieve namespace to verify admin access: %w", apierrors.NewNotFound(namespaces, name)))}
	case namespace.Labels[resource.DRAAdminNamespaceLabelKey] != "true":
		return field.ErrorList{field.Forbidden(path, fmt.Sprintf("admin access to devices requires the `%s: true` label on the containing namespace", resource.DRAAdminNamespaceLabelKey))}
	}
	return nil
}

// claimAction is the request as the authorizer sees it, but about a subresource that exists only to be granted.
func claimAction(ctx context.Context, subresource string) authorizer.AttributesRecord {
	info, _ := request.RequestInfoFrom(ctx)
	writer, _ := request.UserFrom(ctx)
	return authorizer.AttributesRecord{
		User: writer, Verb: info.Verb, ResourceRequest: true, APIGroup: info.APIGroup, APIVersion: info.APIVersion,
		Resource: info.Resource, Subresource: subresource,
	}
}

func authorize(ctx context.Context, action authorizer.AttributesRecord) error {
	decision, reason, err := identity.Authorizer.Authorize(ctx, action)
	if decision == authorizer.DecisionAllow || err != nil {
		return err
	}
	return responsewriters.ForbiddenStatusError(action, reason)
}

// checkBinder keeps allocating and reserving to those who may bind claims in all namespaces, as a scheduler does.
func checkBinder(ctx context.Context, claim, old *deviceClaim) field.ErrorList {
	if equality.Semantic.DeepEqual(claim.Status.Allocation, old.Status.Allocation) && equality.Semantic.DeepEqual(claim.Status.ReservedFor, old.Status.ReservedFor) {
		return nil
	}
	action := claimAction(ctx, resourcev1.SubresourceBinding)
	if err := authorize(ctx, action); err != nil {
		return field.ErrorList{field.Forbidden(field.NewPath("status", "allocation"),
			fmt.Sprintf(`changing status.allocation or status.reservedFor requires resource="resourceclaims/binding", verb=%q permission: %s`, action.Verb, err))}
	}
	return nil
}

// checkDrivers keeps each device's status to those who may speak for its driver.
func checkDrivers(ctx context.Context, claim, old *deviceClaim) (faults field.ErrorList) {
	if claim.Status.Allocation == nil {
		return nil
	}
	drivers, before := sets.New[string](), map[share]resource.AllocatedDeviceStatus{}
	for _, device := range old.Status.Devices {
		before[shareOf(device)] = device
	}
	for _, device := range claim.Status.Devices {
		if !equality.Semantic.DeepEqual(device, before[shareOf(device)]) {
			drivers.Insert(device.Driver)
		}
		delete(before, shareOf(device))
	}
	for removed := range before {
		drivers.Insert(removed.driver)
	}
	action := claimAction(ctx, resourcev1.SubresourceDriver)
	allowed := []string{resourcev1.VerbPrefixArbitraryNode + action.Verb}
	if runsOnNodeOf(action.User, claim.Status.Allocation) {
		allowed = slices.Insert(allowed, 0, resourcev1.VerbPrefixAssociatedNode+action.Verb)
	}
	for _, driver := range sets.List(drivers) {
		var refusals []error
		for _, verb := range allowed {
			action.Verb, action.Namespace, action.Name = verb, claim.Namespace, driver
			refusals = append(refusals, authorize(ctx, action))
		}
		if !slices.Contains(refusals, nil) {
			faults = append(faults, field.Forbidden(field.NewPath("status", "devices"),
				fmt.Sprintf(`changing status.devices requires resource="resourceclaims/driver", verb="%s" permission: %s`, allowed, refusals[0])))
		}
	}
	return faults
}

// runsOnNodeOf reports whether a user is a service account whose token names the one node that an allocation is for.
func runsOnNodeOf(writer user.Info, allocation *resource.AllocationResult) bool {
	nodes := writer.GetExtra()[serviceaccount.NodeNameKey]
	if _, _, err := serviceaccount.SplitUsername(writer.GetName()); err != nil || len(nodes) != 1 {
		return false
	}
	return equality.Semantic.DeepEqual(allocation.NodeSelector, &api.NodeSelector{NodeSelectorTerms: []api.NodeSelectorTerm{{
		MatchFields: []api.NodeSelectorRequirement{{Key: metav1.ObjectNameField, Operator: api.NodeSelectorOpIn, Values: nodes}},
	}}})
}
