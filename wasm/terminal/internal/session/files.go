//go:build wasip1

package session

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/kubepen/kubepen/wasm/terminal/internal/command"
	"github.com/kubepen/kubepen/wasm/terminal/internal/host"
	"github.com/kubepen/kubepen/wasm/terminal/internal/network"
	"github.com/kubepen/kubepen/wasm/terminal/internal/system"
)

const kubeconfig = `apiVersion: v1
clusters:
- cluster:
    server: https://` + system.ClusterHost + `
  name: kubepen
contexts:
- context:
    cluster: kubepen
    user: admin
  name: kubepen
current-context: kubepen
kind: Config
users:
- name: admin
  user:
    token: ` + network.Token + "\n"

// unkept are the folders of whose content the host is not told.
var unkept = []string{"/tmp", "/dev", system.Home + "/.kube/cache", system.Home + "/.cache"}

// furnish makes the files of a new shell. A tree that is empty has room for them.
func (s *Session) furnish() {
	for _, folder := range []string{"/tmp", system.Home + "/.kube", "/usr/local/bin"} {
		_ = s.files.MkdirAll(folder, 0o755)
	}
	_ = s.files.WriteFile(system.Home+"/.kube/config", []byte(kubeconfig), 0o600)
	s.files.Changes()
}

func (s *Session) changeFile(question host.Message, data []byte) {
	name := path.Clean(question.Path)
	if !path.IsAbs(name) {
		name = path.Join(s.shell.Folder(), name)
	}
	var err error
	switch mode := fs.FileMode(question.Mode).Perm(); {
	case question.Type == host.Remove:
		err = s.files.RemoveAll(name)
	case question.IsFolder:
		err = s.files.MkdirAll(name, cmp.Or(mode, 0o755))
	default:
		if err = s.files.MkdirAll(path.Dir(name), 0o755); err == nil {
			err = s.files.WriteFile(name, data, 0o644)
		}
		if err == nil && mode != 0 {
			err = s.files.Chmod(name, mode)
		}
	}
	s.tellChanges()
	answer := host.Message{Type: host.Answer, ID: question.ID}
	if err != nil {
		answer.Error = err.Error()
	}
	host.Send(answer, nil)
}

func (s *Session) tellChanges() {
	s.telling.Lock()
	defer s.telling.Unlock()
	for _, name := range s.files.Changes() {
		if slices.ContainsFunc(unkept, func(folder string) bool { return strings.HasPrefix(name+"/", folder+"/") }) {
			continue
		}
		info, err := s.files.Stat(name)
		if err != nil {
			host.Send(host.Message{Type: host.Removed, Path: name}, nil)
			continue
		}
		data, _ := s.files.ReadFile(name) // A folder has none.
		host.Send(host.Message{Type: host.Changed, Path: name, Mode: int(info.Mode().Perm()), IsFolder: info.IsDir()}, data)
	}
}

type edited struct {
	text    []byte
	failure string
}

// lastEdit counts down, since Cancel takes the ids of requests too.
var lastEdit atomic.Int32

func (s *Session) edit(ctx context.Context, name string, text []byte) ([]byte, error) {
	if !s.settings.Editor {
		command.Lacks(ctx, "command", "an editor")
		return nil, errors.New(`there is no editor here: use kubectl patch, or set KUBE_EDITOR to a command such as "sed -i s/old/new/"`)
	}
	id, done := int(lastEdit.Add(-1)), make(chan edited, 1)
	s.edits.Store(id, done)
	defer s.edits.Delete(id)
	host.Send(host.Message{Type: host.Edit, ID: id, Job: network.OriginOf(ctx).Job, Path: name}, text)
	select {
	case <-ctx.Done():
		host.Send(host.Message{Type: host.Cancel, ID: id}, nil)
		return nil, ctx.Err()
	case result := <-done:
		if result.failure != "" {
			// As after :q!, the file stays as it was.
			return text, nil
		}
		return result.text, nil
	}
}
