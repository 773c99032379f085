// Package tables owns the columns in which the built-in kinds are shown as a Table. Upstream's printers would
// add megabytes to the WebAssembly and tell ages by the wall clock, so they serve only to test these.
package tables

import (
	"context"
	"fmt"

	definitiontable "k8s.io/apiextensions-apiserver/pkg/registry/customresourcedefinition/tableconvertor"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/kubernetes/pkg/apis/autoscaling"
	"k8s.io/kubernetes/pkg/apis/flowcontrol"
	devices "k8s.io/kubernetes/pkg/apis/resource"
	"k8s.io/kubernetes/pkg/apis/storage"
	metrics "k8s.io/metrics/pkg/apis/metrics/v1beta1"

	"github.com/kubepen/kubepen/core/internal/store"
)

// layouts is by resource. One that is not here is shown by name and creation time, as on the real server.
var layouts = map[string]layout{
	"componentstatuses":      layoutOf(componentStatus),
	"configmaps":             layoutOf(configMap),
	"endpoints":              layoutOf(endpoints),
	"events":                 layoutOf(event),
	"namespaces":             layoutOf(namespace),
	"nodes":                  layoutOf(node),
	"persistentvolumeclaims": layoutOf(volumeClaim),
	"persistentvolumes":      layoutOf(volume),
	"pods":                   layoutOf(pod),
	"podtemplates":           layoutOf(podTemplate),
	"replicationcontrollers": layoutOf(replicationController),
	"resourcequotas":         layoutOf(resourceQuota),
	"secrets":                layoutOf(secret),
	"serviceaccounts":        layoutOf(serviceAccount),
	"services":               layoutOf(service),

	"controllerrevisions":      layoutOf(controllerRevision),
	"cronjobs":                 layoutOf(cronJob),
	"daemonsets":               layoutOf(daemonSet),
	"deployments":              layoutOf(deployment),
	"horizontalpodautoscalers": layoutOf(autoscaler),
	"jobs":                     layoutOf(job),
	"poddisruptionbudgets":     layoutOf(disruptionBudget),
	"replicasets":              layoutOf(replicaSet),
	"statefulsets":             layoutOf(statefulSet),

	"endpointslices":  layoutOf(endpointSlice),
	"ingressclasses":  layoutOf(ingressClass),
	"ingresses":       layoutOf(ingress),
	"ipaddresses":     layoutOf(ipAddress),
	"networkpolicies": layoutOf(networkPolicy),
	"servicecidrs":    layoutOf(serviceCIDR),

	"csidrivers":              layoutOf(csiDriver),
	"csinodes":                layoutOf(csiNode),
	"storageclasses":          layoutOf(storageClass),
	"volumeattachments":       layoutOf(volumeAttachment),
	"volumeattributesclasses": layoutOf(attributesClass),

	"apiservices":         layoutOf(apiService),
	"clusterrolebindings": layoutOf(clusterRoleBinding),
	"leases":              layoutOf(lease),
	"priorityclasses":     layoutOf(priorityClass),
	"rolebindings":        layoutOf(roleBinding),
	"runtimeclasses":      layoutOf(runtimeClass),

	"mutatingadmissionpolicies":         layoutOf(mutatingPolicy),
	"mutatingadmissionpolicybindings":   layoutOf(mutatingBinding),
	"mutatingwebhookconfigurations":     layoutOf(mutatingWebhooks),
	"validatingadmissionpolicies":       layoutOf(validatingPolicy),
	"validatingadmissionpolicybindings": layoutOf(validatingBinding),
	"validatingwebhookconfigurations":   layoutOf(validatingWebhooks),

	"certificatesigningrequests": layoutOf(signingRequest),
	"clustertrustbundles":        layoutOf(trustBundle),
	"podcertificaterequests":     layoutOf(podCertificate),

	"deviceclasses":          layoutOf(nameAndAge[devices.DeviceClass]),
	"devicetaintrules":       layoutOf(taintRule),
	"resourceclaims":         layoutOf(deviceClaim),
	"resourceclaimtemplates": layoutOf(nameAndAge[devices.ResourceClaimTemplate]),
	"resourceslices":         layoutOf(deviceSlice),

	"flowschemas":                 layoutOf(flowSchema),
	"prioritylevelconfigurations": layoutOf(priorityLevel),
	"storageversionmigrations":    layoutOf(migration),
}

// For returns the convertor for a built-in resource. It is given internal types, alone or in their list,
// and the resource's Scale.
func For(resource schema.GroupResource) rest.TableConvertor {
	if resource.Group == metrics.GroupName {
		return usageLayouts[resource.Resource]
	}
	if declared, ok := layouts[resource.Resource]; ok {
		return declared
	}
	if resource.Resource == "customresourcedefinitions" {
		return definitiontable.New()
	}
	return rest.NewDefaultTableConvertor(resource)
}

// layout fills a row for an object. Given nil it fills one for an empty object, which yields the columns.
type layout func(*row, runtime.Object)

func layoutOf[T any](fill func(*row, *T)) layout {
	return func(r *row, object runtime.Object) {
		typed, ok := any(object).(*T)
		if !ok {
			if typed = new(T); object != nil {
				r.err = fmt.Errorf("a table of %T cannot show a %T", typed, object)
			}
		}
		r.object = any(typed).(metav1.Object)
		fill(r, typed)
	}
}

func (l layout) ConvertToTable(ctx context.Context, object, options runtime.Object) (*metav1.Table, error) {
	r := &row{now: store.Now(ctx)}
	switch typed := object.(type) {
	case *autoscaling.Scale:
		l = layoutOf(scale)
	case *storage.StorageClassList:
		r.defaultClass = defaultClassOf(typed.Items)
	case *flowcontrol.FlowSchemaList:
		object = byPrecedence(*typed)
	}
	table := &metav1.Table{Rows: []metav1.TableRow{}}
	add := func(item runtime.Object) error {
		r.reset()
		l(r, item)
		table.Rows = append(table.Rows, metav1.TableRow{Cells: r.cells, Conditions: r.conditions, Object: runtime.RawExtension{Object: item}})
		return r.err
	}
	var err error
	if list, isList := object.(metav1.ListInterface); isList {
		table.ListMeta = metav1.ListMeta{ResourceVersion: list.GetResourceVersion(), Continue: list.GetContinue(), RemainingItemCount: list.GetRemainingItemCount()}
		err = meta.EachListItem(object, add)
	} else {
		err = add(object)
		table.ResourceVersion = r.object.GetResourceVersion()
	}
	if err != nil {
		return nil, err
	}
	r.reset()
	l(r, nil)
	if asked, _ := options.(*metav1.TableOptions); asked == nil || !asked.NoHeaders || r.alwaysHeaded {
		table.ColumnDefinitions = r.columns
	}
	return table, nil
}
