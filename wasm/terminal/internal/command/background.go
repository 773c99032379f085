package command

import "context"

type backgroundKey struct{}

// Background gives the context of a job that was started with &.
func Background(ctx context.Context) context.Context {
	return context.WithValue(ctx, backgroundKey{}, true)
}

// InBackground says whether a program is part of a job that was started with &.
func InBackground(ctx context.Context) bool { return ctx.Value(backgroundKey{}) != nil }
