//go:build !unix

package main

// leadsTerminal is true because a console sends Ctrl-C to each process that is attached to it.
func leadsTerminal() bool { return true }
