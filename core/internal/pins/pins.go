//go:build pins

// Package pins keeps every sibling module of k8s.io/kubernetes required in go.mod.
//
// k8s.io/kubernetes names its siblings at v0.0.0, a version that does not exist. If `go mod tidy`
// dropped our requirement of an unused one, `go list -m all` would fail in every module that depends
// on Kubepen. No build sets this tag.
package pins

import (
	_ "k8s.io/cli-runtime"
	_ "k8s.io/cloud-provider/api"
	_ "k8s.io/cluster-bootstrap"
	_ "k8s.io/code-generator"
	_ "k8s.io/controller-manager"
	_ "k8s.io/cri-api"
	_ "k8s.io/cri-client/pkg/util"
	_ "k8s.io/cri-streaming"
	_ "k8s.io/csi-translation-lib/plugins"
	_ "k8s.io/dynamic-resource-allocation"
	_ "k8s.io/endpointslice/util"
	_ "k8s.io/externaljwt"
	_ "k8s.io/kms"
	_ "k8s.io/kube-controller-manager"
	_ "k8s.io/kube-proxy"
	_ "k8s.io/kube-scheduler"
	_ "k8s.io/kubectl"
	_ "k8s.io/kubelet"
	_ "k8s.io/metrics"
	_ "k8s.io/mount-utils"
	_ "k8s.io/sample-apiserver/pkg/apis/wardle"
	_ "k8s.io/streaming"
)
