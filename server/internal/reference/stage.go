package reference

import (
	"context"
	"errors"
	"regexp"
	"slices"

	"github.com/kubepen/kubepen/core/native/manifestfiles"
	"github.com/kubepen/kubepen/server/internal/example"
)

// stage is a cluster as it is after an example's setup. A large definition costs far more to apply than an example
// does to run, so each example gets a fork of one.
type stage struct {
	*example.Session
	controllers string
	setup       []string
}

// ownPlace starts what a cluster says of one of our files, which the author has never seen.
var ownPlace = regexp.MustCompile(`^\S+: document 1 \(line \d+\): `)

// extend gives the stage that follows when one more file is applied, and the cluster's warnings about it.
func (w *exampleWriter) extend(ctx context.Context, from *stage, name string, data []byte) (*stage, []string, error) {
	next := &stage{from.Fork(), from.controllers, slices.Concat(from.setup, []string{name})}
	w.stages = append(w.stages, next)
	result, err := next.Setup(ctx, []manifestfiles.File{{Name: name, Data: data}})
	if err != nil {
		return nil, nil, errors.New(ownPlace.ReplaceAllString(err.Error(), ""))
	}
	w.files[name] = data
	for i, warning := range result.Warnings {
		result.Warnings[i] = ownPlace.ReplaceAllString(warning, "")
	}
	return next, result.Warnings, nil
}

// withControllers gives a stage's setup to a new cluster in which all controllers run. The caller closes it.
func (w *exampleWriter) withControllers(ctx context.Context, like *stage) (*stage, error) {
	session, err := example.Start("all")
	if err != nil {
		return nil, err
	}
	for _, name := range like.setup {
		if _, err := session.Setup(ctx, []manifestfiles.File{{Name: name, Data: w.files[name]}}); err != nil {
			return nil, errors.Join(err, session.Close(ctx))
		}
	}
	return &stage{session, "all", like.setup}, session.Settle(ctx)
}

func (w *exampleWriter) close(ctx context.Context) {
	for _, s := range w.stages {
		_ = s.Close(ctx) // Only an open stream can fail it.
	}
}
