package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"runtime"
	"time"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/kubepen/kubepen/core"
	"github.com/kubepen/kubepen/core/kubepentest"
)

const (
	fewReplicas, manyReplicas = 1000, 10_000
	// Every rollout has the same Nodes, which hold the larger one with its surge.
	rolloutNodes = 16
)

// stages are the two rollouts that are timed: that of a new Deployment, and the rolling update that replaces its Pods.
var stages = []string{"a new Deployment", "a rolling update"}

// compareRollouts times Kubepen at two sizes, and a real cluster with controllers at the smaller.
// The larger and the real one take minutes, so each is done once.
func compareRollouts(realKubeconfig string) error {
	few, many, theirs := figures{}, figures{}, figures{}
	for range rounds {
		if err := rollOutInProcess(few, fewReplicas); err != nil {
			return err
		}
	}
	if err := rollOutInProcess(many, manyReplicas); err != nil {
		return err
	}
	if realKubeconfig != "" {
		if err := rollOutOn(theirs, realKubeconfig); err != nil {
			return fmt.Errorf("the real cluster: %w", err)
		}
	}
	fmt.Println("\n| rollout | 1,000 Pods | real | Kubepen is better by | 10,000 Pods | ratio to 1,000 |\n| --- | --- | --- | --- | --- | --- |")
	for _, stage := range stages {
		own, beside := few.median(stage), "skipped: needs REAL_CONTROLLERS | "
		if realKubeconfig != "" {
			beside = fmt.Sprintf("%.1f s | %.1f times", theirs.median(stage), theirs.median(stage)/own)
		}
		fmt.Printf("| %s | %.2f s | %s | %.1f s | %.1f |\n", stage, own, beside, many.median(stage), many.median(stage)/own)
	}
	return nil
}

func rollOutInProcess(into figures, replicas int) error {
	runtime.GC() // The last cluster's heap would put off this one's collections.
	cluster, err := kubepentest.New(kubepentest.WithControllers(core.ModeAll))
	if err != nil {
		return err
	}
	defer cluster.Close()
	api, err := newClient(cluster.Config)
	if err != nil {
		return err
	}
	name := uniqueName()
	if err := api.prepare(name, "{}"); err != nil {
		return err
	}
	return api.rollOut(context.Background(), into, name, replicas)
}

func rollOutOn(into figures, kubeconfig string) (err error) {
	api, err := connect(kubeconfig)
	if err != nil {
		return err
	}
	name := uniqueName()
	ctx, stop := context.WithCancelCause(context.Background())
	defer func() {
		stop(nil)
		err = errors.Join(err, api.send(io.Discard, http.MethodDelete, "/api/v1/namespaces/"+name, ""),
			api.send(io.Discard, http.MethodDelete, "/api/v1/nodes?labelSelector=bench="+name, ""))
	}()
	if err := api.prepare(name, readyNode); err != nil {
		return err
	}
	go func() { stop(api.runPods(ctx, name)) }()
	go func() { stop(api.renewLeases(ctx, name)) }()
	return api.rollOut(ctx, into, name, fewReplicas)
}

func nodeName(bench string, i int) string { return fmt.Sprint(bench, "-", i) }

// prepare makes a namespace, and Nodes with its name for a label.
func (c client) prepare(name, nodeStatus string) error {
	err := c.send(io.Discard, http.MethodPost, "/api/v1/namespaces", `{"metadata":{"name":"`+name+`"}}`)
	for i := 0; i < rolloutNodes && err == nil; i++ {
		err = c.send(io.Discard, http.MethodPost, "/api/v1/nodes", fmt.Sprintf(
			`{"metadata":{"name":%q,"labels":{"bench":%q,"kubernetes.io/hostname":%[1]q}},"status":%[3]s}`, nodeName(name, i), name, nodeStatus))
	}
	return err
}

// rollOut adds the seconds that each stage takes, from its request until the Deployment has only new and available Pods.
func (c client) rollOut(ctx context.Context, into figures, name string, replicas int) error {
	path := "/apis/apps/v1/namespaces/" + name + "/deployments"
	changes := &follower{client: c, path: path}
	defer changes.close()
	roll := func(method, path, body string, wanted int32) error {
		var sent appsv1.Deployment
		answer, err := c.open(method, path, body)
		if err == nil {
			err = errors.Join(json.NewDecoder(answer).Decode(&sent), answer.Close())
		}
		for err == nil {
			var seen appsv1.Deployment
			err = changes.next(ctx, &seen)
			if status := seen.Status; seen.UID == sent.UID && status.ObservedGeneration >= sent.Generation &&
				status.Replicas == wanted && status.UpdatedReplicas == wanted && status.AvailableReplicas == wanted {
				return err
			}
		}
		return err
	}
	// One Pod goes first, so that no stage waits for the Nodes or the namespace to be taken into service.
	if err := roll(http.MethodPost, path, deployment("pilot", name, 1), 1); err != nil {
		return err
	}
	for i, request := range []struct{ method, path, body string }{
		{http.MethodPost, path, deployment("web", name, replicas)},
		{http.MethodPatch, path + "/web", `{"spec":{"template":{"spec":{"containers":[{"name":"web","image":"nginx:1.28"}]}}}}`},
	} {
		began := time.Now()
		if err := roll(request.method, request.path, request.body, int32(replicas)); err != nil {
			return err
		}
		into.add(stages[i], time.Since(began).Seconds())
	}
	return nil
}

func deployment(name, nodeLabel string, replicas int) string {
	return fmt.Sprintf(`{"metadata":{"name":%q},"spec":{"replicas":%d,"selector":{"matchLabels":{"app":%[1]q}},"template":{"metadata":{"labels":{"app":%[1]q}},`+
		`"spec":{"nodeSelector":{"bench":%[3]q},"containers":[{"name":"web","image":"nginx:1.27","resources":{"requests":{"cpu":"50m"}}}]}}}}`, name, replicas, nodeLabel)
}
