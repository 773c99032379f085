package explain

import (
	"fmt"
	"strings"
)

// The most notes in a stage, fields in a note, and bytes in a text.
const notesLimit, fieldsLimit, textLimit = 100, 200, 2000

// clip copies what it keeps, since a short part of a long text would hold all of it in memory.
func clip(text string) string {
	if len(text) <= textLimit {
		return strings.Clone(text)
	}
	return strings.ToValidUTF8(text[:textLimit], "") + "…"
}

// shorten holds a stage's notes and texts to their limits, and returns its size.
func (s *Stage) shorten() int {
	if more := len(s.Notes) - notesLimit; more > 0 {
		s.Notes = append(s.Notes[:notesLimit:notesLimit], Note{Text: fmt.Sprintf("%d more are left out.", more)})
	}
	s.Name, s.Message = clip(s.Name), clip(s.Message)
	size := len(s.Name) + len(s.Message) + len(s.Start)
	for i := range s.Notes {
		note := &s.Notes[i]
		note.Field, note.Text, note.Rule = clip(note.Field), clip(note.Text), clip(note.Rule)
		if more := len(note.Fields) - fieldsLimit; more > 0 {
			note.Fields = append(note.Fields[:fieldsLimit:fieldsLimit], fmt.Sprintf("and %d more", more))
		}
		size += len(encode(note))
	}
	for _, change := range s.Changes {
		size += len(change.Path) + len(change.Field) + len(change.Value) + len(change.Old) + len(`{"op":"","path":"","field":"","value":}`)
	}
	return size
}
