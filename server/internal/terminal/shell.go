package terminal

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"slices"
	"time"
)

const (
	// timeLimit is for one script, in real time.
	timeLimit   = 2 * time.Minute
	outputLimit = 1 << 20
)

// message has those fields of wasm/terminal/internal/host's Message that this host uses.
type message struct {
	Type     string        `json:"type"`
	ID       int           `json:"id,omitempty"`
	Script   string        `json:"script,omitempty"`
	Status   int           `json:"status,omitempty"`
	Error    string        `json:"error,omitempty"`
	Wait     time.Duration `json:"wait,omitempty"`
	Path     string        `json:"path,omitempty"`
	Method   string        `json:"method,omitempty"`
	URL      string        `json:"url,omitempty"`
	Headers  http.Header   `json:"headers,omitempty"`
	Settings *settings     `json:"settings,omitempty"`
	Missing  []Missing     `json:"missing,omitempty"`

	data []byte
}

type settings struct {
	Addresses  []string `json:"addresses"`
	Repeatable bool     `json:"repeatable"`
}

// Missing is something that a script needed and that the shell lacks, whether or not the script went on.
type Missing struct {
	// Line counts from 1 in the script.
	Line int
	// Kind is "command", "flag" or "network".
	Kind, Name string
}

// Ending is what came of a script.
type Ending struct {
	// Output has both streams, in the order of their writing.
	Output  string
	Status  int
	Missing []Missing
}

// Shell keeps its variables, folder and files from one script to the next. It runs only during a call, and is of no more
// use once Run has failed.
type Shell struct {
	program   *Program
	ctx       context.Context
	stop      context.CancelCauseFunc
	instance  *instance
	processes map[int]*instance
	// current is the process whose memory the shell can reach.
	current *instance

	cluster http.Handler
	mirrors map[string]fs.FS
	// requests has the function that gives up each one.
	requests map[int]context.CancelFunc
	// answers come from the goroutines that serve requests, and sent is what the program has sent.
	answers chan message
	sent    []message
	lastID  int
}

// Open starts a shell. Its commands reach the cluster, and each mirror's files at the addresses that start with its key.
func (p *Program) Open(ctx context.Context, cluster http.Handler, mirrors map[string]fs.FS) (*Shell, error) {
	s := &Shell{
		program: p, cluster: cluster, mirrors: mirrors,
		processes: map[int]*instance{}, requests: map[int]context.CancelFunc{}, answers: make(chan message, 256),
	}
	s.ctx, s.stop = context.WithCancelCause(ctx)
	var err error
	if s.instance, err = p.start(s); err == nil {
		_, err = s.instance.call("become_shell")
	}
	if err == nil {
		err = s.deliver(message{Type: "open", Settings: &settings{slices.Collect(maps.Keys(mirrors)), true}})
	}
	return s, err
}

// Close ends the shell's processes and requests.
func (s *Shell) Close() {
	s.stop(nil)
	for _, process := range s.processes {
		process.close()
	}
	s.instance.close()
}

// Write makes a file, and the folders above it. A relative path is from the current folder.
func (s *Shell) Write(path string, data []byte) error {
	answer, err := s.ask(message{Type: "write", Path: path, data: data})
	if err == nil && answer.Error != "" {
		err = errors.New(answer.Error)
	}
	return err
}

// Run runs a script with no terminal and no input.
func (s *Shell) Run(script string) (Ending, error) {
	exit, err := s.ask(message{Type: "run", Script: script}, message{Type: "endInput"})
	return Ending{string(exit.data), exit.Status, exit.Missing}, err
}

// ask gives the end of a question or a job, with the job's output as its bytes.
func (s *Shell) ask(messages ...message) (message, error) {
	limit := time.AfterFunc(timeLimit, func() { s.stop(fmt.Errorf("the commands did not end within %s", timeLimit)) })
	defer limit.Stop()
	s.lastID++
	for _, next := range messages {
		next.ID = s.lastID
		s.fail(s.deliver(next))
	}
	var output []byte
	for s.ctx.Err() == nil {
		if len(s.sent) == 0 {
			s.fail(s.step())
			continue
		}
		next := s.sent[0]
		switch s.sent = s.sent[1:]; next.Type {
		case "exit", "answer":
			next.data = output
			return next, nil
		case "output":
			// What a command in the background prints later belongs to no step.
			if next.ID == s.lastID {
				output = append(output, next.data...)
			}
			if len(output) > outputLimit {
				s.stop(fmt.Errorf("the commands printed more than %d MiB", outputLimit>>20))
			}
			s.fail(s.deliver(message{Type: "shown"}))
		case "request":
			s.request(next)
		case "cancel":
			s.forget(next.ID)
		case "step":
			s.fail(s.stepProcess(next.ID))
		case "release":
			if process := s.processes[next.ID]; process != nil {
				process.close()
				delete(s.processes, next.ID)
			}
		}
	}
	return message{}, context.Cause(s.ctx)
}

func (s *Shell) fail(err error) {
	if err != nil {
		s.stop(fmt.Errorf("the shell has crashed: %w", err))
	}
}

// receive must only queue a message, since the program is in the middle of a call.
func (s *Shell) receive(text, data []byte) {
	received := message{data: bytes.Clone(data)}
	if err := json.Unmarshal(text, &received); err != nil {
		panic(err)
	}
	s.sent = append(s.sent, received)
}

func (s *Shell) deliver(next message) error {
	if next.Type == "end" {
		s.forget(next.ID)
	}
	text, _ := json.Marshal(next) // Strings and numbers always marshal.
	address, err := s.instance.call("inbox", uint64(len(text)+len(next.data)))
	if err != nil {
		return err
	}
	s.instance.memory.Write(uint32(address), slices.Concat(text, next.data))
	_, err = s.instance.call("deliver", uint64(len(text)))
	return err
}

// step runs the shell's instance. If that has nothing to do or to say, it waits for news.
func (s *Shell) step() error {
	for range len(s.answers) {
		if err := s.deliver(<-s.answers); err != nil {
			return err
		}
	}
	isBusy, err := s.instance.step()
	size := uint64(s.instance.memory.Size())
	for _, process := range s.processes {
		size += uint64(process.memory.Size())
	}
	if size > memoryLimit {
		s.stop(fmt.Errorf("the commands took more than %d GiB of memory", memoryLimit>>30))
	}
	if err != nil || isBusy || len(s.sent) > 0 {
		return err
	}
	var due <-chan time.Time
	if s.instance.wait > 0 {
		due = time.After(s.instance.wait)
	}
	select {
	case answer := <-s.answers:
		return s.deliver(answer)
	case <-due:
	case <-s.ctx.Done():
	}
	return nil
}

func (s *Shell) stepProcess(id int) error {
	_, err := s.instance.call("enter", uint64(id))
	if err != nil {
		return err
	}
	if s.current = s.processes[id]; s.current == nil {
		if s.current, err = s.program.start(s); err != nil {
			return err
		}
		s.processes[id] = s.current
		_, err = s.current.call("become_process")
	}
	if err == nil {
		_, err = s.current.step()
	}
	stepped := message{Type: "stepped", ID: id, Wait: s.current.wait}
	if s.current = nil; err != nil {
		stepped.Error = err.Error()
	}
	return s.deliver(stepped)
}
