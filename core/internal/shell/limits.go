package shell

import "time"

// The limits that docs/containers.md states.
const (
	// maxWork is how many commands a process may run without waiting.
	maxWork = 100_000
	// bytesPerCommand makes reading, writing and expanding count as work.
	bytesPerCommand = 128
	// maxOutput is how much a process may print without waiting.
	maxOutput = 1 << 20
	// maxValue bounds a script, a command's words and a tool's input.
	maxValue = 1 << 20
	// maxReplaced bounds the values in a word that has ${name//a/b}, which multiplies their lengths.
	maxReplaced = 8 << 10
	// maxVariables bounds all of a shell's variables and functions.
	maxVariables = 4 << 20
	maxVolume    = 8 << 20
	// nodeCost is what a file takes of its volume beside its data.
	nodeCost = 512
	maxTasks = 64
	minSleep = 10 * time.Millisecond
	// followInterval is how often tail -F looks for a file that is missing.
	followInterval = time.Second

	// maxDepth bounds a script's tree and its calls, and maxFrames the parser's stack. A browser's own is small.
	maxDepth, maxFrames = 200, 1000

	// slice is the work after which a task lets the others run.
	slice    = 500
	pipeSize = 16 << 10
)
