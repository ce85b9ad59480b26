package check

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/truescale/truescale/internal/conformance/workload"
)

// maxSampleBytes is the most that an API server accepts in one request.
const maxSampleBytes = 3 << 20

// loadSample returns the kind of the one object in a file, whose definition it reads from the cluster.
func loadSample(ctx context.Context, config *rest.Config, file string) (workload.Kind, error) {
	manifest, err := readManifest(file)
	if err != nil {
		return workload.Kind{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, workload.RequestTimeout)
	defer cancel()
	crd, err := definitionOf(ctx, config, manifest)
	if err != nil {
		return workload.Kind{}, err
	}
	return workload.FromSample(crd, manifest)
}

func readManifest(name string) (*unstructured.Unstructured, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, maxSampleBytes+1))
	if err != nil {
		return nil, err
	}
	if len(content) > maxSampleBytes {
		return nil, errors.New("it is larger than the 3 MiB that an API server accepts")
	}

	var documents [][]byte
	for decoder := yaml.NewYAMLOrJSONDecoder(bytes.NewReader(content), len(content)); ; {
		var document runtime.RawExtension
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		if document.Raw != nil {
			documents = append(documents, document.Raw)
		}
	}
	if len(documents) != 1 {
		return nil, fmt.Errorf("it holds %d objects: give the manifest of one", len(documents))
	}
	var manifest unstructured.Unstructured
	if manifest.UnmarshalJSON(documents[0]) != nil || manifest.GetAPIVersion() == "" {
		return nil, errors.New("it is not a manifest with an apiVersion and a kind")
	}
	return &manifest, nil
}

func definitionOf(ctx context.Context, config *rest.Config, manifest *unstructured.Unstructured) (*apiextensionsv1.CustomResourceDefinition, error) {
	discoveryClient, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return nil, err
	}
	var served metav1.APIResourceList
	root := "/apis"
	if manifest.GroupVersionKind().Group == "" {
		root = "/api"
	}
	err = discoveryClient.RESTClient().Get().AbsPath(root, manifest.GetAPIVersion()).Do(ctx).Into(&served)
	if err != nil && !apierrors.IsNotFound(err) {
		return nil, err
	}
	i := slices.IndexFunc(served.APIResources, func(r metav1.APIResource) bool {
		return r.Kind == manifest.GetKind() && !strings.Contains(r.Name, "/")
	})
	if i < 0 {
		return nil, fmt.Errorf("the cluster serves no kind %q in %q: install its CustomResourceDefinition first", manifest.GetKind(), manifest.GetAPIVersion())
	}

	client, err := dynamic.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	stored, err := client.Resource(apiextensionsv1.SchemeGroupVersion.WithResource("customresourcedefinitions")).
		Get(ctx, served.APIResources[i].Name+"."+manifest.GroupVersionKind().Group, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, fmt.Errorf("%s is not a custom resource: choose built-in kinds with --kinds", manifest.GetKind())
	}
	if err != nil {
		return nil, err
	}
	var crd apiextensionsv1.CustomResourceDefinition
	return &crd, runtime.DefaultUnstructuredConverter.FromUnstructured(stored.Object, &crd)
}
