package podspec

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"
	podapi "k8s.io/kubernetes/pkg/api/v1/pod"
	"k8s.io/kubernetes/pkg/api/v1/resource"
	"k8s.io/utils/ptr"

	"github.com/kubepen/kubepen/core/internal/shell"
	"github.com/kubepen/kubepen/core/internal/store"
)

var bundles = certificatesv1.Resource("clustertrustbundles")

// volumeNamed gives an empty directory for a name that the Pod lacks, which validation allows in no mount.
func volumeNamed(pod *corev1.Pod, name string) *corev1.Volume {
	for i := range pod.Spec.Volumes {
		if pod.Spec.Volumes[i].Name == name {
			return &pod.Spec.Volumes[i]
		}
	}
	return &corev1.Volume{Name: name}
}

func isProjected(volume *corev1.Volume) bool {
	return volume.Projected != nil || volume.ConfigMap != nil || volume.Secret != nil || volume.DownwardAPI != nil
}

// projectionOf gives the four kinds of volume that are made from objects one form. Any other has no sources.
func projectionOf(volume *corev1.Volume) (projected corev1.ProjectedVolumeSource) {
	var source corev1.VolumeProjection
	switch {
	case volume.Projected != nil:
		return *volume.Projected
	case volume.ConfigMap != nil:
		from := volume.ConfigMap
		source.ConfigMap = &corev1.ConfigMapProjection{LocalObjectReference: from.LocalObjectReference, Items: from.Items, Optional: from.Optional}
		projected.DefaultMode = from.DefaultMode
	case volume.Secret != nil:
		from := volume.Secret
		source.Secret = &corev1.SecretProjection{Items: from.Items, Optional: from.Optional}
		source.Secret.Name, projected.DefaultMode = from.SecretName, from.DefaultMode
	case volume.DownwardAPI != nil:
		source.DownwardAPI, projected.DefaultMode = &corev1.DownwardAPIProjection{Items: volume.DownwardAPI.Items}, volume.DownwardAPI.DefaultMode
	default:
		return projected
	}
	projected.Sources = []corev1.VolumeProjection{source}
	return projected
}

// keyOf returns the object in the Pod's namespace that a source needs, if there is one.
func keyOf(pod *corev1.Pod, source corev1.VolumeProjection) (store.Key, bool) {
	switch {
	case source.ConfigMap != nil:
		return keyIn(pod, "configmaps", source.ConfigMap.Name), true
	case source.Secret != nil:
		return keyIn(pod, "secrets", source.Secret.Name), true
	case source.ServiceAccountToken != nil:
		return keyIn(pod, "serviceaccounts", pod.Spec.ServiceAccountName), true
	}
	return store.Key{}, false
}

// projector makes a volume's files from objects.
type projector struct {
	view store.View
	// get finds a ConfigMap or a Secret, which may be older than the view.
	get  func(store.Key) *store.Entry
	pod  *corev1.Pod
	node *corev1.Node
	// files is nil if the volume is only to be checked.
	files       map[string]shell.File
	token       func(*corev1.ServiceAccountTokenProjection, *shell.File)
	defaultMode *int32
}

func (p *projector) project(volume *corev1.Volume) error {
	projected := projectionOf(volume)
	p.defaultMode = projected.DefaultMode
	var faults []error
	for _, source := range projected.Sources {
		var err error
		switch {
		case source.ConfigMap != nil:
			err = p.addConfigMap(source.ConfigMap)
		case source.Secret != nil:
			err = p.addSecret(source.Secret)
		case source.DownwardAPI != nil:
			err = p.addFields(source.DownwardAPI.Items)
		case source.ClusterTrustBundle != nil:
			err = p.addBundles(source.ClusterTrustBundle)
		case source.ServiceAccountToken == nil:
		case p.files != nil:
			file := p.credential(nil)
			p.token(source.ServiceAccountToken, &file)
			p.files[source.ServiceAccountToken.Path] = file
		default:
			if key, _ := keyOf(p.pod, source); p.view.Get(key) == nil {
				err = fmt.Errorf("failed to fetch token: serviceaccounts %q not found", key.Name)
			}
		}
		if err != nil {
			faults = append(faults, err)
		}
	}
	return utilerrors.NewAggregate(faults)
}

