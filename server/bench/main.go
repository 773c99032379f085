// Bench measures the native cluster, beside a real one where it is given one, and prints a table of ratios.
// `make bench` runs it from the module's root.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/kubepen/kubepen/core/kubepentest"
)

const rounds = 5

func main() {
	command := flag.String("command", "bin/kubepen", "the command to measure")
	kubeconfig := flag.String("kubeconfig", "", "a throwaway real cluster to compare with")
	start := flag.String("start", "", "a shell command that runs that cluster until it is ended, and writes the kubeconfig when it is ready")
	rollouts := flag.Bool("rollouts", false, "time rollouts instead, beside the controllers of the cluster that -kubeconfig names")
	sizes := flag.Bool("sizes", false, "show instead how costs grow with the number of objects")
	flag.Parse()
	log.SetFlags(0)
	folder, err := os.MkdirTemp("", "kubepen-bench")
	switch {
	case err != nil:
	case *rollouts:
		err = compareRollouts(*kubeconfig)
	case *sizes:
		err = compareSizes(folder)
	default:
		err = run(*command, filepath.Join(folder, "kubeconfig"), *kubeconfig, *start)
	}
	_ = os.RemoveAll(folder) // It holds nothing of value.
	if err != nil {
		log.Fatal("bench: ", err)
	}
}

// figures holds the samples of each measure.
type figures map[string][]float64

func (f figures) add(name string, value float64) { f[name] = append(f[name], value) }

func (f figures) median(name string) float64 {
	sorted := slices.Sorted(slices.Values(f[name]))
	return sorted[len(sorted)/2]
}

func milliseconds(since time.Time) float64 { return time.Since(since).Seconds() * 1000 }

func run(command, ourKubeconfig, realKubeconfig, start string) error {
	ours, theirs := figures{}, figures{}
	// The two take turns, so that a change in the machine's load falls on both.
	for range rounds {
		if err := measure(ours, ourKubeconfig, command, "api", "--kubeconfig", ourKubeconfig); err != nil {
			return err
		}
		if err := measureKit(ours); err != nil {
			return err
		}
		var err error
		if start != "" {
			err = measure(theirs, realKubeconfig, "sh", "-c", "exec "+start)
		} else if realKubeconfig != "" {
			err = measure(theirs, realKubeconfig)
		}
		if err != nil {
			return fmt.Errorf("the real cluster: %w", err)
		}
	}
	theirs["kit"] = theirs["launch"]
	fmt.Println("| measure | Kubepen | real | Kubepen is better by |\n| --- | --- | --- | --- |")
	for _, row := range []struct{ name, title, unit, needs string }{
		{"launch", "`kubepen api`, from launch to the first Pod", "ms", "START"},
		{"kit", "a further test cluster and its first Pod", "ms", "START"},
		{"create", "create", "/s", "REAL"},
		{"patch", "patch, with 20 watches", "/s", "REAL"},
		{"get", "get", "/s", "REAL"},
		{"list", "list of 1,000 Pods", "/s", "REAL"},
		{"memory", "resident memory after that load", "MB", "REAL"},
	} {
		own := ours.median(row.name)
		if len(theirs[row.name]) == 0 {
			fmt.Printf("| %s | %.1f %s | skipped: needs %s | |\n", row.title, own, row.unit, row.needs)
			continue
		}
		other := theirs.median(row.name)
		ratio := other / own
		if row.unit == "/s" {
			ratio = 1 / ratio
		}
		fmt.Printf("| %s | %.1f %s | %.1f %[3]s | %.1[5]f times |\n", row.title, own, row.unit, other, ratio)
	}
	return nil
}

// measure puts the load on the cluster of a kubeconfig. With a command, it first starts the cluster and times that.
func measure(into figures, kubeconfig string, command ...string) error {
	began := time.Now()
	var server *process
	if len(command) > 0 {
		var err error
		if server, err = launch(kubeconfig, command); err != nil {
			return err
		}
		defer server.stop()
	}
	api, err := connect(kubeconfig)
	if err != nil {
		return err
	}
	if err := api.firstPod(); err != nil {
		return err
	}
	if server != nil {
		into.add("launch", milliseconds(began))
	}
	if err := api.load(into); err != nil {
		return err
	}
	memory := api.reportedMemory
	if server != nil {
		memory = server.memory
	}
	bytes, err := memory()
	into.add("memory", bytes/1e6)
	return err
}

func measureKit(into figures) error {
	// The first cluster in a process also pays for what later ones share.
	for _, counts := range []bool{false, true} {
		began := time.Now()
		cluster, err := kubepentest.New()
		if err != nil {
			return err
		}
		api, err := newClient(cluster.Config)
		if err == nil {
			err = api.firstPod()
		}
		if counts {
			into.add("kit", milliseconds(began))
		}
		cluster.Close()
		if err != nil {
			return err
		}
	}
	return nil
}
