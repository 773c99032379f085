package command

import "context"

// Missing is something that a script needed and that the shell lacks, whether or not the script went on.
type Missing struct {
	// Line counts from 1 in the script.
	Line int `json:"line"`
	// Kind is "command", "flag" or "network".
	Kind string `json:"kind"`
	// Name is the command, the tool with its flag, or the URL.
	Name string `json:"name"`
}

type lacksKey struct{}

// OnLack gives a context in which [Lacks] calls note.
func OnLack(ctx context.Context, note func(kind, name string)) context.Context {
	return context.WithValue(ctx, lacksKey{}, note)
}

// Lacks tells the shell of something that is missing. The context is the one that the program was given.
func Lacks(ctx context.Context, kind, name string) {
	if note, ok := ctx.Value(lacksKey{}).(func(kind, name string)); ok {
		note(kind, name)
	}
}
