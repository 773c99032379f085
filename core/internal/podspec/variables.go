package podspec

import (
	"errors"
	"fmt"
	"maps"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/kubernetes/pkg/api/v1/resource"
	"k8s.io/kubernetes/pkg/fieldpath"
	"k8s.io/kubernetes/pkg/kubelet/envvars"
	"k8s.io/kubernetes/third_party/forked/golang/expansion"
	"k8s.io/utils/ptr"

	"github.com/kubepen/kubepen/core/internal/shell"
	"github.com/kubepen/kubepen/core/internal/store"
)

// mostExpanded bounds what one container's references add, since each variable can double the one before it.
const mostExpanded = 2 << 20

// expand replaces each $(NAME) that has a value, and takes what that adds from room, until there is none.
func expand(text string, valueOf func(string) (string, bool), room *int) string {
	if !strings.Contains(text, "$") {
		return text
	}
	return expansion.Expand(text, func(name string) string {
		value, has := valueOf(name)
		if *room -= len(value); !has || *room < 0 {
			return "$(" + name + ")"
		}
		return value
	})
}

// services is the Services that some containers found at their start.
type services struct{ variables func() map[string]string }

// newServices takes an empty namespace for Pods that want no links.
func newServices(view store.View, namespace string) *services {
	var linked []*corev1.Service
	all := corev1.Resource("services")
	api := store.Get[*corev1.Service](view, all, corev1.NamespaceDefault, "kubernetes")
	if namespace != "" {
		for service := range store.List[*corev1.Service](view, all, namespace) {
			linked = append(linked, service)
			if api != nil && service.Name == api.Name && service.Spec.ClusterIP != "" && service.Spec.ClusterIP != corev1.ClusterIPNone {
				api = nil
			}
		}
	}
	if api != nil {
		linked = append(linked, api)
	}
	return &services{sync.OnceValue(func() map[string]string {
		variables := map[string]string{}
		for _, variable := range envvars.FromServices(linked) {
			variables[variable.Name] = variable.Value
		}
		return variables
	})}
}

func (c *Container) variable(name string) (string, bool) {
	value, has := c.own[name]
	if !has {
		value, has = c.services.variables()[name]
	}
	return value, has
}

func (c *Container) readVariables(view store.View, room *int) error {
	if len(c.spec.Env)+len(c.spec.EnvFrom) == 0 {
		return nil
	}
	c.own = map[string]string{}
	for _, from := range c.spec.EnvFrom {
		if ref := from.ConfigMapRef; ref != nil {
			configMap, err := find[*corev1.ConfigMap](view.Get, c.pod, ref.Name, ref.Optional)
			if err != nil {
				return err
			} else if configMap != nil {
				addAll(c.own, from.Prefix, configMap.Data)
			}
		} else if ref := from.SecretRef; ref != nil {
			secret, err := find[*corev1.Secret](view.Get, c.pod, ref.Name, ref.Optional)
			if err != nil {
				return err
			} else if secret != nil {
				addAll(c.own, from.Prefix, secret.Data)
			}
		}
	}
	for _, variable := range c.spec.Env {
		if variable.Value != "" || variable.ValueFrom == nil {
			c.own[variable.Name] = expand(variable.Value, c.variable, room)
		} else if value, has, err := c.valueFrom(view, variable.ValueFrom); err != nil {
			return err
		} else if has {
			c.own[variable.Name] = value
		}
	}
	return nil
}

func addAll[T string | []byte](to map[string]string, prefix string, data map[string]T) {
	for key, value := range data {
		to[prefix+key] = string(value)
	}
}

func (c *Container) valueFrom(view store.View, from *corev1.EnvVarSource) (value string, has bool, err error) {
	const noKey = "couldn't find key %v in %s %v/%v"
	switch {
	case from.FieldRef != nil:
		value, err = fieldOf(c.pod, from.FieldRef.FieldPath)
		return value, true, err
	case from.ResourceFieldRef != nil:
		value, err = c.resourceOf(from.ResourceFieldRef)
		return value, true, err
	case from.ConfigMapKeyRef != nil:
		ref := from.ConfigMapKeyRef
		configMap, err := find[*corev1.ConfigMap](view.Get, c.pod, ref.Name, ref.Optional)
		if configMap == nil {
			return "", false, err
		}
		if value, has = configMap.Data[ref.Key]; !has && !ptr.Deref(ref.Optional, false) {
			err = fmt.Errorf(noKey, ref.Key, "ConfigMap", c.pod.Namespace, ref.Name)
		}
		return value, has, err
	case from.SecretKeyRef != nil:
		ref := from.SecretKeyRef
		secret, err := find[*corev1.Secret](view.Get, c.pod, ref.Name, ref.Optional)
		if secret == nil {
			return "", false, err
		}
		data, has := secret.Data[ref.Key]
		if !has && !ptr.Deref(ref.Optional, false) {
			err = fmt.Errorf(noKey, ref.Key, "Secret", c.pod.Namespace, ref.Name)
		}
		return string(data), has, err
	case from.FileKeyRef != nil:
		return c.valueInFile(from.FileKeyRef)
	}
	return "", true, nil
}

