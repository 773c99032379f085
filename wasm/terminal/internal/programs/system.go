//go:build wasip1

package programs

import (
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"unicode"
	"unsafe"

	mobyterm "github.com/moby/term"
	helmcmd "helm.sh/helm/v4/pkg/cmd"
	"k8s.io/kubectl/pkg/cmd/diff"
	"k8s.io/kubectl/pkg/cmd/util/editor"
	"k8s.io/kubectl/pkg/util/interrupt"
	"k8s.io/kubectl/pkg/util/term"
	"k8s.io/utils/exec"

	"github.com/kubepen/kubepen/wasm/terminal/internal/system"
)

// joinSystem gives kubectl and Helm signals, other programs and a terminal.
func joinSystem(call system.Call) {
	speakAsLinux()
	var signals signals
	interrupt.Notify, interrupt.Stop, helmcmd.Notify = signals.notify, signals.stop, signals.notify
	editor.Start, diff.Programs = start, others{}

	size := mobyterm.Winsize{Width: uint16(call.Columns), Height: uint16(call.Rows)}
	mobyterm.Size = func(file uintptr) (*mobyterm.Winsize, error) {
		if file >= uintptr(len(call.IsTerminal)) || !call.IsTerminal[file] {
			return nil, syscall.ENOTTY
		}
		return new(size), nil
	}
	mobyterm.SetRaw = func(raw bool) { _, _ = ask(system.Question{Raw: &raw}) } // The mode is a convenience.
	term.Resized = func(resized chan<- os.Signal) {
		go func() {
			for {
				answer, err := ask(system.Question{Resize: true})
				if err != nil {
					return
				}
				size = mobyterm.Winsize{Width: uint16(answer.Columns), Height: uint16(answer.Rows)}
				resized <- nil
			}
		}()
	}
}

// speakAsLinux makes an error such as "no such file or directory" start in lower case, as it does in Go everywhere but on
// WASI. The texts are constants, which WebAssembly does not protect.
func speakAsLinux() {
	for _, errno := range []syscall.Errno{syscall.ENOENT, syscall.EEXIST, syscall.EISDIR, syscall.ENOTDIR, syscall.ENOTEMPTY, syscall.ENOSPC, syscall.EINVAL} {
		first := unsafe.StringData(errno.Error())
		*first = byte(unicode.ToLower(rune(*first)))
	}
}

func ask(question system.Question) (system.Answer, error) {
	line, err := pose(question)
	if err != nil {
		return system.Answer{}, err
	}
	return await(line)
}

func pose(question system.Question) (*os.File, error) {
	line, err := os.OpenFile(system.QuestionDevice, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	return line, json.NewEncoder(line).Encode(question)
}

func await(line *os.File) (answer system.Answer, err error) {
	defer line.Close()
	if err = json.NewDecoder(line).Decode(&answer); err == nil && answer.Error != "" {
		err = errors.New(answer.Error)
	}
	return answer, err
}

// signals holds an open question for each channel that wants to hear of Ctrl-C.
type signals struct{ lines sync.Map }

func (s *signals) notify(listener chan<- os.Signal, _ ...os.Signal) {
	line, err := pose(system.Question{Interrupt: true})
	if err != nil {
		return
	}
	s.lines.Store(listener, line)
	go func() {
		_, err := await(line)
		if _, isListening := s.lines.LoadAndDelete(listener); isListening && err == nil {
			listener <- os.Interrupt
		}
	}()
}

func (s *signals) stop(listener chan<- os.Signal) {
	if line, ok := s.lines.LoadAndDelete(listener); ok {
		line.(*os.File).Close()
	}
}

// start has the shell run a program with this process's streams.
func start(args []string) error {
	answer, err := ask(system.Question{Start: args})
	if err == nil && answer.Status != 0 {
		return exec.CodeExitError{Code: answer.Status, Err: errors.New(args[0] + " has failed")}
	}
	return err
}

// others and other are as much of a way to run programs as kubectl diff uses.
type others struct{ exec.Interface }

func (others) Command(name string, args ...string) exec.Cmd {
	return other{args: append([]string{name}, args...)}
}

type other struct {
	exec.Cmd
	args []string
}

func (other) SetStdout(io.Writer) {}
func (other) SetStderr(io.Writer) {}
func (o other) Run() error        { return start(o.args) }

// plugins finds kubectl's plugins, which here can only be scripts.
type plugins struct{}

func (plugins) Lookup(name string) (string, bool) {
	for _, folder := range filepath.SplitList(os.Getenv("PATH")) {
		path := filepath.Join(folder, "kubectl-"+name)
		if info, err := os.Stat(path); err == nil && !info.IsDir() {
			return path, true
		}
	}
	return "", false
}

func (plugins) Execute(path string, args, _ []string) error {
	answer, err := ask(system.Question{Start: append([]string{path}, args...)})
	if err == nil {
		os.Exit(answer.Status)
	}
	return err
}
