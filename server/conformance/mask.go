package main

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

var (
	uidPattern       = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)
	timePattern      = regexp.MustCompile(`\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z`)
	serviceIPPattern = regexp.MustCompile(`\b10\.96\.\d+\.\d+\b`)
	agePattern       = regexp.MustCompile(`^\d+[smhdy](\d+[smhd])?$`)
	digitsPattern    = regexp.MustCompile(`^\d+$`)
	// A word of a message, with the space or bracket before it.
	wordPattern = regexp.MustCompile(`[ (][^ ()]+`)
)

// generatedLength is how many random characters a server adds to a generateName.
const generatedLength = 5

// A masker replaces what a server is free to choose. It numbers versions, uids and addresses in the order in
// which they appear, and so keeps whether two of them are equal. What the scenario itself sent stays as it is.
type masker struct {
	// names has the value of each placeholder, such as $NS.
	names               map[string]string
	sent                string
	generated           []string
	versions, uids, ips map[string]string
}

func newMasker(names map[string]string, sent string) *masker {
	return &masker{
		names: names, sent: sent,
		versions: map[string]string{}, uids: map[string]string{}, ips: map[string]string{},
	}
}

func (m *masker) answer(a answer) answer {
	return answer{Status: a.Status, Body: m.value(a.Body, "body"), Warnings: m.list(a.Warnings, "warnings")}
}

func (m *masker) value(value any, key string) any {
	switch value := value.(type) {
	case map[string]any:
		return m.object(value)
	case []any:
		return m.list(value, key)
	case string:
		return m.text(value, key)
	}
	if (key == "nodePort" || key == "healthCheckNodePort") && !strings.Contains(m.sent, encode(value)) {
		return "<port>"
	}
	return value
}

func (m *masker) list(list []any, key string) []any {
	masked := slices.Clone(list)
	for i, item := range list {
		masked[i] = m.value(item, key)
	}
	switch key {
	case "causes", "warnings":
		slices.SortFunc(masked, func(a, b any) int { return cmp.Compare(encode(a), encode(b)) })
	case "managedFields":
		// A server orders these by their times, which fall on either side of a second by chance.
		slices.SortStableFunc(masked, func(a, b any) int { return slices.Compare(owner(a), owner(b)) })
	}
	return masked
}

func owner(entry any) []string {
	var parts []string
	for _, key := range []string{"manager", "operation", "subresource", "apiVersion"} {
		part, _ := lookup(entry, []string{key}).(string)
		parts = append(parts, part)
	}
	return parts
}

// object may change its argument, which belongs to an answer that nothing else reads again.
func (m *masker) object(object map[string]any) map[string]any {
	_, isGenerated := object["generateName"].(string)
	if name, ok := object["name"].(string); ok && isGenerated && !strings.Contains(m.sent, name) {
		m.generated = append(m.generated, name)
	}
	_, hasItems := object["items"]
	_, hasRows := object["rows"]
	if metadata, ok := object["metadata"].(map[string]any); ok && (hasItems || hasRows) {
		for _, key := range []string{"resourceVersion", "continue"} {
			if text, _ := metadata[key].(string); text != "" {
				metadata[key] = "<" + key + ">"
			}
		}
	}
	columns, _ := object["columnDefinitions"].([]any)
	for _, column := range columns {
		if column, ok := column.(map[string]any); ok {
			column["description"] = "<prose>"
		}
	}

	masked := make(map[string]any, len(object))
	for _, key := range slices.Sorted(maps.Keys(object)) {
		masked[m.text(key, "")] = m.value(object[key], key)
	}
	// The message of several causes lists them in no fixed order, and they are compared as causes anyway.
	causes, _ := lookup(masked, []string{"details", "causes"}).([]any)
	if message, ok := masked["message"].(string); ok && masked["kind"] == "Status" && len(causes) > 1 {
		subject, _, _ := strings.Cut(message, ":")
		masked["message"] = subject + ": <causes>"
	}
	return masked
}

func (m *masker) text(text, key string) string {
	switch {
	case key == "resourceVersion" && digitsPattern.MatchString(text):
		return numbered(m.versions, "version", text)
	case key == "cells" && agePattern.MatchString(text):
		return "<age>"
	case key == "message" && strings.Contains(text, "ersion"):
		text = wordPattern.ReplaceAllStringFunc(text, func(word string) string {
			return word[:1] + cmp.Or(m.versions[word[1:]], word[1:])
		})
	}
	for _, name := range m.generated {
		text = strings.ReplaceAll(text, name, name[:max(0, len(name)-generatedLength)]+"<generated>")
	}
	for name, value := range m.names {
		text = strings.ReplaceAll(text, value, name)
	}
	text = m.unlessSent(text, uidPattern, func(uid string) string { return numbered(m.uids, "uid", uid) })
	text = m.unlessSent(text, serviceIPPattern, func(ip string) string { return numbered(m.ips, "ip", ip) })
	return m.unlessSent(text, timePattern, func(string) string { return "<time>" })
}

func (m *masker) unlessSent(text string, pattern *regexp.Regexp, mask func(string) string) string {
	return pattern.ReplaceAllStringFunc(text, func(match string) string {
		if strings.Contains(m.sent, match) {
			return match
		}
		return mask(match)
	})
}

func numbered(seen map[string]string, label, text string) string {
	if seen[text] == "" {
		seen[text] = fmt.Sprintf("<%s %d>", label, len(seen)+1)
	}
	return seen[text]
}
