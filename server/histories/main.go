// Histories plays seeded random histories of workloads on a cluster, as the kubelet of their Pods, and prints what
// the controllers made of them. Its test holds Kubepen to what the real controllers did. docs/conformance.md has the method.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"sync"
	"time"
)

const usage = `usage: histories [flags] play           print the histories as a cluster plays them
       histories merge RUN RUN...       print what those runs agree on
       histories compare RECORD RUN     print where a run departs from a record`

func main() {
	kubeconfig := flag.String("kubeconfig", "", "play on the throwaway cluster of this `FILE`, and not on Kubepen in this process")
	first, last := flag.Int("first", 1, "the first seed"), flag.Int("last", 60, "the last seed")
	quiet := flag.Duration("quiet", 3*time.Second, "the cluster of a kubeconfig has settled once nothing has changed for this long")
	flag.Usage = func() {
		fmt.Fprintln(os.Stderr, usage)
		flag.PrintDefaults()
	}
	flag.Parse()
	var err error
	switch command := flag.Arg(0); {
	case command == "play" && flag.NArg() == 1 && *first <= *last:
		err = printPlayed(*kubeconfig, *quiet, *first, *last)
	case command == "merge" && flag.NArg() >= 3:
		err = printMerged(flag.Args()[1:])
	case command == "compare" && flag.NArg() == 3:
		err = printDepartures(flag.Arg(1), flag.Arg(2))
	default:
		flag.Usage()
		os.Exit(2)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "histories:", err)
		os.Exit(1)
	}
}

func printPlayed(kubeconfig string, quiet time.Duration, first, last int) error {
	playOne := playInProcess
	if kubeconfig != "" {
		shared, err := connect(kubeconfig, quiet)
		if err != nil {
			return err
		}
		defer shared.close()
		playOne = func(seed int) (history, error) { return play(shared, seed) }
	}
	played, failures := make([]history, last-first+1), make([]error, last-first+1)
	var running sync.WaitGroup
	for i := range played {
		running.Go(func() { played[i], failures[i] = playOne(first + i) })
	}
	running.Wait()
	return errors.Join(append(failures, write(os.Stdout, played))...)
}

func printMerged(files []string) error {
	agreed, err := load(files[0])
	if err != nil {
		return err
	}
	for _, file := range files[1:] {
		run, err := load(file)
		if err != nil {
			return err
		}
		if agreed, err = merge(agreed, run); err != nil {
			return fmt.Errorf("%s: %w", file, err)
		}
	}
	fmt.Fprintln(os.Stderr, summary(agreed))
	return write(os.Stdout, agreed)
}

func printDepartures(recordFile, runFile string) error {
	record, err := load(recordFile)
	if err != nil {
		return err
	}
	run, err := load(runFile)
	if err != nil {
		return err
	}
	if err := checkSteps(record, run); err != nil {
		return err
	}
	departed := 0
	for i := range record {
		if report := departure(record[i], run[i]); report != "" {
			departed++
			fmt.Println(report)
		}
	}
	if departed > 0 {
		return fmt.Errorf("%d of %d histories depart from the record", departed, len(record))
	}
	return nil
}
