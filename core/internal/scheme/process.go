package scheme

import (
	goruntime "runtime"
	// A browser has no zone files, and a CronJob's time zone is validated against them.
	_ "time/tzdata"

	"k8s.io/apimachinery/pkg/version"
	"k8s.io/kubernetes/pkg/capabilities"
)

// The release of the Kubernetes modules in go.mod, whose answers the cluster gives.
const (
	Major      = 1
	Minor      = 37
	GitVersion = "v1.37.2"
)

// Version is the answer to /version.
var Version = version.Info{
	Major: "1", Minor: "37",
	EmulationMajor: "1", EmulationMinor: "37",
	MinCompatibilityMajor: "1", MinCompatibilityMinor: "36",
	GitVersion: GitVersion,
	GoVersion:  goruntime.Version(),
	Compiler:   goruntime.Compiler,
	Platform:   goruntime.GOOS + "/" + goruntime.GOARCH,
}

func init() {
	// As kube-apiserver's --allow-privileged, which nearly every real cluster sets.
	capabilities.Initialize(capabilities.Capabilities{AllowPrivileged: true})
}
