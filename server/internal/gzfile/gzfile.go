// Package gzfile reads and writes a file that is compressed if its name ends with .gz, as the large records of a
// real cluster's answers are.
package gzfile

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"os"
	"strings"
)

// Read returns a file's content, unpacked.
func Read(path string) ([]byte, error) {
	content, err := os.ReadFile(path)
	if err != nil || !strings.HasSuffix(path, ".gz") {
		return content, err
	}
	unpacker, err := gzip.NewReader(bytes.NewReader(content))
	if err == nil {
		content, err = io.ReadAll(unpacker)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return content, nil
}

// Write replaces a file's content.
func Write(path string, content []byte) error {
	if strings.HasSuffix(path, ".gz") {
		var packed bytes.Buffer
		packer := gzip.NewWriter(&packed)
		_, _ = packer.Write(content) // Writes to a buffer cannot fail.
		_ = packer.Close()
		content = packed.Bytes()
	}
	return os.WriteFile(path, content, 0o644)
}
