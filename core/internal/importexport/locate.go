package importexport

import (
	"slices"
	"strconv"
	"strings"

	yamltree "go.yaml.in/yaml/v3"
	"k8s.io/apiserver/pkg/endpoints/handlers/responsewriters"
)

// blame puts a manifest's place before an error, with the line of the first field that the error names.
func (m *manifest) blame(err error) error {
	status := responsewriters.ErrorToAPIStatus(err)
	var paths []string
	if status.Details != nil {
		for _, cause := range status.Details.Causes {
			paths = append(paths, cause.Field)
		}
	}
	if len(paths) == 0 {
		for _, match := range known().faultyField.FindAllStringSubmatch(status.Message, -1) {
			paths = append(paths, match[1]+match[2])
		}
	}
	// The tree is made again, because those of all manifests would take too much room.
	root := m.source.tree()
	if items := childOf(root, "items"); m.item > 0 && root != nil {
		if root.Kind == yamltree.SequenceNode {
			items = root
		}
		if root = nil; items != nil && m.item <= len(items.Content) {
			root = items.Content[m.item-1]
		}
	}
	var lines []int
	for _, path := range paths {
		if line := lineAlong(root, "."+strings.TrimPrefix(path, ".")); line > 0 {
			lines = append(lines, m.source.line+line-1)
		}
	}
	if len(lines) == 0 {
		return m.wrap(err)
	}
	return m.onLine(slices.Min(lines)).wrap(err)
}

// lineAlong follows a path as far as the tree has it, and returns the line that it reaches, or 0. A path may be
// validation's, .ports[0].name and .labels[a.b], or server-side apply's, .ports[port=80].name and .labels.a.b.
func lineAlong(node *yamltree.Node, path string) (line int) {
	for node != nil && path != "" {
		var at *yamltree.Node
		if node.Kind == yamltree.SequenceNode {
			node, path = itemAlong(node, path)
			at = node
		} else {
			at, node, path = fieldAlong(node, path)
		}
		if at != nil {
			line = at.Line
		}
	}
	return line
}

// fieldAlong takes the longest key that fits, since a key may hold dots.
func fieldAlong(mapping *yamltree.Node, path string) (key, value *yamltree.Node, rest string) {
	for pair := range slices.Chunk(mapping.Content, 2) {
		for _, step := range []string{"." + pair[0].Value, "[" + pair[0].Value + "]"} {
			after, fits := strings.CutPrefix(path, step)
			if fits && (after == "" || after[0] == '.' || after[0] == '[') && (key == nil || len(after) <= len(rest)) {
				key, value, rest = pair[0], pair[1], after
			}
		}
	}
	return key, value, rest
}

func itemAlong(list *yamltree.Node, path string) (item *yamltree.Node, rest string) {
	step, rest, _ := strings.Cut(strings.TrimPrefix(path, "["), "]")
	if index, err := strconv.Atoi(step); err == nil && index >= 0 && index < len(list.Content) {
		return list.Content[index], rest
	}
	keys := known().itemKey.FindAllStringSubmatch(step, -1)
	for _, item := range list.Content {
		// A key that the item lacks was given its default.
		differs := func(key []string) bool { return childOf(item, key[1]) != nil && childOf(item, key[1]).Value != key[2] }
		if len(keys) > 0 && !slices.ContainsFunc(keys, differs) {
			return item, rest
		}
	}
	return nil, ""
}
