package main

import (
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"
)

const (
	// ownLabel is on a history's namespace, Nodes and volumes. Its value is the seed.
	ownLabel = "history"
	// A step whose Pods still change after this many rounds never ends.
	mostRounds = 40
)

// player plays one history, in a namespace and on Nodes of its own.
type player struct {
	*cluster
	seed      int
	namespace string
	// seen is the namespace as it was when it last settled.
	seen        sight
	kubeletTime time.Time
}

func play(c *cluster, seed int) (played history, err error) {
	p := &player{cluster: c, seed: seed, namespace: fmt.Sprintf("history-%d-%s", seed, strings.ToLower(rand.Text()[:5])), kubeletTime: c.now().Add(-backdating)}
	played.seed = seed
	defer func() {
		if err = errors.Join(err, p.leave()); err != nil {
			err = fmt.Errorf("history %d: %w", seed, err)
		}
	}()
	if err := p.arrive(); err != nil {
		return played, err
	}
	for _, next := range generate(seed) {
		looks, err := p.take(next)
		if err != nil {
			return played, fmt.Errorf("%.60s: %w", next, err)
		}
		played.steps = append(played.steps, outcome{step: next.String(), looks: looks})
	}
	return played, nil
}

func (p *player) labels() object { return object{ownLabel: strconv.Itoa(p.seed)} }

func (p *player) arrive() error {
	_, err := p.write(http.MethodPost, "/api/v1/namespaces", object{"metadata": object{"name": p.namespace, "labels": p.labels()}})
	return errors.Join(err, p.register(), p.settle())
}

// leave frees the names of the Nodes for the next run. A Pod whose Node is gone is collected.
func (p *player) leave() error {
	own := fmt.Sprintf("?labelSelector=%s=%d", ownLabel, p.seed)
	var failures []error
	for _, path := range []string{"/api/v1/namespaces/" + p.namespace, nodes.path("") + own, volumes.path("") + own} {
		_, err := p.send(http.MethodDelete, path, nil, nil)
		failures = append(failures, err)
	}
	return errors.Join(failures...)
}

// take does a step, and then lets the controllers and the kubelet work in turns. It looks after each turn of the controllers.
func (p *player) take(s step) (looks []look, err error) {
	status, err := p.do(s)
	for worked := true; err == nil && worked; worked, err = p.round() {
		if err := p.settle(); err != nil {
			return nil, err
		}
		if p.seen, err = p.see(); err != nil {
			return nil, err
		}
		next := p.reduce(p.seen)
		next["answer"] = strconv.Itoa(status)
		switch looks = append(looks, next); len(looks) {
		case s.turns:
			return looks, nil
		case mostRounds:
			return nil, errors.New("it never comes to rest")
		}
	}
	return looks, err
}

// do returns the status of a step's last request, or 0 if there was no Pod for it.
func (p *player) do(s step) (status int, err error) {
	switch {
	case s.mishap != "":
		return p.befall(s)
	case s.kind == nodes:
		for node := range strings.FieldsSeq(s.name) {
			if status, err = p.write(s.method, nodes.path("")+"/"+nodeName(p.seed, node), s.body); err != nil {
				break
			}
		}
		return status, err
	case s.kind == replicaSets:
		var names []string
		for _, set := range p.seen.objects[replicaSets] {
			if set.GetLabels()["app"] == s.name {
				names = append(names, set.GetName())
			}
		}
		if len(names) == 0 {
			return 0, nil
		}
		s.name = names[s.nth%len(names)]
	}
	path := s.kind.path(p.namespace)
	if s.method != http.MethodPost {
		path += "/" + s.name
	}
	// The generator does not know what has finished or gone, so a step may be refused.
	return p.write(s.method, path, s.body, http.StatusNotFound, http.StatusConflict)
}
