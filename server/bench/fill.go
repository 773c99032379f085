package main

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubepen/kubepen/core"
	"github.com/kubepen/kubepen/server/internal/journal"
)

const (
	// A filled cluster has fewPods Pods in one namespace, and the rest in another. Copies of a record must keep its
	// length, so the two names are equally long, and so are those of the Pods.
	smallNamespace, largeNamespace = "small", "large"
	fewPods                        = 100

	smallPods, largePods = "/api/v1/namespaces/" + smallNamespace + "/pods", "/api/v1/namespaces/" + largeNamespace + "/pods"
)

func podName(i int) string { return fmt.Sprintf("web-%06d", i) }

// fill stores a cluster of exactly this many objects in a data folder, and returns the number of Pods in its large
// namespace. It creates one Pod and copies its record, as docs/formats.md describes it, which takes seconds where
// creating them all would take minutes.
func fill(folder string, objects int) (pods int, err error) {
	file, err := journal.Open(folder, false)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	model, err := createModel(file)
	if err != nil {
		return 0, err
	}
	records, err := file.Load(context.Background())
	if err != nil {
		return 0, err
	}
	var header struct {
		Version  int               `json:"version"`
		Revision uint64            `json:"revision"`
		Settings map[string]string `json:"settings"`
	}
	if err := json.Unmarshal(records["cluster"], &header); err != nil {
		return 0, err
	}
	maps.DeleteFunc(records, func(key string, _ []byte) bool { return !strings.HasPrefix(key, "object/") })
	original := records["object/pods/"+smallNamespace+"/"+model.Name][8:]
	for i := 1; len(records) < objects; i++ {
		namespace, name := smallNamespace, podName(i)
		if i >= fewPods {
			namespace, name = largeNamespace, podName(pods)
			pods++
		}
		uid := fmt.Sprintf("%.24s%012d", model.UID, i)
		copied := bytes.Replace(original, []byte(model.Name), []byte(name), 1)
		copied = bytes.Replace(copied, []byte(smallNamespace), []byte(namespace), 1)
		copied = bytes.Replace(copied, []byte(model.UID), []byte(uid), 1)
		header.Revision++
		records["object/pods/"+namespace+"/"+name] = append(binary.BigEndian.AppendUint64(nil, header.Revision), copied...)
	}
	if records["cluster"], err = json.Marshal(header); err != nil {
		return 0, err
	}
	return pods, file.Commit(context.Background(), records)
}

// createModel stores a new cluster with the two namespaces and one Pod.
func createModel(file *journal.File) (model metav1.PartialObjectMetadata, err error) {
	cluster, err := core.New(core.Options{Journal: file})
	if err != nil {
		return model, err
	}
	defer cluster.Close()
	api := inProcess{cluster}
	err = errors.Join(
		api.send(nil, http.MethodPost, "/api/v1/namespaces", `{"metadata":{"name":"`+smallNamespace+`"}}`),
		api.send(nil, http.MethodPost, "/api/v1/namespaces", `{"metadata":{"name":"`+largeNamespace+`"}}`),
		api.settle(),
		api.send(&model, http.MethodPost, smallPods, pod(podName(0))))
	return model, err
}
