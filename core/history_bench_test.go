package core_test

import (
	"fmt"
	"net/http"
	"runtime"
	"testing"
)

// BenchmarkAKeptWrite patches Pods, and reports what stays in memory. With a journal, that includes its records.
func BenchmarkAKeptWrite(b *testing.B) {
	for _, place := range []string{"memory", "journal"} {
		b.Run(place, func(b *testing.B) {
			options, journal := repeatable(), &mapJournal{}
			if place == "journal" {
				options.Journal = journal
			}
			s := newSession(b, options)
			for i := range 1000 {
				s.send(http.MethodPost, defaultPodsPath, fmt.Sprintf(`{"metadata":{"name":"n%d"},"spec":{"containers":[{"name":"a","image":"a"}]}}`, i)).ok()
			}
			for i := 0; b.Loop(); i++ {
				s.merge(fmt.Sprint(defaultPodsPath, "/n", i%1000), fmt.Sprintf(`{"metadata":{"labels":{"n":"%d"}}}`, i)).ok()
			}
			var stats runtime.MemStats
			runtime.GC()
			runtime.ReadMemStats(&stats)
			stored := 0
			for _, record := range journal.copy().records {
				stored += len(record)
			}
			b.ReportMetric(float64(stats.HeapAlloc)/1e6, "heap-MB")
			b.ReportMetric(float64(stored)/1e6, "stored-MB")
		})
	}
}
