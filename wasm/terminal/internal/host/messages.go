package host

import "net/http"

// Message is what passes between the shell's instance and its host, as JSON, with bytes beside it. Type says which
// other fields count. web/hosts/terminal/messages.ts and server/internal/terminal have the other side.
type Message struct {
	Type string `json:"type"`
	// ID is of the question, the job, the request, the edit or the process that the message is about.
	// The host numbers its questions and jobs in one series, and the shell numbers the rest.
	ID int `json:"id,omitempty"`
	// Job is the job that has made a request or opened an editor.
	Job int `json:"job,omitempty"`

	Script  string `json:"script,omitempty"`
	Columns int    `json:"columns,omitempty"`
	Rows    int    `json:"rows,omitempty"`
	// Stream is 1 for the standard output and 2 for the standard error.
	Stream int `json:"stream,omitempty"`
	// Status is an exit status, or the code of an HTTP answer.
	Status int    `json:"status,omitempty"`
	Error  string `json:"error,omitempty"`
	// Wait is the timeout that a step has noted, in nanoseconds, or 0 if it has noted none.
	Wait int64 `json:"wait,omitempty"`
	// Inputs is how many Input messages a job has had by its Exit.
	Inputs int `json:"inputs,omitempty"`

	Path string `json:"path,omitempty"`
	// Mode has a file's permission bits.
	Mode     int  `json:"mode,omitempty"`
	IsFolder bool `json:"isFolder,omitempty"`

	Method  string      `json:"method,omitempty"`
	URL     string      `json:"url,omitempty"`
	Headers http.Header `json:"headers,omitempty"`
	// Command is the program that has made a request, with its arguments.
	Command []string `json:"command,omitempty"`

	Settings *Settings `json:"settings,omitempty"`
	Missing  []Missing `json:"missing,omitempty"`
	Words    []Word    `json:"words,omitempty"`
	// Replaces is the end of the line, which a completion takes the place of.
	Replaces string `json:"replaces,omitempty"`
	// Unfinished says that a script goes on in the next line.
	Unfinished bool `json:"unfinished,omitempty"`
}

// What the host sends.
const (
	// Open comes first, with Settings.
	Open = "open"
	// Run starts a job: a Script, on a terminal if it has Columns and Rows. Jobs run one after another, in order.
	Run = "run"
	// Input has bytes for a job's standard input, or keys for its terminal. EndInput closes that input.
	Input, EndInput = "input", "endInput"
	// Resize has the terminal's Columns and Rows.
	Resize = "resize"
	// Interrupt ends a job, as Ctrl-C does.
	Interrupt = "interrupt"
	// Shown says that one Output has been dealt with. The shell waits when too many have not.
	Shown = "shown"
	// Write makes the file at Path from the bytes, or a folder, with all the folders above it. Remove removes one, with
	// all that it holds. A relative Path is from the current folder. Each is a question.
	Write, Remove = "write", "remove"
	// Complete is a question: which Words may end Script, which is a line up to the cursor?
	Complete = "complete"
	// Check is a question: is Script Unfinished?
	Check = "check"
	// Response has the Status and Headers for a Request. Body has more of its bytes. End follows, and has an Error if
	// the request failed, before its Response or after.
	Response, Body, End = "response", "body", "end"
	// Edited answers Edit with the file's bytes, or has an Error if nothing was saved.
	Edited = "edited"
	// Stepped answers Step, with its Wait. It has an Error if the instance has trapped or called proc_exit.
	Stepped = "stepped"
)

// What the shell sends.
const (
	// Answer ends a question. It has an Error if that failed.
	Answer = "answer"
	// Output has bytes of a job's Stream. A command that was started with & may write after its job's Exit.
	Output = "output"
	// Exit ends a job, with its Status, what was Missing, the current folder as Path, and a Script that gives a new
	// shell the same variables, functions, aliases and folder. Its bytes are keys that were typed and not read.
	Exit = "exit"
	// Changed tells of a file or folder, with its Path, Mode and bytes, and Removed of one that is gone. They come before
	// the Exit or the Answer of what caused them, a folder before its content.
	Changed, Removed = "changed", "removed"
	// Request has a Method, a URL, Headers and the body. A URL that is only a path is for the cluster. Any other starts
	// with one of the Settings' Addresses. One with no Job is the shell's own. Cancel gives a request up.
	Request, Cancel = "request", "cancel"
	// Edit asks a person to edit the bytes of the file at Path. Cancel gives that up too.
	Edit = "edit"
	// Step has the host call step in a process's instance, which it makes if the ID is new. Release ends the instance.
	// A process's id is never 0.
	Step, Release = "step", "release"
)

// Settings hold for the life of a shell.
type Settings struct {
	// Addresses are the starts of URLs that the host answers. The shell refuses all others but the cluster's.
	Addresses []string `json:"addresses,omitempty"`
	// Editor says that the host answers Edit.
	Editor bool `json:"editor,omitempty"`
	// Repeatable makes a script print the same each time on a cluster with a seed and a frozen clock: kubectl, Helm and
	// curl start once the controllers have settled, waiting moves the cluster's clock on, and chance has a fixed seed.
	Repeatable bool `json:"repeatable,omitempty"`
}

// Missing is something that a script needed and that the shell lacks, whether or not the script went on.
type Missing struct {
	// Line counts from 1 in the job's script.
	Line int `json:"line"`
	// Kind is "command", "flag" or "network".
	Kind string `json:"kind"`
	// Name is the command, the tool with its flag, or the URL.
	Name string `json:"name"`
}

// Word is one completion.
type Word struct {
	// Text ends with a space if the word is whole.
	Text        string `json:"text"`
	Description string `json:"description,omitempty"`
}
