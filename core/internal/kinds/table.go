// Package kinds owns the built-in kinds: one table, and a file of hooks for each kind that needs one.
package kinds

import (
	"k8s.io/kubernetes/pkg/registry/apps/controllerrevision"
	"k8s.io/kubernetes/pkg/registry/apps/daemonset"
	"k8s.io/kubernetes/pkg/registry/apps/deployment"
	"k8s.io/kubernetes/pkg/registry/apps/statefulset"
	"k8s.io/kubernetes/pkg/registry/autoscaling/horizontalpodautoscaler"
	"k8s.io/kubernetes/pkg/registry/batch/cronjob"
	"k8s.io/kubernetes/pkg/registry/certificates/clustertrustbundle"
	"k8s.io/kubernetes/pkg/registry/coordination/lease"
	"k8s.io/kubernetes/pkg/registry/core/limitrange"
	"k8s.io/kubernetes/pkg/registry/core/podtemplate"
	"k8s.io/kubernetes/pkg/registry/core/resourcequota"
	"k8s.io/kubernetes/pkg/registry/flowcontrol/flowschema"
	"k8s.io/kubernetes/pkg/registry/flowcontrol/prioritylevelconfiguration"
	"k8s.io/kubernetes/pkg/registry/networking/ingress"
	"k8s.io/kubernetes/pkg/registry/networking/ingressclass"
	"k8s.io/kubernetes/pkg/registry/networking/ipaddress"
	"k8s.io/kubernetes/pkg/registry/networking/networkpolicy"
	"k8s.io/kubernetes/pkg/registry/networking/servicecidr"
	"k8s.io/kubernetes/pkg/registry/node/runtimeclass"
	"k8s.io/kubernetes/pkg/registry/policy/poddisruptionbudget"
	"k8s.io/kubernetes/pkg/registry/rbac/clusterrole"
	"k8s.io/kubernetes/pkg/registry/rbac/clusterrolebinding"
	"k8s.io/kubernetes/pkg/registry/rbac/role"
	"k8s.io/kubernetes/pkg/registry/rbac/rolebinding"
	"k8s.io/kubernetes/pkg/registry/resource/deviceclass"
	"k8s.io/kubernetes/pkg/registry/resource/devicetaintrule"
	"k8s.io/kubernetes/pkg/registry/scheduling/priorityclass"
	"k8s.io/kubernetes/pkg/registry/storage/csidriver"
	"k8s.io/kubernetes/pkg/registry/storage/csinode"
	"k8s.io/kubernetes/pkg/registry/storage/csistoragecapacity"
	"k8s.io/kubernetes/pkg/registry/storage/storageclass"
	"k8s.io/kubernetes/pkg/registry/storage/volumeattachment"
	"k8s.io/kubernetes/pkg/registry/storage/volumeattributesclass"
	"k8s.io/kubernetes/pkg/registry/storagemigration/storagemigration"

	"github.com/kubepen/kubepen/core/internal/crd"
)

const all, extensions = "all", "api-extensions"

var autoscaler = row{
	kind: "HorizontalPodAutoscaler", short: "hpa", category: all, storedIn: "autoscaling/v2",
	strategy: horizontalpodautoscaler.Strategy, status: horizontalpodautoscaler.StatusStrategy,
}