func (p *projector) file(data []byte, mode *int32) shell.File {
	file := shell.File{Data: data, Mode: fs.FileMode(ptr.Deref(cmp.Or(mode, p.defaultMode), 0o644))}
	if securityOf(p.pod).FSGroup != nil {
		file.Mode |= 0o440
	}
	return file
}

// credential is private if the Pod says who may read it: the one user of all its containers, or its fsGroup.
func (p *projector) credential(data []byte) shell.File {
	owner := runAsUser(p.pod, &p.pod.Spec.Containers[0])
	for c := range podapi.ContainerIter(&p.pod.Spec, podapi.AllContainers) {
		if !ptr.Equal(owner, runAsUser(p.pod, c)) {
			owner = nil
		}
	}
	if owner == nil && securityOf(p.pod).FSGroup == nil {
		return p.file(data, nil)
	}
	file := p.file(data, new(int32(0o600)))
	file.UID = ptr.Deref(owner, 0)
	return file
}

func (p *projector) addConfigMap(source *corev1.ConfigMapProjection) error {
	configMap, err := find[*corev1.ConfigMap](p.get, p.pod, source.Name, source.Optional)
	if configMap == nil {
		return err
	}
	return p.addKeys(configMap.Data, configMap.BinaryData, source.Items, source.Optional, "configmap references non-existent config key: ")
}

func (p *projector) addSecret(source *corev1.SecretProjection) error {
	secret, err := find[*corev1.Secret](p.get, p.pod, source.Name, source.Optional)
	if secret == nil {
		return err
	}
	return p.addKeys(nil, secret.Data, source.Items, source.Optional, "references non-existent secret key: ")
}

func (p *projector) addKeys(texts map[string]string, binaries map[string][]byte, items []corev1.KeyToPath, optional *bool, missing string) error {
	if len(items) == 0 && p.files != nil {
		for key, text := range texts {
			p.files[key] = p.file([]byte(text), nil)
		}
		for key, data := range binaries {
			p.files[key] = p.file(data, nil)
		}
	}
	for _, item := range items {
		text, isText := texts[item.Key]
		switch data, isBinary := binaries[item.Key]; {
		case !isText && !isBinary && !ptr.Deref(optional, false):
			return errors.New(missing + item.Key)
		case p.files == nil:
		case isText:
			p.files[path.Clean(item.Path)] = p.file([]byte(text), item.Mode)
		case isBinary:
			p.files[path.Clean(item.Path)] = p.file(data, item.Mode)
		}
	}
	return nil
}

func (p *projector) addFields(items []corev1.DownwardAPIVolumeFile) error {
	var faults []error
	for _, item := range items {
		var value string
		var err error
		if ref := item.ResourceFieldRef; ref != nil {
			value, err = resource.ExtractResourceValueByContainerNameAndNodeAllocatable(ref, p.pod, ref.ContainerName, p.node.Status.Allocatable)
		} else if item.FieldRef != nil && p.files != nil {
			value, err = fieldOf(p.pod, item.FieldRef.FieldPath)
		}
		if err != nil {
			faults = append(faults, err)
		} else if p.files != nil {
			p.files[path.Clean(item.Path)] = p.file([]byte(value), item.Mode)
		}
	}
	return utilerrors.NewAggregate(faults)
}

func (p *projector) addBundles(source *corev1.ClusterTrustBundleProjection) error {
	selector, err := metav1.LabelSelectorAsSelector(source.LabelSelector)
	if err != nil {
		return fmt.Errorf("while parsing label selector: %w", err)
	}
	var anchors []string
	for bundle := range store.List[*certificatesv1.ClusterTrustBundle](p.view, bundles, "") {
		if ptr.Equal(source.Name, &bundle.Name) || ptr.Equal(source.SignerName, &bundle.Spec.SignerName) && selector.Matches(labels.Set(bundle.Labels)) {
			anchors = append(anchors, strings.TrimSpace(bundle.Spec.TrustBundle)+"\n")
		}
	}
	switch {
	case len(anchors) > 0 || ptr.Deref(source.Optional, false):
	case source.Name != nil:
		return fmt.Errorf("while getting ClusterTrustBundle: clustertrustbundle.certificates.k8s.io %q not found", *source.Name)
	default:
		return errors.New("combination of signerName and labelSelector matched zero ClusterTrustBundles")
	}
	if slices.Sort(anchors); p.files != nil {
		p.files[source.Path] = p.credential([]byte(strings.Join(slices.Compact(anchors), "")))
	}
	return nil
}
