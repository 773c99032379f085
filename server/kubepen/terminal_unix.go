//go:build unix

package main

import (
	"os"

	"golang.org/x/sys/unix"
)

// leadsTerminal reports whether this process is the job that a shell has put in its terminal's foreground.
func leadsTerminal() bool {
	group, err := unix.IoctlGetInt(unix.Stdin, unix.TIOCGPGRP)
	return err == nil && group == os.Getpid()
}