func fieldOf(pod *corev1.Pod, path string) (string, error) {
	var addresses []string
	switch path {
	case "spec.nodeName", "spec.host":
		return pod.Spec.NodeName, nil
	case "spec.serviceAccountName":
		return pod.Spec.ServiceAccountName, nil
	case "status.hostIP":
		return pod.Status.HostIP, nil
	case "status.podIP":
		return pod.Status.PodIP, nil
	case "status.hostIPs":
		for _, address := range pod.Status.HostIPs {
			addresses = append(addresses, address.IP)
		}
	case "status.podIPs":
		for _, address := range pod.Status.PodIPs {
			addresses = append(addresses, address.IP)
		}
	default:
		return fieldpath.ExtractFieldPathAsString(pod, path)
	}
	return strings.Join(addresses, ","), nil
}

// resourceOf gives a container without a limit that of its Pod, or else of its Node.
func (c *Container) resourceOf(ref *corev1.ResourceFieldSelector) (string, error) {
	limits := corev1.ResourceList{}
	maps.Copy(limits, c.node.Status.Allocatable)
	if shared := c.pod.Spec.Resources; shared != nil {
		for name, limit := range shared.Limits {
			if !limit.IsZero() && (name == corev1.ResourceCPU || name == corev1.ResourceMemory) {
				limits[name] = limit
			}
		}
	}
	if ref.ContainerName == "" {
		own := corev1.Container{Resources: *c.spec.Resources.DeepCopy()}
		resource.MergeContainerResourceLimits(&own, limits)
		return resource.ExtractContainerResourceValue(ref, &own)
	}
	for _, init := range c.pod.Spec.InitContainers {
		if init.Name == ref.ContainerName {
			limits = nil // The kubelet fills in only the main containers' limits.
		}
	}
	return resource.ExtractResourceValueByContainerNameAndNodeAllocatable(ref, c.pod, ref.ContainerName, limits)
}

func (c *Container) valueInFile(ref *corev1.FileKeySelector) (value string, has bool, err error) {
	volume, files := volumeNamed(c.pod, ref.VolumeName), shell.NewFiles(shell.BareImage)
	var text []byte
	if err = files.Mount("/volume", c.volumes.open(c, volume, false), "", true); err == nil {
		text, err = files.ReadFile("/volume/" + ref.Path)
	}
	if err != nil && hasUnseenWriter(c.pod, volume.Name, c.spec.Name) {
		return "", false, nil // A program that is not run might have written the file.
	}
	value, isValid := lookUp(string(text), ref.Key)
	switch {
	case err != nil || !isValid:
		return "", false, errors.New("couldn't parse env file")
	case value == "" && !ptr.Deref(ref.Optional, false):
		file := fmt.Sprintf("/var/lib/kubelet/pods/%s/volumes/kubernetes.io~empty-dir/%s/%s", c.pod.UID, ref.VolumeName, ref.Path)
		return "", false, fmt.Errorf("environment variable key %q not found in file %q", ref.Key, file)
	}
	return value, value != "", nil
}

// lookUp reads lines of NAME='value' as far as a key's. Upstream's reader takes only a file of the host.
func lookUp(text, key string) (value string, isValid bool) {
	for text = strings.ReplaceAll(text, "\r\n", "\n"); ; {
		text = strings.TrimLeft(text, " \t\n")
		line, rest, _ := strings.Cut(text, "\n")
		name, start, isPair := strings.Cut(line, "=")
		switch {
		case text == "":
			return "", true
		case line[0] == '#':
		case !isPair || name == "" || strings.TrimRight(name, " \t") != name:
			return "", false
		case strings.TrimLeft(start, " \t") != start:
			if name == key {
				return "", true
			}
		case !strings.HasPrefix(start, "'"):
			return "", false
		default:
			value, after, isClosed := strings.Cut(text[len(name)+len("='"):], "'")
			after, rest, _ = strings.Cut(after, "\n")
			if after = strings.TrimLeft(after, " \t"); !isClosed || after != "" && after[0] != '#' {
				return "", false
			} else if name == key {
				return value, true
			}
		}
		text = rest
	}
}
