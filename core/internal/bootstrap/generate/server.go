package main

import (
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/apis/flowcontrol/bootstrap"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"

	"github.com/kubepen/kubepen/core/internal/registration"
	"github.com/kubepen/kubepen/core/internal/store"
)

// priorities has the group's and the version's priority of each APIService that kube-apiserver makes at its start.
var priorities = map[string][2]int32{
	"v1.":                             {18000, 1},
	"v1.apps":                         {17800, 15},
	"v1.events.k8s.io":                {17750, 15},
	"v1.authentication.k8s.io":        {17700, 15},
	"v1.authorization.k8s.io":         {17600, 15},
	"v2.autoscaling":                  {17500, 30},
	"v1.autoscaling":                  {17500, 15},
	"v1.batch":                        {17400, 15},
	"v1.certificates.k8s.io":          {17300, 15},
	"v1.networking.k8s.io":            {17200, 15},
	"v1.policy":                       {17100, 15},
	"v1.rbac.authorization.k8s.io":    {17000, 15},
	"v1.storage.k8s.io":               {16800, 15},
	"v1.admissionregistration.k8s.io": {16700, 15},
	"v1.apiextensions.k8s.io":         {16700, 15},
	"v1.scheduling.k8s.io":            {16600, 15},
	"v1.coordination.k8s.io":          {16500, 15},
	"v1.node.k8s.io":                  {16300, 15},
	"v1.discovery.k8s.io":             {16200, 15},
	"v1.resource.k8s.io":              {16200, 21},
	"v1.flowcontrol.apiserver.k8s.io": {16100, 21},
	"v1.storagemigration.k8s.io":      {15800, 15},
}

func apiServices() (objects []store.Object) {
	for _, name := range slices.Sorted(maps.Keys(priorities)) {
		version, group, _ := strings.Cut(name, ".")
		objects = append(objects, &apiregistrationv1.APIService{
			ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{registration.Label: "onstart"}},
			Spec: apiregistrationv1.APIServiceSpec{
				Group: group, Version: version, GroupPriorityMinimum: priorities[name][0], VersionPriority: priorities[name][1],
			},
		})
	}
	return objects
}

func flowControl() (objects []store.Object) {
	for _, level := range slices.Concat(bootstrap.SuggestedPriorityLevelConfigurations, bootstrap.MandatoryPriorityLevelConfigurations) {
		objects = append(objects, level)
	}
	for _, schema := range slices.Concat(bootstrap.SuggestedFlowSchemas, bootstrap.MandatoryFlowSchemas) {
		objects = append(objects, schema)
	}
	return objects
}
