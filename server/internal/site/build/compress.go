package build

import (
	"bytes"
	"context"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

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

// gzipped compresses files with libdeflate, which saves a twentieth on Go's own compressor.
func gzipped(ctx context.Context, root string, files Files) (Files, error) {
	folder, err := os.MkdirTemp("", "kubepen-gzip-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(folder)
	if err := files.Write(folder); err != nil {
		return nil, err
	}
	const script = `import { readFileSync, writeFileSync } from "node:fs"; import { gzip } from "libdeflate";
		const [, folder, ...names] = process.argv;
		for (const path of names.map((name) => folder + "/" + name)) writeFileSync(path, gzip(readFileSync(path), 10));`
	args := slices.AppendSeq([]string{"--input-type=module", "--eval", script, folder}, maps.Keys(files))
	if _, err := Run(ctx, root, nil, "node", args...); err != nil {
		return nil, err
	}
	return Read(os.DirFS(folder))
}

// quicklyBrotlied compresses a file with Node's brotli. The two levels above this one take many minutes.
func quicklyBrotlied(ctx context.Context, root, file string) ([]byte, error) {
	const script = `import { readFileSync } from "node:fs"; import { brotliCompressSync, constants } from "node:zlib";
		const params = { [constants.BROTLI_PARAM_QUALITY]: 9, [constants.BROTLI_PARAM_LGWIN]: 24 };
		process.stdout.write(brotliCompressSync(readFileSync(process.argv[1]), { params }));`
	return Run(ctx, root, nil, "node", "--input-type=module", "--eval", script, file)
}

func brotlied(content []byte) []byte {
	var compressed bytes.Buffer
	writer := brotli.NewWriterOptions(&compressed, brotli.WriterOptions{Quality: brotli.BestCompression, LGWin: 24})
	_, _ = writer.Write(content)
	_ = writer.Close()
	return compressed.Bytes()
}

// precompress leaves out index.html, which an export rewrites.
func (f Files) precompress(ctx context.Context, options Options) error {
	texts := maps.Clone(f)
	maps.DeleteFunc(texts, func(name string, content []byte) bool {
		return len(content) < 1024 || !slices.Contains([]string{".js", ".css", ".json"}, path.Ext(name))
	})
	packed, err := gzipped(ctx, options.Root, texts)
	for name, content := range packed {
		f[name+".gz"] = content
		if options.Brotli {
			f[name+".br"] = brotlied(texts[name])
		}
	}
	return err
}
