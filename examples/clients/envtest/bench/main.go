// Bench times envtest's Start with ten CRDs and then Stop, on Kubepen and on the real programs. `make bench` runs it.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"slices"
	"time"

	"github.com/go-logr/logr"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/yaml"
)

const rounds = 7

const definition = `
metadata: {name: widgets.group%[1]d.example.com}
spec:
  group: group%[1]d.example.com
  scope: Namespaced
  names: {plural: widgets, kind: Widget}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              required: [image]
              properties:
                image: {type: string, minLength: 1}
                replicas: {type: integer, minimum: 0, default: 1}
                ports: {type: array, items: {type: integer}}
            status:
              type: object
              properties:
                observedGeneration: {type: integer}`

func main() {
	ours := flag.String("ours", "", "the folder of kubepen envtest")
	theirs := flag.String("real", "", "a folder with the real etcd and kube-apiserver")
	flag.Parse()
	log.SetFlags(0)
	ctrllog.SetLogger(logr.Discard())
	samples := map[string][]float64{}
	// The two take turns, so that a change in the machine's load falls on both.
	for range rounds {
		for _, assets := range slices.DeleteFunc([]string{*ours, *theirs}, func(folder string) bool { return folder == "" }) {
			took, err := startAndStop(assets)
			if err != nil {
				log.Fatalf("bench: %s: %v", assets, err)
			}
			samples[assets] = append(samples[assets], took.Seconds()*1000)
		}
	}
	median := func(assets string) float64 { return slices.Sorted(slices.Values(samples[assets]))[rounds/2] }
	fmt.Printf("\n| envtest | Kubepen | real | Kubepen is better by |\n| --- | --- | --- | --- |\n| `Start` with ten CRDs, then `Stop` | %.0f ms | ", median(*ours))
	if *theirs == "" {
		fmt.Println("skipped: needs REAL_ASSETS | |")
	} else {
		fmt.Printf("%.0f ms | %.1f times |\n", median(*theirs), median(*theirs)/median(*ours))
	}
}

func startAndStop(assets string) (time.Duration, error) {
	if err := os.Setenv("KUBEBUILDER_ASSETS", assets); err != nil {
		return 0, err
	}
	env := &envtest.Environment{CRDs: make([]*apiextensionsv1.CustomResourceDefinition, 10)}
	for i := range env.CRDs {
		if err := yaml.UnmarshalStrict(fmt.Appendf(nil, definition, i), &env.CRDs[i]); err != nil {
			return 0, err
		}
	}
	began := time.Now()
	if _, err := env.Start(); err != nil {
		return 0, err
	}
	err := env.Stop()
	return time.Since(began), err
}
