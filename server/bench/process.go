package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"
)

// process is a cluster that the benchmark started.
type process struct {
	*exec.Cmd
	ended chan error
}

// launch runs a command, and returns once it has written its kubeconfig.
func launch(kubeconfig string, command []string) (*process, error) {
	if _, err := os.Stat(kubeconfig); kubeconfig == "" || err == nil {
		return nil, fmt.Errorf("%q must name a kubeconfig that does not exist until the cluster is started", kubeconfig)
	}
	p := &process{exec.Command(command[0], command[1:]...), make(chan error, 1)}
	var output bytes.Buffer
	p.Stdout, p.Stderr = &output, &output
	if err := p.Start(); err != nil {
		return nil, err
	}
	go func() { p.ended <- p.Wait() }()
	for {
		select {
		case err := <-p.ended:
			return nil, fmt.Errorf("%s ended before it was ready: %w\n%s", command, err, &output)
		case <-time.After(time.Millisecond):
			if info, err := os.Stat(kubeconfig); err == nil && info.Size() > 0 {
				return p, nil
			}
		}
	}
}

func (p *process) stop() {
	_ = p.Process.Signal(syscall.SIGTERM) // It fails only if the process has ended.
	<-p.ended
}

// memory is the resident size of the process and its children, in bytes.
func (p *process) memory() (bytes float64, err error) {
	table, err := exec.Command("ps", "-A", "-o", "pid=,ppid=,rss=").Output()
	for line := range strings.Lines(string(table)) {
		var pid, parent, kibibytes int
		if _, err := fmt.Sscan(line, &pid, &parent, &kibibytes); err == nil && (pid == p.Process.Pid || parent == p.Process.Pid) {
			bytes += float64(kibibytes) * 1024
		}
	}
	return bytes, err
}
