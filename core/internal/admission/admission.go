// Package admission owns the admission plugins that a default kube-apiserver runs.
package admission

import (
	"k8s.io/apiserver/pkg/admission"
	"k8s.io/kubernetes/plugin/pkg/admission/nodetaint"
)

// Chain is the plugins in the real server's order. They read the cluster from the request's context.
var Chain admission.Interface = admission.NewChainHandler(nodetaint.NewPlugin())
