package example

import (
	"regexp"
	"slices"
)

// This file decides which code blocks of a tutorial are commands, files and output.

// Code is a code block, with what its page says around it.
type Code struct {
	// Text is tidy.
	Text string
	// Language is in lower case.
	Language, Title string
	// Attributes are those of the element whose first block this is, or nil.
	Attributes Attributes
	// Lead is the prose since the block before, with single spaces.
	Lead string
	// UnderHeading says that a heading stands between the block before and this one.
	UnderHeading bool
}

// Role is what a block is to a tutorial.
type Role int

// A block with no role may still be a request or manifests.
const (
	NoRole Role = iota
	Commands
	File
	// Output is that of the block before.
	Output
)

var (
	shellLanguage = regexp.MustCompile(`^(?:sh|bash|zsh|shell|shellscript|console|(?:sh|shell)-?session)$`)
	plainLanguage = regexp.MustCompile(`^(?:|text|txt|plain|plaintext|none|output|fallback)$`)
	commandStart  = regexp.MustCompile(`^(?:\$|kubectl|helm|echo|cat|curl|mkdir|cd) `)
	clusterTool   = regexp.MustCompile("(?m)(?:^|[|;&(`]|^\\$ |\\b(?:do|then) )[ \\t]*(?:kubectl|helm) ")
	fileTitle     = regexp.MustCompile(`^[\w./-]*\.[A-Za-z]\w*$`)
	savedAs       = regexp.MustCompile(`\b(?:file (?:named|called)|[Cc]reate (?:the|an?)|[Ss]ave\b[^.:]{0,60} (?:as|to|in|into)(?: the file)?) ([\w./-]*\.[A-Za-z]\w*)(?:[ ,][^.]{0,80})?[.:]?$`)
	appliedFile   = regexp.MustCompile(`\bkubectl .*(?:-f|--filename)[ =]([\w./-]+\.(?:ya?ml|json))(?:\s|$)`)
	outputHint    = regexp.MustCompile(`(?i)\b(?:output|result|respon[sd]|print|return|display|show|see\b|similar|reveal|error)`)
	outputWords   = regexp.MustCompile(`(?i)\bin the output\b|\b(?:output|response|result)s?(?::$|(?: (?:from|of) [^.]{1,40})? (?:is|are|will|should|would|looks?|shows?|contains?|includes?|indicates?|reveals?|resembles?|displays?|similar|like)\b)`)
)

func (c Code) has(names ...string) bool {
	return hasOption(c.Text, names) || slices.ContainsFunc(names, func(name string) bool {
		_, ok := c.Attributes[name]
		return ok
	})
}

// fileName is the name that the block's title gives it, or else the sentence before it.
func (c Code) fileName() string {
	if fileTitle.MatchString(c.Title) {
		return c.Title
	}
	// Commands that follow such a sentence are what makes the file.
	if match := savedAs.FindStringSubmatch(c.Lead); match != nil && !shellLanguage.MatchString(c.Language) && !c.startsWithCommand() {
		return match[1]
	}
	return ""
}

func (c Code) isFile() bool { return c.has("file") || c.fileName() != "" }

func (c Code) isMarked() bool { return c.has("exit", "mirror", "check", "solution") }

func (c Code) startsWithCommand() bool {
	_, rest := split(c.Text)
	return len(rest) > 0 && commandStart.MatchString(rest[0])
}

func (c Code) isCommands() bool {
	return !c.isFile() && !IsRecorded(c.Text) && !isForCluster(c.Text) && (shellLanguage.MatchString(c.Language) ||
		plainLanguage.MatchString(c.Language) && (c.startsWithCommand() || c.isMarked()))
}

func (c Code) isOutputOf(before Code) bool {
	if c.UnderHeading || c.Attributes != nil || c.isFile() || c.has(OptionNames...) || IsRecorded(c.Text) ||
		c.startsWithCommand() || shellLanguage.MatchString(c.Language) && clusterTool.MatchString(c.Text) {
		return false
	}
	block := ReadCommands(before.Text, before.Attributes)
	if block.Check || slices.ContainsFunc(block.Commands, func(command Command) bool { return command.Output != "" }) {
		return false
	}
	return outputWords.MatchString(c.Lead) || plainLanguage.MatchString(c.Language) && (c.Lead == "" || outputHint.MatchString(c.Lead))
}

// appliedAs is the name by which the commands in the next block apply this one's manifests.
func (c Code) appliedAs(next Code) string {
	match := appliedFile.FindStringSubmatch(next.Text)
	if match == nil || next.UnderHeading || !next.isCommands() || c.Attributes != nil || HasOptions(c.Text) || !isForCluster(c.Text) {
		return ""
	}
	return match[1]
}

// Roles gives the role of each block of a page, and the name that the page gives each file. Without shell, only the
// commands that their author marked have a role.
func Roles(page []Code, shell bool) (roles []Role, files []string) {
	roles, files, page = make([]Role, len(page)), make([]string, len(page)), slices.Clone(page)
	for i := 1; i < len(page); i++ {
		// Manifests that have an answer are applied, whatever their name.
		if IsRecorded(page[i].Text) {
			page[i-1].Title, page[i-1].Lead = "", ""
		}
	}
	isStep := func(c Code, all bool) bool { return c.isCommands() && (all || c.Attributes != nil || c.isMarked()) }
	if !slices.ContainsFunc(page, func(c Code) bool {
		return !c.has("skip") && isStep(c, shell && clusterTool.MatchString(c.Text))
	}) {
		return roles, files
	}
	for i, c := range page {
		switch {
		case i > 0 && roles[i-1] == Commands && c.isOutputOf(page[i-1]):
			roles[i] = Output
		case c.isFile():
			roles[i], files[i] = File, c.fileName()
		case shell && i+1 < len(page) && c.appliedAs(page[i+1]) != "":
			roles[i], files[i] = File, c.appliedAs(page[i+1])
		case isStep(c, shell):
			roles[i] = Commands
		}
	}
	return roles, files
}
