// Package command says what the shell gives to a program that it starts: a tool such as grep, or kubectl or Helm.
package command

import (
	"context"
	"io"
)

// Program runs to its end, or until the context is cancelled, and gives its exit status.
type Program func(context.Context, *Call) int

// Call is one run of a program.
type Call struct {
	// Args starts with the program's name.
	Args []string
	// Env has the exported variables, each as NAME=value.
	Env []string
	// Folder is the absolute path of the current folder.
	Folder string
	// Stdin is never nil. A stream that is a terminal implements [Terminal].
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Start runs another call through the shell, as kubectl does with diff, an editor or a plugin.
	Start Program
}

// Terminal is a stream that a person reads or types into.
type Terminal interface {
	// Size also gives a channel that is closed when the size next changes.
	Size() (columns, rows int, changed <-chan struct{})
	// SetRaw turns echo, line editing and Ctrl-C off, or on again.
	SetRaw(raw bool)
}

// ContextReader is a stream whose Read may wait for long: a pipe or a terminal. A program that has ended must not
// take the next one's input, so it reads through [Reader].
type ContextReader interface {
	ReadContext(ctx context.Context, into []byte) (int, error)
}

// Reader gives a reader of the stream that stops waiting when the context is cancelled.
func Reader(ctx context.Context, stream io.Reader) io.Reader {
	if waiting, ok := stream.(ContextReader); ok {
		return readerFunc(func(into []byte) (int, error) { return waiting.ReadContext(ctx, into) })
	}
	return stream
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(into []byte) (int, error) { return f(into) }
