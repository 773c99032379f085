package main

import (
	"strconv"
	"testing"
)

// BenchmarkRollout is Kubepen's half of the comparison, in a form that can be profiled.
func BenchmarkRollout(b *testing.B) {
	for _, replicas := range []int{fewReplicas, manyReplicas} {
		b.Run(strconv.Itoa(replicas), func(b *testing.B) {
			times := figures{}
			for b.Loop() {
				if err := rollOutInProcess(times, replicas); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(times.median(stages[0]), "s/new")
			b.ReportMetric(times.median(stages[1]), "s/update")
		})
	}
}
