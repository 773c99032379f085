package shell

import (
	"bytes"
	"io"
)

// stream is what a descriptor leads to. Both methods may make the task wait.
type stream interface {
	// read returns some bytes, or none at the end. With oneLine it goes no further than a newline.
	read(t *task, oneLine bool) []byte
	write(t *task, data []byte) error
}

// descriptors holds nil for one that is closed.
type descriptors [10]stream

// piece returns the start of data that one read takes.
func piece(data []byte, oneLine bool) []byte {
	data = data[:min(len(data), pipeSize)]
	if end := bytes.IndexByte(data, '\n'); oneLine && end >= 0 {
		return data[:end+1]
	}
	return data
}

type pipe struct {
	data []byte
	// isEnded is set once the writer has left, and isBroken once the reader has.
	isEnded, isBroken bool
}

func (p *pipe) read(t *task, oneLine bool) []byte {
	t.until(func() bool { return len(p.data) > 0 || p.isEnded })
	taken := piece(p.data, oneLine)
	p.data = p.data[len(taken):]
	return taken
}

func (p *pipe) write(t *task, data []byte) error {
	t.until(func() bool { return len(p.data) < pipeSize || p.isBroken })
	if p.isBroken {
		panic(killed(sigPipe))
	}
	p.data = append(p.data, data...)
	return nil
}

// outlet leads out of the process.
type outlet struct{ to io.Writer }

func (outlet) read(*task, bool) []byte { return nil }

func (o outlet) write(t *task, data []byte) error {
	t.run.printed += len(data)
	_, _ = o.to.Write(data) // A process does not learn of a reader that has left.
	return nil
}

type null struct{}

func (null) read(*task, bool) []byte   { return nil }
func (null) write(*task, []byte) error { return nil }

// capture collects the output of $(...).
type capture struct{ data []byte }

func (*capture) read(*task, bool) []byte { return nil }

func (c *capture) write(t *task, data []byte) error {
	if c.data = append(c.data, data...); len(c.data) > maxValue {
		t.abort(lackOfRoom)
	}
	return nil
}

const lackOfRoom = "room for a value of more than 1 MiB"

// handle is an open file.
type handle struct {
	node                  *node
	offset                int
	isWritable, isAppends bool
}

func (h *handle) read(_ *task, oneLine bool) []byte {
	disk.Lock()
	defer disk.Unlock()
	h.offset = min(h.offset, len(h.node.data))
	taken := bytes.Clone(piece(h.node.data[h.offset:], oneLine))
	h.offset += len(taken)
	return taken
}

func (h *handle) write(t *task, data []byte) error {
	if !h.isWritable {
		return errBadFile
	}
	disk.Lock()
	defer disk.Unlock()
	n := h.node
	if h.isAppends || h.offset > len(n.data) {
		h.offset = len(n.data)
	}
	if err := n.charge(max(len(n.data), h.offset+len(data))); err != nil {
		return err
	}
	n.data = append(n.data, data[copy(n.data[h.offset:], data):]...)
	h.offset, n.modified = h.offset+len(data), t.run.now
	for follower := range n.followers {
		if follower.run != t.run {
			follower.run.spec.Wake()
		}
	}
	return nil
}

// awaitChange returns once the file has another length than what has been read of it.
func (h *handle) awaitChange(t *task) {
	disk.Lock()
	if h.node.followers == nil {
		h.node.followers = map[*task]bool{}
	}
	h.node.followers[t] = true
	disk.Unlock()
	defer func() {
		disk.Lock()
		defer disk.Unlock()
		delete(h.node.followers, t)
	}()
	t.until(func() bool {
		disk.Lock()
		defer disk.Unlock()
		if len(h.node.data) < h.offset {
			h.offset = 0
		}
		return len(h.node.data) > h.offset
	})
}
