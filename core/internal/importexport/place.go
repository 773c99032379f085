package importexport

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apiserver/pkg/endpoints/handlers/responsewriters"
	"k8s.io/apiserver/pkg/warning"
)

// place is where in the user's files something stands. Documents count from 1, without the empty ones.
type place struct {
	file           string
	document, line int
	// item counts a List's items from 1.
	item int
}

func (p place) String() string {
	text := fmt.Sprintf("document %d (line %d)", p.document, p.line)
	if p.file != "" {
		text = p.file + ": " + text
	}
	if p.item > 0 {
		text += fmt.Sprintf(": item %d", p.item)
	}
	return text
}

func (p place) onLine(line int) place {
	p.line = line
	return p
}

// wrap puts the place before an error's message, and keeps the rest of its Status.
func (p place) wrap(err error) error {
	status := *responsewriters.ErrorToAPIStatus(err)
	status.Message = p.String() + ": " + status.Message
	return &apierrors.StatusError{ErrStatus: status}
}

func (p place) refuse(format string, args ...any) error {
	return p.wrap(apierrors.NewBadRequest(fmt.Sprintf(format, args...)))
}

func (p place) warn(ctx context.Context, text string) {
	warning.AddWarning(ctx, "", p.String()+": "+text)
}
