// Package podspec owns what a container gets from its Pod's spec: its environment, its command, its files and the
// behaviour that is asked of it. It also says, in the kubelet's words, what is missing.
//
// Most containers never look at any of it. So a start only checks, and notes the objects that it found. The rest is built on demand.
package podspec

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/kubepen/kubepen/core/internal/shell"
	"github.com/kubepen/kubepen/core/internal/store"
)

// Container is what one run of a container was started with. Its methods are safe for concurrent use.
type Container struct {
	volumes *Volumes
	cluster *store.Store
	pod     *corev1.Pod
	node    *corev1.Node
	spec    *corev1.Container
	started time.Time

	// own holds the variables of env and envFrom.
	own      map[string]string
	services *services
	argv     []string
	// subPaths has one for each mount.
	subPaths []string
	// mounted holds the ConfigMaps and Secrets of its volumes as they were at its start.
	mounted []*store.Entry
	account types.UID

	build sync.Once
	files *shell.Files
}

// Prepare notes what a container starts with. Its error is the message of a CreateContainerConfigError, and the
// container then has only what was found before that. The Pod must have its addresses, and its spec must not be changed afterwards.
func (v *Volumes) Prepare(ctx context.Context, pod *corev1.Pod, node *corev1.Node, spec *corev1.Container, started time.Time) (*Container, error) {
	view := store.ViewOf(ctx)
	c := &Container{
		volumes: v, cluster: store.Of(ctx), pod: pod, node: cmp.Or(node, &corev1.Node{}), spec: spec, started: started,
		services: v.servicesOf(view, pod),
	}
	room := mostExpanded
	if err := c.readVariables(view, &room); err != nil {
		return c, err
	}
	for _, word := range commandOf(spec) {
		c.argv = append(c.argv, expand(word, c.variable, &room))
	}
	for _, mount := range spec.VolumeMounts {
		subPath, err := c.subPathOf(mount, &room)
		if err != nil {
			return c, err
		}
		c.subPaths = append(c.subPaths, subPath)
		for _, source := range projectionOf(volumeNamed(pod, mount.Name)).Sources {
			key, _ := keyOf(pod, source)
			if entry := view.Get(key); entry != nil && source.ServiceAccountToken != nil {
				c.account = entry.Object.GetUID()
			} else if entry != nil {
				c.mounted = append(c.mounted, entry)
			}
		}
	}
	if room < 0 {
		return c, fmt.Errorf("the container's $(VAR) references expand to more than %d MiB, which is the limit of a simulated container", mostExpanded>>20)
	}
	return c, nil
}

func (c *Container) subPathOf(mount corev1.VolumeMount, room *int) (string, error) {
	if mount.SubPathExpr == "" {
		return mount.SubPath, nil
	}
	missing := sets.New[string]()
	subPath := expand(mount.SubPathExpr, func(name string) (string, bool) {
		value, _ := c.variable(name)
		if value == "" {
			missing.Insert(name)
		}
		return value, true
	}, room)
	switch {
	case len(missing) > 0:
		return "", errors.New("missing value for " + strings.Join(sets.List(missing), ", "))
	case path.IsAbs(subPath):
		return "", fmt.Errorf("error SubPath `%s` must not be an absolute path", subPath)
	case slices.Contains(strings.Split(subPath, "/"), ".."):
		return "", fmt.Errorf("unable to provision SubPath `%s`: must not contain '..'", subPath)
	}
	return subPath, nil
}

// Process returns what any process in the container starts with.
func (c *Container) Process(argv []string) shell.Process {
	return shell.Process{Argv: argv, Env: c.env(), Dir: c.spec.WorkingDir, Hostname: c.hostname(), User: c.user(), Files: c.Files()}
}

// env returns the variables as NAME=value, sorted. The shell adds those that a runtime would.
func (c *Container) env() (env []string) {
	all := maps.Clone(c.services.variables())
	maps.Copy(all, c.own)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		env = append(env, name+"="+all[name])
	}
	return env
}

// Expand expands a probe's command, for which the kubelet knows only the values that are written in the spec.
func (c *Container) Expand(command []string) (argv []string) {
	written, room := map[string]string{}, mostExpanded
	for _, variable := range c.spec.Env {
		written[variable.Name] = variable.Value
	}
	for _, word := range command {
		argv = append(argv, expand(word, func(name string) (string, bool) {
			value, has := written[name]
			return value, has
		}, &room))
	}
	return argv
}

// hostname returns the name that the kernel would give.
func (c *Container) hostname() string {
	switch name, domain := Hostname(c.pod); {
	case c.pod.Spec.HostNetwork:
		return c.pod.Spec.NodeName
	case domain != "" && ptr.Deref(c.pod.Spec.SetHostnameAsFQDN, false):
		return name + "." + domain
	default:
		return name
	}
}

// user returns who the container runs as. That is root unless the spec says otherwise.
func (c *Container) user() shell.User {
	shared, own := securityOf(c.pod), cmp.Or(c.spec.SecurityContext, &corev1.SecurityContext{})
	user := shell.User{UID: ptr.Deref(runAsUser(c.pod, c.spec), 0), GID: ptr.Deref(cmp.Or(own.RunAsGroup, shared.RunAsGroup), 0)}
	if shared.FSGroup != nil {
		user.Groups = []int64{*shared.FSGroup}
	}
	user.Groups = append(user.Groups, shared.SupplementalGroups...)
	return user
}

func securityOf(pod *corev1.Pod) *corev1.PodSecurityContext {
	return cmp.Or(pod.Spec.SecurityContext, &corev1.PodSecurityContext{})
}

func runAsUser(pod *corev1.Pod, c *corev1.Container) *int64 {
	return cmp.Or(cmp.Or(c.SecurityContext, &corev1.SecurityContext{}).RunAsUser, securityOf(pod).RunAsUser)
}

// Files returns the container's files, which are the same on each call.
func (c *Container) Files() *shell.Files {
	c.build.Do(func() {
		c.files = shell.NewFiles(imageOf(c.spec))
		// These fail only for the path /, or a subPath below a file. The container then lacks that one mount.
		_ = c.files.WriteFile("/etc/hostname", []byte(c.hostname()+"\n"), 0o644)
		_ = c.files.WriteFile("/etc/hosts", hostsOf(c.pod), 0o644)
		_ = c.files.WriteFile("/etc/resolv.conf", resolversOf(c.context(), c.pod), 0o644)
		_ = c.files.WriteFile(c.spec.TerminationMessagePath, nil, 0o666)
		for i, mount := range c.spec.VolumeMounts[:len(c.subPaths)] {
			volume := volumeNamed(c.pod, mount.Name)
			_ = c.files.Mount(mount.MountPath, c.volumes.open(c, volume, c.subPaths[i] != ""), c.subPaths[i], mount.ReadOnly || isReadOnly(volume))
		}
		if security := c.spec.SecurityContext; security != nil && ptr.Deref(security.ReadOnlyRootFilesystem, false) {
			c.files.SetReadOnly()
		}
	})
	return c.files
}

// context is for what the host has chosen. Nothing is written with it, since a caller may hold the writer's turn.
func (c *Container) context() context.Context { return c.cluster.Bind(context.Background()) }
