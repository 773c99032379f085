package podspec

import (
	"errors"
	"path"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubepen/kubepen/core/internal/shell"
)

// This file has the little that is taken to be true of an image, which goes by the last part of its name.
var (
	// bareImages have no entrypoint, a shell as their command, and no files but an operating system's.
	bareImages = []string{"alpine", "bash", "busybox", "busyboxplus", "centos", "debian", "fedora", "ubuntu"}
	// quietImages run a program that makes no file for a probe to find.
	quietImages = []string{"httpd", "nginx", "pause"}
	// plainPrograms are unlikely to be the first argument of an image's own program, as "test" or "ls" may be.
	plainPrograms = []string{"sh", "bash", "cat", "date", "echo", "env", "hostname", "printenv", "sleep"}
)

func isAmong(images []string, c *corev1.Container) bool {
	name, _, _ := strings.Cut(c.Image, "@")
	name, _, _ = strings.Cut(path.Base(name), ":")
	return slices.Contains(images, name)
}

// commandOf returns the command with its arguments, or nil if only the image knows it. Most entrypoints
// run their arguments when those name a program.
func commandOf(c *corev1.Container) []string {
	switch isBare := isAmong(bareImages, c); {
	case len(c.Command) > 0:
		return slices.Concat(c.Command, c.Args)
	case len(c.Args) > 0 && (isBare || path.IsAbs(c.Args[0]) || slices.Contains(plainPrograms, c.Args[0])):
		return c.Args
	case len(c.Args) == 0 && isBare && c.Stdin:
		return []string{"sh"}
	}
	return nil
}

// IsScript reports whether a container's spec alone shows that its command is interpreted.
func IsScript(c *corev1.Container) bool {
	argv := commandOf(c)
	return argv != nil && shell.FindLack(argv, func() *shell.Files { return shell.NewFiles(shell.BareImage) }) == nil
}

func imageOf(c *corev1.Container) shell.Image {
	switch isScript, isIdle := IsScript(c), len(c.Command)+len(c.Args) == 0; {
	case isAmong(bareImages, c) && (isScript || isIdle):
		return shell.BareImage
	case isScript || isIdle && isAmong(quietImages, c):
		return shell.QuietImage
	}
	return shell.AnyImage
}

// Script returns the command if it is to be interpreted, and otherwise why it is not.
func (c *Container) Script() ([]string, error) {
	if c.argv == nil {
		return nil, errors.New("containers are simulated, and only the image knows it")
	}
	if lack := c.FindLack(c.argv); lack != nil {
		return nil, lack
	}
	return c.argv, nil
}

// FindLack returns what a command is sure to need of the image, or nil.
func (c *Container) FindLack(argv []string) *shell.Lack {
	// Most commands name a program in the image, and are not worth building the files for.
	isMounted := func(mount corev1.VolumeMount) bool { return strings.HasPrefix(argv[0], mount.MountPath) }
	if !slices.ContainsFunc(c.spec.VolumeMounts, isMounted) && !shell.IsTool(argv[0]) {
		return shell.LackOfProgram(argv[0])
	}
	return shell.FindLack(argv, c.Files)
}
