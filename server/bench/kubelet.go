package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The benchmark is a real cluster's kubelet, and asks as little of it as one can: one write to start a Pod and one
// to end it, with no Events.
const (
	nodeRoom   = `{"cpu":"128","memory":"512Gi","pods":"1000"}`
	readyNode  = `{"capacity":` + nodeRoom + `,"allocatable":` + nodeRoom + `,"conditions":[{"type":"Ready","status":"True"}]}`
	runningPod = `{"status":{"phase":"Running","conditions":[{"type":"Ready","status":"True"}]}}`
)

// runPods starts a namespace's Pods once they are bound and removes those that are deleted, until the context ends or a write fails.
func (c client) runPods(ctx context.Context, namespace string) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	pods := "/api/v1/namespaces/" + namespace + "/pods"
	changes := &follower{client: c, path: pods}
	defer changes.close()
	type write struct{ method, path, body string }
	// Each Pod has one connection, so that it is started before it is removed.
	var lanes [connections]chan write
	for i := range lanes {
		lanes[i] = make(chan write, 4*fewReplicas)
		defer close(lanes[i])
		go func() {
			for w := range lanes[i] {
				if err := c.send(io.Discard, w.method, w.path, w.body); err != nil {
					stop(err)
				}
			}
		}()
	}
	laneOf, removed := map[string]chan write{}, map[string]bool{}
	for {
		var pod struct {
			Metadata struct{ Name, DeletionTimestamp string }
			Spec     struct{ NodeName string }
		}
		if err := changes.next(ctx, &pod); err != nil {
			return err
		}
		switch name := pod.Metadata.Name; {
		case pod.Spec.NodeName == "" || removed[name]:
		case laneOf[name] == nil:
			laneOf[name] = lanes[len(laneOf)%connections]
			laneOf[name] <- write{http.MethodPatch, pods + "/" + name + "/status", runningPod}
		case pod.Metadata.DeletionTimestamp != "":
			removed[name] = true
			laneOf[name] <- write{http.MethodDelete, pods + "/" + name, `{"gracePeriodSeconds":0}`}
		}
	}
}

// renewLeases keeps the Nodes of a benchmark from being taken for lost, until the context ends.
func (c client) renewLeases(ctx context.Context, bench string) error {
	const leases = "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases"
	for isFirst := true; ; isFirst = false {
		for i := range rolloutNodes {
			method, path := http.MethodPatch, leases+"/"+nodeName(bench, i)
			if isFirst {
				method, path = http.MethodPost, leases
			}
			lease := fmt.Sprintf(`{"metadata":{"name":%q},"spec":{"renewTime":%q}}`, nodeName(bench, i), time.Now().Format(metav1.RFC3339Micro))
			if err := c.send(io.Discard, method, path, lease); err != nil {
				return err
			}
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(10 * time.Second):
		}
	}
}
