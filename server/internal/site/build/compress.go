package build

import (
	"bytes"
	"compress/gzip"
	"context"
	"maps"
	"os"
	"path"
	"path/filepath"

	"github.com/andybalholm/brotli"
)

// compressOnce keeps the last result in the folder, under the digest of what was compressed.
func compressOnce(folder, extension string, content []byte, compress func() ([]byte, error)) ([]byte, error) {
	kept := filepath.Join(folder, digest(content)+extension)
	if compressed, err := os.ReadFile(kept); err == nil {
		return compressed, nil
	}
	entries, _ := os.ReadDir(folder) // Whatever is wrong with the folder, writing to it reports.
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) == extension {
			_ = os.Remove(filepath.Join(folder, entry.Name()))
		}
	}
	compressed, err := compress()
	if err != nil {
		return nil, err
	}
	// A build that is interrupted must not leave half a file under the final name.
	if err := os.WriteFile(kept+".part", compressed, 0o644); err != nil {
		return nil, err
	}
	return compressed, os.Rename(kept+".part", kept)
}

// tightlyGzipped compresses a file with libdeflate, which takes three times as long as gzipped and saves a twentieth.
func tightlyGzipped(ctx context.Context, root, file string) ([]byte, error) {
	const script = `import { readFileSync } from "node:fs"; import { gzip } from "libdeflate";
		process.stdout.write(gzip(readFileSync(process.argv[1]), 10));`
	return Run(ctx, root, nil, "node", "--input-type=module", "--eval", script, file)
}

// quicklyBrotlied compresses a file with Node's brotli. The two levels above this one take many minutes.
func quicklyBrotlied(ctx context.Context, root, file string) ([]byte, error) {
	const script = `import { readFileSync } from "node:fs"; import { brotliCompressSync, constants } from "node:zlib";
		const params = { [constants.BROTLI_PARAM_QUALITY]: 9, [constants.BROTLI_PARAM_LGWIN]: 24 };
		process.stdout.write(brotliCompressSync(readFileSync(process.argv[1]), { params }));`
	return Run(ctx, root, nil, "node", "--input-type=module", "--eval", script, file)
}

func gzipped(content []byte) []byte {
	var compressed bytes.Buffer
	// The last level takes a quarter longer, to save a thousandth.
	writer, _ := gzip.NewWriterLevel(&compressed, gzip.BestCompression-1) // It fails only for an unknown level.
	_, _ = writer.Write(content)                                          // Writes to a buffer cannot fail.
	_ = writer.Close()
	return compressed.Bytes()
}

func brotlied(content []byte) []byte {
	var compressed bytes.Buffer
	writer := brotli.NewWriterOptions(&compressed, brotli.WriterOptions{Quality: brotli.BestCompression, LGWin: 24})
	_, _ = writer.Write(content)
	_ = writer.Close()
	return compressed.Bytes()
}

// precompress leaves out index.html, which an export rewrites.
func (f Files) precompress(withBrotli bool) {
	for name, content := range maps.Clone(f) {
		if extension := path.Ext(name); len(content) < 1024 || extension != ".js" && extension != ".css" && extension != ".json" {
			continue
		}
		f[name+".gz"] = gzipped(content)
		if withBrotli {
			f[name+".br"] = brotlied(content)
		}
	}
}
