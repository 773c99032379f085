package main

import (
	"testing"

	"github.com/kubepen/kubepen/core/kubepentest"
)

// BenchmarkWatchedPatches is for profiles: the load's patches, with their client in the same process.
func BenchmarkWatchedPatches(b *testing.B) {
	cluster, err := kubepentest.New()
	if err != nil {
		b.Fatal(err)
	}
	defer cluster.Close()
	api, err := newClient(cluster.Config)
	if err != nil {
		b.Fatal(err)
	}
	pods, err := api.newPods(figures{})
	if err != nil {
		b.Fatal(err)
	}
	b.ReportAllocs()
	for b.Loop() {
		if err := api.patchWatched(figures{}, pods, uniqueName()); err != nil {
			b.Fatal(err)
		}
	}
}
