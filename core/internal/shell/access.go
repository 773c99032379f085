package shell

import (
	"errors"
	"io/fs"
	"path"
	"slices"
)

// This file has a command's system calls on files.

const mayRead, mayWrite, mayRun fs.FileMode = 4, 2, 1

// unknownFile is the error for a file that is missing here, but may be in the image.
type unknownFile string

func (unknownFile) Error() string {
	return string(errMissing) + " (containers are simulated, and have none of their image's files)"
}

func (unknownFile) Unwrap() error { return errMissing }

func (u User) may(do fs.FileMode, i info) bool {
	switch {
	case u.UID == 0:
		return do != mayRun || i.mode&0o111 != 0
	case u.UID == i.uid:
		return i.mode&(do<<6) != 0
	case u.GID == i.gid || slices.Contains(u.Groups, i.gid):
		return i.mode&(do<<3) != 0
	}
	return i.mode&do != 0
}

func (c *command) absolute(name string) string {
	if path.IsAbs(name) {
		return path.Clean(name)
	}
	return path.Join(c.dir, name)
}

// at calls act, under the lock, with the place that a name leads to. If the outcome rests on a file that only the
// image could have, a process that stops at a lack does.
func (c *command) at(name string, act func(place, error) error) error {
	if name == "" {
		return errMissing
	}
	disk.Lock()
	p, err := c.run.spec.Files.find(c.absolute(name))
	err = act(p, err)
	disk.Unlock()
	if !p.unknown || !errors.Is(err, errMissing) {
		return err
	}
	if c.run.spec.StopAtLack {
		c.abort("the file " + c.absolute(name))
	}
	return unknownFile(name)
}

func (c *command) stat(name string) (i info, err error) {
	err = c.at(name, func(p place, err error) error {
		if err == nil {
			i = p.info()
		}
		return err
	})
	return i, err
}

// exists is stat for a command that is about to make the file, and so does not care what the image has.
func (c *command) exists(name string) (i info, isThere bool) {
	_ = c.at(name, func(p place, err error) error {
		if isThere = err == nil; isThere {
			i = p.info()
		}
		return nil
	})
	return i, isThere
}

func (c *command) readDir(name string) (infos []info, err error) {
	err = c.at(name, func(p place, err error) error {
		switch {
		case err != nil:
			return err
		case !p.node.mode.IsDir():
			return errNotDir
		}
		infos = c.run.spec.Files.list(p)
		return nil
	})
	c.spend(len(infos))
	return infos, err
}

// device returns the stream that a name in /dev or /proc stands for, or nil.
func (c *command) device(name string) stream {
	switch c.absolute(name) {
	case "/dev/null":
		return null{}
	case "/dev/stdin":
		return c.fds[0]
	case "/dev/stdout":
		return c.fds[1]
	case "/dev/stderr":
		return c.fds[2]
	case "/proc/1/fd/1", "/proc/1/fd/2":
		return outlet{c.run.spec.Log}
	}
	return nil
}

func (c *command) open(name string) (stream, error) {
	if device := c.device(name); device != nil {
		return device, nil
	}
	i, err := c.stat(name)
	switch {
	case err != nil:
		return nil, err
	case i.IsDir():
		return nil, errIsDir
	case !c.run.spec.User.may(mayRead, i):
		return nil, errDenied
	case i.node.load != nil:
		return &pipe{data: i.node.load(c.run.now), isEnded: true}, nil
	}
	return &handle{node: i.node}, nil
}

// checkWrite is for a caller that holds the lock. It takes a place's file, or its parent to add or remove that.
func (c *command) checkWrite(p place, target *node) error {
	switch {
	case p.readOnly:
		return errReadOnly
	case !c.run.spec.User.may(mayWrite, place{node: target}.info()):
		return errDenied
	}
	return nil
}

// add makes the missing last part of a place.
func (c *command) add(p place, mode fs.FileMode) (*node, error) {
	if p.parent == nil {
		return nil, errMissing
	}
	user := c.run.spec.User
	// A directory that the image may have too may hold its files.
	n := &node{volume: p.parent.volume, mode: mode, uid: user.UID, gid: user.GID, modified: c.run.now, partial: p.unknown}
	if err := c.checkWrite(p, p.parent); err != nil {
		return nil, err
	}
	if err := n.charge(0); err != nil {
		return nil, err
	}
	return p.parent.attach(path.Base(p.path), n), nil
}

func (c *command) create(name string, appends bool) (stream, error) {
	if device := c.device(name); device != nil {
		return device, nil
	}
	h := &handle{isWritable: true, isAppends: appends}
	return h, c.at(name, func(p place, err error) error {
		switch h.node = p.node; {
		case errors.Is(err, errMissing):
			h.node, err = c.add(p, 0o644)
			return err
		case err != nil:
			return err
		case p.node.mode.IsDir():
			return errIsDir
		}
		if err := c.checkWrite(p, p.node); err != nil {
			return err
		}
		if p.node.modified = c.run.now; appends {
			return nil
		}
		p.node.data = nil
		return p.node.charge(0)
	})
}

func (c *command) makeDir(name string) error {
	return c.at(name, func(p place, err error) error {
		if errors.Is(err, errMissing) {
			_, err = c.add(p, fs.ModeDir|0o755)
		} else if err == nil {
			err = errExists
		}
		return err
	})
}

// remove takes a file away, or a directory with all that is in it.
func (c *command) remove(name string) error {
	return c.at(name, func(p place, err error) error {
		switch {
		case err != nil:
			return err
		case p.mounted || p.parent.children[path.Base(p.path)] != p.node:
			return errBusy
		}
		if err = c.checkWrite(p, p.parent); err == nil {
			p.parent.unlink(path.Base(p.path))
		}
		return err
	})
}

func (c *command) setMode(name string, change func(fs.FileMode) fs.FileMode) error {
	return c.at(name, func(p place, err error) error {
		switch uid := c.run.spec.User.UID; {
		case err != nil:
			return err
		case p.readOnly:
			return errReadOnly
		case uid != 0 && uid != p.node.uid:
			return errno("Operation not permitted")
		}
		p.node.mode = p.node.mode&^fs.ModePerm | change(p.node.mode.Perm())
		return nil
	})
}
