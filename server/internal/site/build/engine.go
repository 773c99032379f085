package build

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/andybalholm/brotli"

	"github.com/kubepen/kubepen/server/internal/site/trim"
)

// engineBudget is the most that the engine may weigh, in gzipped bytes.
const engineBudget = 12_000_000

// engine is the WebAssembly program. It ships compressed, since static hosts may neither compress it nor take a file
// of its size.
type engine struct {
	size   int
	gzip   []byte
	brotli []byte
	// support is the Go release's wasm_exec.js, which must match the compiler.
	support []byte
}

func buildEngine(ctx context.Context, options Options) (engine, error) {
	folder := filepath.Join(options.Root, ".cache", "engine")
	program := filepath.Join(folder, "engine.wasm")
	if !options.ReuseEngine {
		fmt.Fprintln(options.Log, "Compiling the engine. The first time takes some minutes.")
		if err := compileEngine(ctx, options.Root, program); err != nil {
			return engine{}, err
		}
	}
	wasm, err := os.ReadFile(program)
	if err != nil {
		return engine{}, fmt.Errorf("no engine has been built yet: %w", err)
	}
	if wasm, err = trim.JoinData(wasm); err != nil {
		return engine{}, err
	}
	built := engine{size: len(wasm)}
	if built.support, err = supportScript(ctx, options.Root); err != nil {
		return engine{}, err
	}
	if built.gzip, err = compressOnce(folder, ".gz", wasm, gzipped); err != nil {
		return engine{}, err
	}
	fmt.Fprintf(options.Log, "The engine is %.2f MB gzipped (%.1f MB unpacked); its budget is %.1f MB.\n",
		float64(len(built.gzip))/1e6, float64(len(wasm))/1e6, engineBudget/1e6)
	if options.Brotli {
		if built.brotli, err = compressOnce(folder, ".br", wasm, brotlied); err != nil {
			return engine{}, err
		}
		fmt.Fprintf(options.Log, "With brotli it is %.2f MB.\n", float64(len(built.brotli))/1e6)
	}
	return built, nil
}

// notInlined is compiled without inlining, which makes it much smaller. The runtime, reflection and JSON, where a
// request spends most of its time, are left out.
var notInlined = []string{"k8s.io/...", "github.com/...", "google.golang.org/...", "golang.org/...", "go.opentelemetry.io/...", "go.yaml.in/...", "cel.dev/...", "net/...", "crypto/tls", "crypto/x509"}

func compileEngine(ctx context.Context, root, program string) error {
	target := []string{"GOOS=js", "GOARCH=wasm", "GOWORK=off"}
	// grpcnotrace keeps out text/template, whose reflection would make the linker keep every method.
	const tags = "-tags=grpcnotrace"
	listing, err := Run(ctx, root, target, "go", "list", tags, "-deps", "-json="+trim.ListFields, "./wasm")
	if err != nil {
		return err
	}
	modFile, err := trim.Modules(root, ".cache/modules", listing)
	if err != nil {
		return err
	}
	args := []string{"build", tags, "-modfile", modFile, "-trimpath", "-buildvcs=false", "-ldflags=-s -w", "-o", program}
	for _, packages := range notInlined {
		args = append(args, "-gcflags="+packages+"=-l")
	}
	_, err = Run(ctx, root, target, "go", append(args, "./wasm")...)
	return err
}

// CheckBudget fails for a site whose engine weighs too much. It is the project's check on itself, so a build on a
// user's machine, whose Go may be another, does not make it.
func CheckBudget(site Files) error {
	for name, content := range site {
		if over := len(content) - engineBudget; over > 0 && strings.HasSuffix(name, ".wasm.gz") {
			return fmt.Errorf("the engine is %d bytes over its budget", over)
		}
	}
	return nil
}

func supportScript(ctx context.Context, root string) ([]byte, error) {
	goroot, err := Run(ctx, root, nil, "go", "env", "GOROOT")
	if err != nil {
		return nil, err
	}
	return os.ReadFile(filepath.Join(string(bytes.TrimSpace(goroot)), "lib", "wasm", "wasm_exec.js"))
}

// compressOnce keeps the last result in the folder, under the digest of what was compressed.
func compressOnce(folder, extension string, content []byte, compress func([]byte) []byte) ([]byte, error) {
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
	compressed := compress(content)
	// A build that is interrupted must not leave half a file under the final name.
	if err := os.WriteFile(kept+".part", compressed, 0o644); err != nil {
		return nil, err
	}
	return compressed, os.Rename(kept+".part", kept)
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
