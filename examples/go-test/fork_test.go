package gotest_test

import (
	"log"
	"testing"

	"github.com/kubepen/kubepen/core/kubepentest"
)

var prepared *kubepentest.Cluster

func TestMain(m *testing.M) {
	var err error
	if prepared, err = kubepentest.New(kubepentest.WithFiles("../controller/greetings.yaml")); err != nil {
		log.Fatal(err)
	}
	defer prepared.Close()
	m.Run()
}

func TestAForkHasTheCRD(t *testing.T) {
	t.Parallel()
	cluster := prepared.Fork(t)
	// Apply fails the test unless the kind is served.
	cluster.Apply(t, "{apiVersion: example.com/v1, kind: Greeting, metadata: {name: first}}")
}
