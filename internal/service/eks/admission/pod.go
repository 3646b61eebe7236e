package admission

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// Pod is a pod on its way in. Only the changes made through its methods reach the API server. They
// travel as a patch, so fields that are newer than this program's types are never lost.
type Pod struct {
	corev1.Pod
	patch []addition
}

// addition is a JSON patch operation.
type addition struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value any    `json:"value"`
}

var pointerEscapes = strings.NewReplacer("~", "~0", "/", "~1")

func (p *Pod) add(path string, value any) { p.patch = append(p.patch, addition{"add", path, value}) }

// insert adds an item to a list of the pod, which the request may have left out.
func insert[T any](p *Pod, path string, list *[]T, at int, item T) {
	if len(*list) == 0 {
		p.add(path, []T{item})
	} else {
		p.add(fmt.Sprintf("%s/%d", path, at), item)
	}
	*list = slices.Insert(*list, at, item)
}

// SetLabel adds a label or changes its value.
func (p *Pod) SetLabel(key, value string) {
	if current, ok := p.Labels[key]; ok && current == value {
		return
	}
	if len(p.Labels) == 0 {
		p.Labels = map[string]string{}
		p.add("/metadata/labels", struct{}{})
	}
	p.Labels[key] = value
	p.add("/metadata/labels/"+pointerEscapes.Replace(key), value)
}

// SetScheduler names the scheduler that is to place the pod.
func (p *Pod) SetScheduler(name string) {
	if p.Spec.SchedulerName != name {
		p.Spec.SchedulerName = name
		p.add("/spec/schedulerName", name)
	}
}

// PrependVolume puts a volume first, unless the pod has one of that name.
func (p *Pod) PrependVolume(v corev1.Volume) {
	if !slices.ContainsFunc(p.Spec.Volumes, func(other corev1.Volume) bool { return other.Name == v.Name }) {
		insert(p, "/spec/volumes", &p.Spec.Volumes, 0, v)
	}
}

// Container is a container of a Pod.
type Container struct {
	*corev1.Container
	pod  *Pod
	path string
}

// Containers lists the init containers and then the others.
func (p *Pod) Containers() []Container {
	var all []Container
	for i := range p.Spec.InitContainers {
		all = append(all, Container{&p.Spec.InitContainers[i], p, fmt.Sprintf("/spec/initContainers/%d", i)})
	}
	for i := range p.Spec.Containers {
		all = append(all, Container{&p.Spec.Containers[i], p, fmt.Sprintf("/spec/containers/%d", i)})
	}
	return all
}

// AddVariables appends variables that belong together. If the container sets
// one of them itself, it gets none.
func (c Container) AddVariables(group ...corev1.EnvVar) {
	for _, v := range group {
		if slices.ContainsFunc(c.Env, func(own corev1.EnvVar) bool { return own.Name == v.Name }) {
			return
		}
	}
	for _, v := range group {
		insert(c.pod, c.path+"/env", &c.Env, len(c.Env), v)
	}
}

// AddMount appends a mount, unless the container mounts that volume or has something at that path.
func (c Container) AddMount(m corev1.VolumeMount) {
	if !slices.ContainsFunc(c.VolumeMounts, func(own corev1.VolumeMount) bool { return own.Name == m.Name || own.MountPath == m.MountPath }) {
		insert(c.pod, c.path+"/volumeMounts", &c.VolumeMounts, len(c.VolumeMounts), m)
	}
}
