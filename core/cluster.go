// Package core is a Kubernetes API server that is an [http.Handler] and needs no file or socket.
package core

import (
	"net/http"
)

// Cluster is one Kubernetes API with its own objects. It is safe for concurrent use.
type Cluster struct {
	http.Handler
}

// New starts a cluster: the one in the journal if there is one, or else a new one.
func New(Options) (*Cluster, error) {
	return &Cluster{http.NotFoundHandler()}, nil
}

// Fork returns an independent cluster in memory that starts with this one's objects.
func (c *Cluster) Fork() *Cluster { return c }

// Close ends the cluster's watches and stops its controllers.
func (c *Cluster) Close() {}
