package trim

// Cuts is all the changes for one program.
type Cuts []cut

// cut changes the files that match a pattern, which is an import path and a file name, with
// path.Match's wildcards. The names are regular expressions, and a method is named Type.Method.
type cut struct {
	files string
	// drop names what is left out. If anything still refers to it, the build fails.
	drop string
	// keep names what stays, though drop names it too.
	keep string
	// hollow names functions that are referred to but never called. Their bodies become a panic.
	hollow string
	// idle names functions that are called for an effect which nothing needs. Their bodies become "return nil".
	idle string
	// blank names types that are referred to but never made. They stay, as empty structs.
	blank string
	// swap replaces each match of a regular expression in a file's source, before any of the above. Each must match somewhere.
	swap map[string]string
	// add is source that goes at the end of each file, and imports are the packages that it or swap needs.
	add     string
	imports []string
}
