package store

import (
	"slices"
	"strings"
	"sync"
)

// reads is what a transaction has read of the content that it began with, and what others changed until its turn.
// A caller may keep that content and read on, so the two are compared again at the end.
type reads struct {
	mu       sync.Mutex
	paths    map[string]bool
	prefixes []string
	missed   []string
}

// note says that one path was read, or all that start with it. It does nothing on nil, which other views have.
func (r *reads) note(path string, isPrefix bool) {
	if r == nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if !isPrefix {
		r.paths[path] = true
	} else if !slices.Contains(r.prefixes, path) {
		r.prefixes = append(r.prefixes, path)
	}
}

func (r *reads) miss(changes []Change) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, change := range changes {
		r.missed = append(r.missed, change.Latest().path)
	}
}

func (r *reads) wereChanged() bool {
	if r == nil {
		return false
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.ContainsFunc(r.missed, func(path string) bool {
		return r.paths[path] || slices.ContainsFunc(r.prefixes, func(prefix string) bool { return strings.HasPrefix(path, prefix) })
	})
}
