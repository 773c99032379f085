// Package shell owns what a simulated container can run: a shell, its everyday tools and the files that they see,
// all in memory.
//
// mvdan.cc/sh parses scripts and expands words. The commands are carried out here, because that module's runner
// opens the host's pipes, takes no signals, and starts goroutines that nobody can tell are idle. A process does
// nothing between calls of Step, so its owner decides what time it is, and knows when it has work left.
//
// The terminal has another shell, in wasm/terminal. That one follows Bash and GNU's tools, on goroutines, and is too
// large to be part of the engine.
package shell

import (
	"io"
	"time"
)

// Process says what to run.
type Process struct {
	Argv []string
	// Env holds NAME=value. PATH, HOSTNAME and HOME are added if they are missing.
	Env []string
	// Dir is made if it is missing.
	Dir      string
	Hostname string
	User     User
	// Files may be shared with other processes.
	Files *Files
	// Stdin keeps standard input open for Write. Otherwise it is empty.
	Stdin bool
	// Stdout and Stderr are written to during Step only.
	Stdout, Stderr io.Writer
	// Log is where /proc/1/fd/1 and /proc/1/fd/2 lead.
	Log io.Writer
	// TTY makes a shell that reads its input prompt for it.
	TTY bool
	// Init marks a container's own process. At the limit of its work it is paused, where another is killed.
	Init bool
	// StopAtLack ends the process when it needs a program, a flag or a file that only its image could have.
	// Without it the one command fails, and the script goes on.
	StopAtLack bool
	// Seed decides $RANDOM.
	Seed uint64
	// Wake is called, from any goroutine, when input, a signal or a followed file gives the process work.
	// It must only arrange for a Step, and never block.
	Wake func()
}

// User is who a process runs as. The zero value is root.
type User struct {
	UID, GID int64
	Groups   []int64
}

// Status is where a Step left a process. Unless it is Done, it has nothing to do until WakeAt, or until it calls Wake.
type Status struct {
	Done bool
	Code int
	// Lack is set if StopAtLack ended the process. Code then means nothing.
	Lack *Lack
	// WakeAt is when its first sleep ends, or zero.
	WakeAt time.Time
	// Work is about how many commands the Step ran.
	Work int
}

// Lack is something that a command needs and a simulated container has not got.
type Lack struct {
	// What is a noun phrase, such as `the program "nginx"`.
	What string
}

func (l *Lack) Error() string { return "containers are simulated, and lack " + l.What }

// Signal is a Linux signal's number.
type Signal int

// The signals that a process's owner sends.
const (
	SIGINT  Signal = 2
	SIGKILL Signal = 9
	SIGTERM Signal = 15
)

const onExit, sigPipe Signal = 0, 13

var signalNames = map[string]Signal{
	"EXIT": onExit, "HUP": 1, "INT": SIGINT, "QUIT": 3, "KILL": SIGKILL, "USR1": 10, "USR2": 12, "PIPE": sigPipe, "TERM": SIGTERM,
}

// Code returns the exit code of a process that the signal has ended.
func (s Signal) Code() int { return 128 + int(s) }
