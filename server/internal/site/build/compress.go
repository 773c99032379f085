package build

import (
	"bytes"
	"compress/gzip"
	"context"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
)

// These scripts each define compress, from bytes to bytes. Go's own encoders for xz make much larger files.
const (
	// A decoder holds the whole dictionary, so a larger one would cost a phone more memory than it saves download.
	xzScript = `import SevenZip from "7z-wasm";
		async function compress(bytes) {
			const zip = await SevenZip({ print() {} });
			zip.FS.writeFile("in", bytes);
			zip.callMain(["a", "-txz", "-mmt=off", "-mcrc=4", "-m0=LZMA2:d=32m:fb=273", "out.xz", "in"]);
			return zip.FS.readFile("out.xz");
		}`
	brotliScript = `import { brotliCompressSync, constants } from "node:zlib";
		const brotli = (quality) => (bytes) =>
			brotliCompressSync(bytes, { params: { [constants.BROTLI_PARAM_QUALITY]: quality, [constants.BROTLI_PARAM_LGWIN]: 24 } });`
	quickBrotliScript = brotliScript + "const compress = brotli(5);"
	bestBrotliScript  = brotliScript + "const compress = brotli(11);"
)

// compressInNode compresses each file with one of those scripts.
func compressInNode(ctx context.Context, root, script string, files Files) (Files, error) {
	folder, err := os.MkdirTemp("", "kubepen-compress-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(folder)
	if err := files.Write(folder); err != nil {
		return nil, err
	}
	script += `import { readFileSync, writeFileSync } from "node:fs";
		const [, folder, ...names] = process.argv;
		for (const path of names.map((name) => folder + "/" + name)) writeFileSync(path, await compress(readFileSync(path)));`
	args := slices.AppendSeq([]string{"--input-type=module", "--eval", script, folder}, maps.Keys(files))
	if _, err := Run(ctx, root, nil, "node", args...); err != nil {
		return nil, err
	}
	return Read(os.DirFS(folder))
}

// compressOnce compresses one content with such a script. It keeps the last result in the folder, under the content's digest.
func compressOnce(ctx context.Context, root, script, folder, extension string, content []byte) ([]byte, error) {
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
	packed, err := compressInNode(ctx, root, script, Files{"content": content})
	if err != nil {
		return nil, err
	}
	// A build that is interrupted must not leave half a file under the final name.
	if err := os.WriteFile(kept+".part", packed["content"], 0o644); err != nil {
		return nil, err
	}
	return packed["content"], os.Rename(kept+".part", kept)
}

// precompress adds the copies of scripts and styles that a host may send in their place. It leaves out index.html,
// which an export rewrites.
func (f Files) precompress(ctx context.Context, options Options) error {
	texts := maps.Clone(f)
	maps.DeleteFunc(texts, func(name string, content []byte) bool {
		return len(content) < 1024 || !slices.Contains([]string{".js", ".css", ".json"}, path.Ext(name))
	})
	for name, content := range texts {
		var packed bytes.Buffer
		writer, _ := gzip.NewWriterLevel(&packed, gzip.BestCompression) // The level is valid, and a buffer takes every write.
		_, _ = writer.Write(content)
		_ = writer.Close()
		f[name+".gz"] = packed.Bytes()
	}
	if !options.Brotli {
		return nil
	}
	packed, err := compressInNode(ctx, options.Root, bestBrotliScript, texts)
	for name, content := range packed {
		f[name+".br"] = content
	}
	return err
}
