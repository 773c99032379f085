package main

import (
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"runtime"
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubepen/kubepen/core"
	"github.com/kubepen/kubepen/server/internal/journal"
)

// The last size is a cluster's limit.
var sizes = []int{1000, 10_000, 100_000}

const (
	reloadRow  = "a reload, to the first response, for each object"
	settledRow = "a reload, until the controllers have settled, for each object"
	memoryRow  = "memory, for each object"

	// touched is how many Pods are read and written one by one. It is the same at each size.
	touched = 500
)

// compareSizes prints each cost for one unit of its work, so a row that stays level grows only as its work does.
func compareSizes(folder string) (err error) {
	var columns []figures
	var titles []string
	for _, objects := range sizes {
		column := figures{}
		if titles, err = measureSize(column, filepath.Join(folder, strconv.Itoa(objects)), objects); err != nil {
			return err
		}
		columns = append(columns, column)
	}
	fmt.Println("\n| in the process | 1,000 objects | 10,000 | 100,000 | the last to the first |\n| --- | --- | --- | --- | --- |")
	for _, title := range titles {
		unit := "µs"
		if title == memoryRow {
			unit = "kB"
		}
		fmt.Print("| ", title)
		for _, column := range columns {
			digits := 0
			if column.median(title) < 10 {
				digits = 2
			}
			fmt.Printf(" | %.*f %s", digits, column.median(title), unit)
		}
		fmt.Printf(" | %.1f |\n", columns[len(columns)-1].median(title)/columns[0].median(title))
	}
	return nil
}

// measureSize returns the titles of the figures that it adds.
func measureSize(into figures, folder string, objects int) (titles []string, _ error) {
	pods, err := fill(folder, objects)
	if err != nil {
		return nil, err
	}
	for range rounds {
		if err := reload(into, folder, objects, func(*core.Cluster) error { return nil }); err != nil {
			return nil, err
		}
	}
	err = reload(figures{}, folder, objects, func(stored *core.Cluster) error {
		cluster := stored.Fork() // Its writes do not wait for the disk.
		defer cluster.Close()
		tasks, err := tasksIn(inProcess{cluster}, pods)
		for _, task := range tasks {
			titles, err = append(titles, task.title), errors.Join(err, task.measure(into))
		}
		return err
	})
	return append(titles, reloadRow, settledRow, memoryRow), err
}

// reload times the opening of a data folder, and then lets use have the cluster.
func reload(into figures, folder string, objects int, use func(*core.Cluster) error) error {
	before, began := liveHeap(), time.Now()
	file, err := journal.Open(folder, false)
	if err != nil {
		return err
	}
	defer file.Close()
	cluster, err := core.New(core.Options{Journal: file})
	if err != nil {
		return err
	}
	defer cluster.Close()
	api := inProcess{cluster}
	err = api.get(largePods + "/" + podName(0))
	into.add(reloadRow, 1000*milliseconds(began)/float64(objects))
	err = errors.Join(err, api.settle())
	into.add(settledRow, 1000*milliseconds(began)/float64(objects))
	into.add(memoryRow, (liveHeap()-before)/1000/float64(objects))
	return errors.Join(err, use(cluster))
}

func liveHeap() float64 {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

// task is a request that does some units of work.
type task struct {
	title string
	units int
	do    func(i int) error
}

// measure repeats the task for a tenth of a second in each round. Objects are encoded once, at their first
// use, so the median does not include that.
func (t task) measure(into figures) error {
	runtime.GC() // The garbage of earlier tasks is not this one's cost.
	for round, next := 0, 0; round < rounds; round++ {
		began, first := time.Now(), next
		for ; time.Since(began) < 100*time.Millisecond; next++ {
			if err := t.do(next); err != nil {
				return err
			}
		}
		into.add(t.title, 1000*milliseconds(began)/float64((next-first)*t.units))
	}
	return nil
}

// tasksIn is given the number of Pods in the large namespace. The tasks must be done in their order.
func tasksIn(api inProcess, pods int) ([]task, error) {
	name := func(i int) string { return podName(i % touched * (pods / touched)) }
	patch := func(i int) error {
		return api.send(nil, http.MethodPatch, largePods+"/"+name(i), fmt.Sprintf(`{"metadata":{"labels":{"at":"%d"}}}`, time.Now().UnixNano()))
	}
	get := func(path string) func(int) error { return func(int) error { return api.get(path) } }
	var before, half metav1.PartialObjectMetadataList
	err := errors.Join(api.settle(), api.send(&before, http.MethodGet, largePods+"?limit=1", ""))
	for i := range touched {
		err = errors.Join(err, patch(i))
	}
	err = errors.Join(err, api.send(&half, http.MethodGet, fmt.Sprint(largePods, "?limit=", pods/2), ""))
	return []task{
		{"a get", 1, func(i int) error { return api.get(largePods + "/" + name(i)) }},
		{"a list of every Pod, for each Pod", pods + fewPods, get("/api/v1/pods")},
		{"a list of a namespace with 100 Pods", 1, get(smallPods)},
		{"a page of 250 from the middle of a list", 1, get(largePods + "?limit=250&continue=" + half.Continue)},
		{"a list whose label selector matches nothing, for each Pod", pods, get(largePods + "?labelSelector=app=none")},
		{"a list whose field selector matches nothing, for each Pod", pods, get(largePods + "?fieldSelector=spec.nodeName=none")},
		{"the start of a watch from the latest version", 1, func(int) error { return api.watch(largePods+"?resourceVersion="+half.ResourceVersion, 0) }},
		{"a watch of one Pod by its name, to its first event", 1, func(i int) error { return api.watch(largePods+"?fieldSelector=metadata.name="+name(i), 1) }},
		{"a watch that begins with every Pod, for each Pod", pods, func(int) error { return api.watch(largePods+"?resourceVersion=0", pods) }},
		{"a watch of 500 changes, for each event", touched, func(int) error { return api.watch(largePods+"?resourceVersion="+before.ResourceVersion, touched) }},
		{"a patch", 1, patch},
	}, err
}
