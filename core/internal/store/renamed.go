package store

import (
	"bytes"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// WasCustom reports whether a group is built in now, but was not in version 1 of the stored formats. Its custom
// objects were then stored without the suffix ".custom".
func WasCustom(group string) bool {
	return slices.Contains([]string{"certificates.k8s.io", "flowcontrol.apiserver.k8s.io", "resource.k8s.io", "storagemigration.k8s.io"}, group)
}

// currentName returns the name that a record would be given today.
func currentName(name string, record []byte) string {
	path, isObject := strings.CutPrefix(name, objectPrefix)
	resource, rest, _ := strings.Cut(path, "/")
	if !isObject || !WasCustom(schema.ParseGroupResource(resource).Group) || len(record) < 8 || !bytes.HasPrefix(record[8:], []byte("{")) {
		return name
	}
	return objectPrefix + resource + ".custom/" + rest
}
