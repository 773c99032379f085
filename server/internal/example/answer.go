package example

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

const (
	recordedVersion = "1"
	warningMark     = "# Warning: "
)

var recordedMark = regexp.MustCompile(`^# Recorded answer v(\d+): (\d{3})`)

// Answer is what a page shows of an answer.
type Answer struct {
	Code     int
	Warnings []string
	// Documents are the body, or each stored manifest, or each event of a watch.
	Documents []any
}

// event is a struct so that its type is written before its object.
type event struct {
	Type   string `yaml:"type"`
	Object any    `yaml:"object"`
}

// Status is the code with its name, such as "201 Created".
func (a Answer) Status() string {
	return strings.TrimSpace(fmt.Sprint(a.Code, " ", http.StatusText(a.Code)))
}

// Record gives the text of the answer's block in a page. It is YAML, and says itself that it is a record.
func (a Answer) Record() string {
	lines := []string{fmt.Sprintf("# Recorded answer v%s: %s", recordedVersion, a.Status())}
	for _, warning := range a.Warnings {
		lines = append(lines, warningMark+warning)
	}
	return strings.Join(append(lines, YAML(a.Documents...)), "\n")
}

// IsRecorded says whether a tidy block is a recorded answer.
func IsRecorded(text string) bool { return recordedMark.MatchString(text) }

// ErrNewerFormat is why a recorded answer is neither read nor replaced.
var ErrNewerFormat = errors.New("the recorded answer is of a format that this release of kubepen does not know")

// ReadRecorded reads a tidy block that Record wrote.
func ReadRecorded(text string) (Answer, error) {
	match := recordedMark.FindStringSubmatch(text)
	if match == nil || match[1] != recordedVersion {
		return Answer{}, ErrNewerFormat
	}
	var answer Answer
	answer.Code, _ = strconv.Atoi(match[2])
	for _, line := range strings.Split(text, "\n")[1:] {
		warning, ok := strings.CutPrefix(line, warningMark)
		if !ok {
			break
		}
		answer.Warnings = append(answer.Warnings, strings.TrimSpace(warning))
	}
	decoder := yaml.NewDecoder(strings.NewReader(text + "\n"))
	for {
		var document any
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return answer, nil
		} else if err != nil {
			return answer, fmt.Errorf("the recorded answer cannot be read: %w", err)
		}
		if document != nil {
			answer.Documents = append(answer.Documents, document)
		}
	}
}

// Matches says whether a recorded block states this answer. The layout of its YAML is no difference, and nor is
// the order of the warnings or of a 422's causes, which a server takes from maps.
func (a Answer) Matches(recorded string) (bool, error) {
	stated, err := ReadRecorded(recorded)
	if err != nil {
		return false, err
	}
	// Read back as from a page, so that both sides have the same types and have lost the same white space.
	actual, err := ReadRecorded(Tidy(a.Record()))
	if err != nil {
		return false, err
	}
	stated.forgetOrder()
	actual.forgetOrder()
	return reflect.DeepEqual(stated, actual), nil
}

func (a *Answer) forgetOrder() {
	slices.Sort(a.Warnings)
	if a.Code != http.StatusUnprocessableEntity {
		return
	}
	for _, document := range a.Documents {
		status, _ := document.(map[string]any)
		details, _ := status["details"].(map[string]any)
		causes, _ := details["causes"].([]any)
		slices.SortFunc(causes, func(a, b any) int { return strings.Compare(fmt.Sprint(a), fmt.Sprint(b)) })

		// The message repeats the causes: `Pod "a" is invalid: [first, second]`.
		message, _ := status["message"].(string)
		if subject, list, ok := strings.Cut(message, " is invalid: ["); ok {
			parts := strings.Split(strings.TrimSuffix(list, "]"), ", ")
			slices.Sort(parts)
			status["message"] = append([]string{subject}, parts...)
		}
	}
}
