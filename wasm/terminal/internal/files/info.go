package files

import (
	"io/fs"
	"time"
)

// info is what a node was when it was looked at, as an fs.FileInfo.
type info struct {
	name     string
	size     int64
	mode     fs.FileMode
	modified time.Time
	inode    uint64
}

func (n *node) describe() info { return info{n.name, int64(len(n.data)), n.mode, n.modified, n.inode} }

func (i info) Name() string       { return i.name }
func (i info) Size() int64        { return i.size }
func (i info) Mode() fs.FileMode  { return i.mode }
func (i info) ModTime() time.Time { return i.modified }
func (i info) IsDir() bool        { return i.mode.IsDir() }
func (i info) Sys() any           { return i.inode }