// table lists the versions in the order of the real server's discovery, and each one's kinds by name.
var table = []version{
	{"v1", []row{
		{kind: "Binding", hooks: bindings},
		{kind: "ComponentStatus", short: "cs", hooks: componentStatuses},
		{kind: "ConfigMap", short: "cm", strategy: configMapStrategy.Build()},
		{kind: "Endpoints", short: "ep", strategy: endpointsStrategy.Build(), etcd: "services/endpoints"},
		{kind: "Event", short: "ev", strategy: eventStrategy.Build(), hooks: eventHooks},
		{kind: "LimitRange", short: "limits", strategy: limitrange.Strategy},
		{kind: "Namespace", short: "ns", strategy: namespaceStrategy.Build(), status: namespaceStatus, returnsDeleted: true, hooks: namespaceHooks},
		{kind: "Node", short: "no", strategy: nodeStrategy.Build(), status: nodeStatus, etcd: "minions", hooks: nodeHooks},
		{kind: "PersistentVolumeClaim", short: "pvc", strategy: claimStrategy.Build(), status: claimStatus, returnsDeleted: true},
		{kind: "PersistentVolume", short: "pv", strategy: volumeStrategy.Build(), status: volumeStatus, returnsDeleted: true},
		{kind: "Pod", short: "po", category: all, strategy: podStrategy.Build(), status: podStatus, returnsDeleted: true, hooks: podHooks},
		{kind: "PodTemplate", strategy: podtemplate.Strategy, returnsDeleted: true},
		{kind: "ReplicationController", short: "rc", category: all, strategy: controllerStrategy.Build(), status: controllerStatus, etcd: "controllers", hooks: controllerHooks},
		{kind: "ResourceQuota", short: "quota", strategy: resourcequota.Strategy, status: resourcequota.StatusStrategy, returnsDeleted: true},
		{kind: "Secret", strategy: secretStrategy.Build(), hooks: secretHooks},
		{kind: "ServiceAccount", short: "sa", strategy: accountStrategy.Build(), returnsDeleted: true, hooks: accountHooks},
		{kind: "Service", short: "svc", category: all, strategy: serviceStrategy.Build(), status: serviceStatus, returnsDeleted: true, etcd: "services/specs", hooks: serviceHooks},
	}},
	{"apiregistration.k8s.io/v1", []row{
		{kind: "APIService", category: extensions, strategy: apiServiceStrategy.Build(), status: apiServiceStatus, etcd: "apiregistration.k8s.io/apiservices", hooks: apiServiceHooks},
	}},
	{"apps/v1", []row{
		{kind: "ControllerRevision", strategy: controllerrevision.Strategy},
		{kind: "DaemonSet", short: "ds", category: all, strategy: daemonset.Strategy, status: daemonset.StatusStrategy},
		{kind: "Deployment", short: "deploy", category: all, strategy: deployment.Strategy, status: deployment.StatusStrategy, hooks: scalable},
		{kind: "ReplicaSet", short: "rs", category: all, strategy: replicaSetStrategy.Build(), status: replicaSetStatus, hooks: replicaSetHooks},
		{kind: "StatefulSet", short: "sts", category: all, strategy: statefulset.Strategy, status: statefulset.StatusStrategy, hooks: scalable},
	}},
	{"events.k8s.io/v1", []row{
		{kind: "Event", short: "ev", storedIn: "v1", strategy: eventStrategy.Build(), hooks: eventHooks},
	}},
	{"authentication.k8s.io/v1", []row{
		{kind: "SelfSubjectReview", hooks: review},
		{kind: "TokenReview", hooks: review},
	}},
	{"authorization.k8s.io/v1", []row{
		{kind: "LocalSubjectAccessReview", hooks: review},
		{kind: "SelfSubjectAccessReview", hooks: review},
		{kind: "SelfSubjectRulesReview", hooks: review},
		{kind: "SubjectAccessReview", hooks: review},
	}},
	{"autoscaling/v2", []row{autoscaler}},
	{"autoscaling/v1", []row{autoscaler}},
	{"batch/v1", []row{
		{kind: "CronJob", short: "cj", category: all, strategy: cronjob.Strategy, status: cronjob.StatusStrategy},
		{kind: "Job", category: all, strategy: jobStrategy.Build(), status: jobStatus, hooks: jobHooks},
	}},
	{"certificates.k8s.io/v1", []row{
		{kind: "CertificateSigningRequest", short: "csr", strategy: signingRequestStrategy.Build(), status: signingRequestStatus, hooks: signingRequestHooks},
		{kind: "ClusterTrustBundle", strategy: clustertrustbundle.Strategy, hooks: trustBundleHooks},
		{kind: "PodCertificateRequest", strategy: podCertificates, status: podCertificatesStatus, hooks: podCertificateHooks},
	}},
	{"networking.k8s.io/v1", []row{
		{kind: "IngressClass", strategy: ingressclass.Strategy},
		{kind: "Ingress", short: "ing", strategy: ingress.Strategy, status: ingress.StatusStrategy, etcd: "ingress"},
		{kind: "IPAddress", short: "ip", strategy: ipaddress.Strategy},
		{kind: "NetworkPolicy", short: "netpol", strategy: networkpolicy.Strategy},
		{kind: "ServiceCIDR", strategy: servicecidr.Strategy, status: servicecidr.StatusStrategy},
	}},
	{"policy/v1", []row{
		{kind: "PodDisruptionBudget", short: "pdb", strategy: poddisruptionbudget.Strategy, status: poddisruptionbudget.StatusStrategy},
	}},
	{"rbac.authorization.k8s.io/v1", []row{
		{kind: "ClusterRoleBinding", strategy: clusterrolebinding.Strategy, hooks: noEscalation},
		{kind: "ClusterRole", strategy: clusterrole.Strategy, hooks: noEscalation},
		{kind: "RoleBinding", strategy: rolebinding.Strategy, hooks: noEscalation},
		{kind: "Role", strategy: role.Strategy, hooks: noEscalation},
	}},
	{"storage.k8s.io/v1", []row{
		{kind: "CSIDriver", strategy: csidriver.Strategy, returnsDeleted: true},
		{kind: "CSINode", strategy: csinode.Strategy, status: csinode.StatusStrategy, returnsDeleted: true},
		{kind: "CSIStorageCapacity", strategy: csistoragecapacity.Strategy},
		{kind: "StorageClass", short: "sc", strategy: storageclass.Strategy, returnsDeleted: true},
		{kind: "VolumeAttachment", strategy: volumeattachment.Strategy, status: volumeattachment.StatusStrategy, returnsDeleted: true},
		{kind: "VolumeAttributesClass", short: "vac", strategy: volumeattributesclass.Strategy, returnsDeleted: true},
	}},
	{"admissionregistration.k8s.io/v1", []row{
		{kind: "MutatingAdmissionPolicy", category: extensions, strategy: mutatingPolicies},
		{kind: "MutatingAdmissionPolicyBinding", category: extensions, strategy: mutatingBindings},
		{kind: "MutatingWebhookConfiguration", category: extensions, strategy: mutatingWebhooks},
		{kind: "ValidatingAdmissionPolicy", category: extensions, strategy: validatingPolicies, status: validatingPolicyStatus},
		{kind: "ValidatingAdmissionPolicyBinding", category: extensions, strategy: validatingBindings},
		{kind: "ValidatingWebhookConfiguration", category: extensions, strategy: validatingWebhooks},
	}},
	{"apiextensions.k8s.io/v1", []row{
		{kind: "CustomResourceDefinition", short: "crd crds", category: extensions, strategy: crd.DefinitionStrategy.Build(), status: crd.DefinitionStatusStrategy, etcd: "apiextensions.k8s.io/customresourcedefinitions", hooks: definitionHooks},
	}},
	{"scheduling.k8s.io/v1", []row{
		{kind: "PriorityClass", short: "pc", strategy: priorityclass.Strategy, hooks: priorityClassHooks},
	}},
	{"coordination.k8s.io/v1", []row{
		{kind: "Lease", strategy: lease.Strategy},
	}},
	{"node.k8s.io/v1", []row{
		{kind: "RuntimeClass", strategy: runtimeclass.Strategy},
	}},
	{"discovery.k8s.io/v1", []row{
		{kind: "EndpointSlice", strategy: endpointSliceStrategy.Build()},
	}},
	{"resource.k8s.io/v1", []row{
		{kind: "DeviceClass", strategy: deviceclass.Strategy, returnsDeleted: true},
		{kind: "DeviceTaintRule", strategy: taintRules, status: devicetaintrule.StatusStrategy},
		{kind: "ResourceClaim", strategy: deviceClaims, status: deviceClaimStatus, returnsDeleted: true},
		{kind: "ResourceClaimTemplate", strategy: claimTemplates, returnsDeleted: true},
		{kind: "ResourceSlice", strategy: deviceSlices, returnsDeleted: true, hooks: deviceSliceHooks},
	}},
	{"flowcontrol.apiserver.k8s.io/v1", []row{
		{kind: "FlowSchema", strategy: flowschema.Strategy, status: flowschema.StatusStrategy, hooks: flowSchemaHooks},
		{kind: "PriorityLevelConfiguration", strategy: prioritylevelconfiguration.Strategy, status: prioritylevelconfiguration.StatusStrategy, hooks: priorityLevelHooks},
	}},
	{"storagemigration.k8s.io/v1", []row{
		{kind: "StorageVersionMigration", strategy: storagemigration.Strategy, status: storagemigration.StatusStrategy},
	}},
}
