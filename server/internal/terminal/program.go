// Package terminal runs the terminal's WebAssembly program on wazero, for kubepen check. The program gets the calls that
// wasm/terminal/internal/host defines, and none of them leads to a file, a socket or a variable of this machine.
package terminal

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"
	"github.com/ulikunitz/xz"
)

const (
	pageSize = 64 << 10
	// memoryLimit is for a shell and its processes together.
	memoryLimit = 2 << 30
	// idleLimit is how long another release's compiled program is kept unused.
	idleLimit = 7 * 24 * time.Hour
)

// Program is the compiled program, from which any number of shells start.
type Program struct {
	runtime  wazero.Runtime
	compiled wazero.CompiledModule
	// The rest is an instance as it is when its packages have been initialised. Its memory ends in zeros, up to size.
	memory  []byte
	size    uint32
	globals []uint64
}

// Load compiles the program of a site, and keeps the result in the user's cache. Progress is told when that has none yet.
func Load(ctx context.Context, site fs.FS, progress io.Writer) (*Program, error) {
	names, _ := fs.Glob(site, "assets/terminal-*.wasm.xz") // The pattern is well formed.
	if len(names) != 1 {
		return nil, errors.New("the site does not have the terminal's program: build it with `make build`")
	}
	packed, err := fs.ReadFile(site, names[0])
	if err != nil {
		return nil, err
	}
	unpacked, err := xz.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil, err
	}
	code, err := io.ReadAll(unpacked)
	if err != nil {
		return nil, err
	}
	cache, err := openCache(strings.TrimSuffix(path.Base(names[0]), ".wasm.xz"), progress)
	if err != nil {
		return nil, fmt.Errorf("the compiled terminal cannot be kept: %w", err)
	}
	config := wazero.NewRuntimeConfig().WithCompilationCache(cache).WithMemoryLimitPages(memoryLimit / pageSize)
	p := &Program{runtime: wazero.NewRuntimeWithConfig(ctx, config)}
	if p.compiled, err = p.runtime.CompileModule(experimental.WithCompilationWorkers(ctx, runtime.GOMAXPROCS(0)), code); err != nil {
		return nil, err
	}
	if err := p.defineImports(ctx); err != nil {
		return nil, err
	}
	return p, p.initialise(ctx)
}

// openCache gives each program a folder, whose time says when it was last used. A new one clears the idle ones away.
func openCache(name string, progress io.Writer) (wazero.CompilationCache, error) {
	caches, err := os.UserCacheDir()
	if err != nil {
		return nil, err
	}
	folder := filepath.Join(caches, "kubepen", name)
	if kept, _ := fs.Glob(os.DirFS(folder), "*/*"); len(kept) == 0 {
		fmt.Fprintf(progress, "Compiling kubectl and the shell, once, into %s. This can take a few minutes.\n", folder)
		others, _ := fs.Glob(os.DirFS(filepath.Dir(folder)), "terminal-*")
		for _, other := range others {
			other = filepath.Join(filepath.Dir(folder), other)
			if info, err := os.Stat(other); err == nil && time.Since(info.ModTime()) > idleLimit {
				_ = os.RemoveAll(other) // One that stays does no harm.
			}
		}
	}
	_ = os.Chtimes(folder, time.Time{}, time.Now()) // A cache that is new or read-only needs no mark.
	return wazero.NewCompilationCacheWithDir(folder)
}

// defineImports sends each of the program's calls to the instance that has made it.
func (p *Program) defineImports(ctx context.Context) error {
	modules := map[string]wazero.HostModuleBuilder{}
	for _, imported := range p.compiled.ImportedFunctions() {
		from, name, _ := imported.Import()
		if modules[from] == nil {
			modules[from] = p.runtime.NewHostModuleBuilder(from)
		}
		arguments := len(imported.ParamTypes())
		call := api.GoFunc(func(ctx context.Context, stack []uint64) {
			stack[0] = ctx.Value(instanceKey{}).(*instance).serve(name, stack[:arguments])
		})
		modules[from].NewFunctionBuilder().WithGoFunction(call, imported.ParamTypes(), imported.ResultTypes()).Export(name)
	}
	for _, module := range modules {
		if _, err := module.Instantiate(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (p *Program) initialise(ctx context.Context) error {
	first, err := p.instantiate(ctx, nil)
	if err != nil {
		return err
	}
	defer first.close()
	// Room for the heap of most commands, since to grow a memory is to copy it.
	const heap = 40 << 20
	first.memory.Grow(heap / pageSize)
	if _, err := first.call("_initialize"); err != nil {
		return err
	}
	p.size = first.memory.Size()
	p.memory = bytes.Clone(bytes.TrimRight(first.bytes(0, uint64(p.size)), "\x00"))
	for first.global(len(p.globals)) != nil {
		p.globals = append(p.globals, first.global(len(p.globals)).Get())
	}
	return nil
}

// start gives an instance that has been initialised, and is yet to become a shell or a process.
func (p *Program) start(shell *Shell) (*instance, error) {
	started, err := p.instantiate(shell.ctx, shell)
	if err != nil {
		return nil, err
	}
	started.memory.Grow((p.size - started.memory.Size()) / pageSize)
	started.memory.Write(0, p.memory)
	for i, value := range p.globals {
		started.global(i).(api.MutableGlobal).Set(value)
	}
	return started, nil
}
