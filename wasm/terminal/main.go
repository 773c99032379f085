//go:build wasip1

// Terminal is the shell, kubectl and Helm as one WebAssembly program. A host initialises it once, and starts every
// instance from a copy of that memory: one for the shell, and one for each kubectl or Helm command, which is a process.
// docs/architecture.md has the whole picture, and internal/host what a host must do.
//
// Each process starts from the same memory, so it must be able to seed math/rand.
//
//go:debug randseednop=0
package main

import (
	_ "github.com/kubepen/kubepen/wasm/terminal/internal/early"
	"github.com/kubepen/kubepen/wasm/terminal/internal/host"
	"github.com/kubepen/kubepen/wasm/terminal/internal/programs"
	"github.com/kubepen/kubepen/wasm/terminal/internal/session"
)

func main() {}

//go:wasmexport become_shell
func BecomeShell() { host.Receive = session.New().Receive }

//go:wasmexport become_process
func BecomeProcess() { go programs.Main() }
