// Package tools has the programs that tutorials run beside kubectl: cat, grep, sed, jq, curl and their like. They
// behave as GNU's do with LC_ALL=C. A flag that one lacks is an error.
package tools

import (
	"context"
	"net/http"
	"time"

	"github.com/kubepen/kubepen/wasm/terminal/internal/command"
	"github.com/kubepen/kubepen/wasm/terminal/internal/files"
)

// World is all that the tools can reach.
type World struct {
	Files *files.Tree
	// Network is given requests that have the program's context.
	Network http.RoundTripper
	Now     func() time.Time
	// Sleep gives an error if the context is cancelled first.
	Sleep func(context.Context, time.Duration) error
	// Edit has a person edit a text. It gives an error if nothing was saved, or if there is no editor.
	Edit func(ctx context.Context, path string, text []byte) (saved []byte, err error)
	// Yield is called often in every loop that may be long.
	Yield func()
}

type tool struct {
	run func(*call)
	// operands is what follows the flags in the line of --help.
	operands string
	// flags has a word for each flag: its names with | between them, the first being the one that the code asks for.
	// It ends with = if it takes a value, with == if two, and with =? if it may have one attached.
	flags string
	// trouble is the status for an error, if that is not 1.
	trouble int
	// ordered says that flags end at the first operand.
	ordered bool
}

var tools = map[string]tool{
	"awk":       {run: awk, operands: "PROGRAM [FILE | NAME=VALUE]...", flags: "F|field-separator= v|assign= f|file=", trouble: 2, ordered: true},
	"base64":    {run: base64Tool, operands: "[FILE]", flags: "d|decode|D i|ignore-garbage w|wrap="},
	"basename":  {run: basename, operands: "NAME [SUFFIX]", flags: "a|multiple s|suffix="},
	"cat":       {run: cat, operands: "[FILE]...", flags: "n|number s|squeeze-blank A|show-all E|show-ends T|show-tabs v|show-nonprinting e"},
	"chmod":     {run: chmod, operands: "MODE FILE...", flags: "R|recursive", ordered: true},
	"clear":     {run: func(c *call) { c.print(clearScreen) }},
	"column":    {run: column, operands: "[FILE]...", flags: "t|table s|separator= o|output-separator="},
	"cp":        {run: cp, operands: "SOURCE... DESTINATION", flags: "r|R|recursive a|archive p f|force n|no-clobber v|verbose"},
	"curl":      {run: curl, operands: "URL...", flags: curlFlags, trouble: 2},
	"cut":       {run: cut, operands: "[FILE]...", flags: "f|fields= c|b|characters|bytes= d|delimiter= s|only-delimited complement output-delimiter="},
	"date":      {run: date, operands: "[+FORMAT]", flags: "u|utc|universal d|date= I|iso-8601=? R|rfc-email rfc-3339="},
	"diff":      {run: diff, operands: "FILE FILE", flags: diffFlags, trouble: 2},
	"dirname":   {run: dirname, operands: "NAME..."},
	"egrep":     grepTool,
	"env":       {run: env, operands: "[NAME=VALUE]... [COMMAND [ARGUMENT]...]", flags: "i|ignore-environment u|unset=", trouble: 125, ordered: true},
	"envsubst":  {run: envsubst, operands: "[VARIABLES]"},
	"fgrep":     grepTool,
	"find":      {run: find, operands: "[PATH]... [EXPRESSION]\nExpression: " + findWords, ordered: true},
	"grep":      grepTool,
	"head":      {run: head, operands: "[FILE]...", flags: endFlags},
	"jq":        {run: jq, operands: "FILTER [FILE]...", flags: jqFlags, trouble: 2},
	"less":      {run: cat, operands: "[FILE]...", flags: "R"},
	"ls":        {run: ls, operands: "[FILE]...", flags: lsFlags, trouble: 2},
	"md5sum":    {run: checksum, operands: "[FILE]..."},
	"mkdir":     {run: mkdir, operands: "FOLDER...", flags: "p|parents m|mode="},
	"mktemp":    {run: mktemp, operands: "[TEMPLATE]", flags: "d|directory p= t u|dry-run suffix="},
	"more":      {run: cat, operands: "[FILE]..."},
	"mv":        {run: mv, operands: "SOURCE... DESTINATION", flags: "f|force n|no-clobber v|verbose"},
	"nano":      {run: edit, operands: "FILE"},
	"nohup":     {run: nohup, operands: "COMMAND [ARGUMENT]...", trouble: 125, ordered: true},
	"paste":     {run: paste, operands: "[FILE]...", flags: "s|serial d|delimiters="},
	"printenv":  {run: printenv, operands: "[NAME]...", trouble: 2},
	"realpath":  {run: realpath, operands: "FILE..."},
	"rev":       {run: rev, operands: "[FILE]..."},
	"rm":        {run: rm, operands: "FILE...", flags: "r|R|recursive f|force d|dir"},
	"rmdir":     {run: rmdir, operands: "FOLDER..."},
	"sed":       {run: sed, operands: "SCRIPT [FILE]...", flags: "n|quiet|silent e|expression= f|file= E|r|regexp-extended i|in-place=? s|separate u|unbuffered"},
	"seq":       {run: seq, operands: "[FIRST [STEP]] LAST", flags: "s|separator= w|equal-width", ordered: true},
	"sha1sum":   {run: checksum, operands: "[FILE]..."},
	"sha256sum": {run: checksum, operands: "[FILE]..."},
	"sha512sum": {run: checksum, operands: "[FILE]..."},
	"sleep":     {run: sleep, operands: "NUMBER[s|m|h|d]..."},
	"sort":      {run: sortTool, operands: "[FILE]...", flags: sortFlags, trouble: 2},
	"tac":       {run: tac, operands: "[FILE]..."},
	"tail":      {run: tail, operands: "[FILE]...", flags: endFlags + " f|follow"},
	"tee":       {run: tee, operands: "[FILE]...", flags: "a|append"},
	"timeout":   {run: timeout, operands: "DURATION COMMAND [ARGUMENT]...", flags: "foreground", trouble: 125, ordered: true},
	"touch":     {run: touch, operands: "FILE...", flags: "c|no-create"},
	"tr":        {run: tr, operands: "SET [SET]", flags: "d|delete s|squeeze-repeats c|C|complement", ordered: true},
	"tree":      {run: tree, operands: "[FOLDER]...", flags: "a d L="},
	"uniq":      {run: uniq, operands: "[FILE]", flags: "c|count d|repeated u|unique i|ignore-case"},
	"vi":        {run: edit, operands: "FILE"},
	"vim":       {run: edit, operands: "FILE"},
	"watch":     {run: watch, operands: "COMMAND [ARGUMENT]...", flags: "n|interval= t|no-title x|exec g|chgexit", ordered: true},
	"wc":        {run: wc, operands: "[FILE]...", flags: "l|lines w|words m|chars c|bytes"},
	"xargs":     {run: xargs, operands: "[COMMAND [ARGUMENT]...]", flags: xargsFlags, ordered: true},
	"yes":       {run: yes, operands: "[TEXT]..."},
}

// Programs gives the tools by their names.
func Programs(world World) map[string]command.Program {
	if world.Yield == nil {
		world.Yield = func() {}
	}
	programs := map[string]command.Program{}
	for name, t := range tools {
		programs[name] = func(ctx context.Context, given *command.Call) int {
			return (&call{Call: given, World: world, ctx: ctx, name: name, tool: t}).perform()
		}
	}
	return programs
}
