package tables_test

import (
	"context"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	definitions "k8s.io/apiextensions-apiserver/pkg/registry/customresourcedefinition/tableconvertor"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/registry/rest"
	"k8s.io/kube-aggregator/pkg/apis/apiregistration"
	"k8s.io/kubernetes/pkg/apis/autoscaling"
	"k8s.io/kubernetes/pkg/printers"
	"k8s.io/kubernetes/pkg/printers/internalversion"
	upstream "k8s.io/kubernetes/pkg/printers/storage"

	"github.com/kubepen/kubepen/core/internal/kinds"
	"github.com/kubepen/kubepen/core/internal/scheme"
	"github.com/kubepen/kubepen/core/internal/store"
	"github.com/kubepen/kubepen/core/internal/tables"
)

// words are the strings that decide a cell, by the type that has them or else by the field.
var words = map[string]string{
	"PodPhase":                   "Pending Running Succeeded Failed",
	"PodConditionType":           "Ready Ready Initialized PodScheduled",
	"ConditionStatus":            "True True False Unknown",
	"ContainerRestartPolicy":     "Always Always Never",
	"JobConditionType":           "Complete Failed Suspended FailureTarget SuccessCriteriaMet",
	"NodeConditionType":          "Ready DiskPressure",
	"NodeAddressType":            "InternalIP ExternalIP Hostname",
	"ComponentConditionType":     "Healthy Other",
	"ServiceType":                "ClusterIP NodePort LoadBalancer LoadBalancer ExternalName Other",
	"PersistentVolumeAccessMode": "ReadWriteOnce ReadOnlyMany ReadWriteMany ReadWriteOncePod",
	"MetricSourceType":           "External Object Pods Resource ContainerResource Other",
	"LabelSelectorOperator":      "In Exists",
	"ResourceName":               "storage storage limits.cpu limits requests.cpu pods",
	"RequestConditionType":       "Approved Denied Failed",
	"FlowSchemaConditionType":    "Dangling Other",
	"Type":                       "_ Issued Denied Failed Running Succeeded",
	"Reason":                     "_ _ Completed Completed PodInitializing SchedulingGated NodeLost Error",
	"Kind":                       "_ User Group ServiceAccount StatefulSet",
	"APIVersion":                 "_ v1 apps/v1",
	"IP":                         "_ 10.0.0.1 10.0.0.2 fd00::1",
	"Message":                    "_ plain _padded_",
	"Labels":                     "a b true kubernetes.io/role node-role.kubernetes.io/ node-role.kubernetes.io/a node-role.kubernetes.io/edge",
	"Annotations":                "true true storageclass.kubernetes.io/is-default-class ingressclass.kubernetes.io/is-default-class volume.beta.kubernetes.io/storage-class",
}

// unread are large types that no cell depends on. Leaving them empty keeps the test quick.
var unread = strings.Fields(`Affinity EnvVar EphemeralContainer Lifecycle ManagedFieldsEntry Probe PodSecurityContext SecurityContext
	Volume PersistentVolumeSource ResourceRequirements TopologySpreadConstraint CustomResourceValidation VolumeMount ContainerPort EnvFromSource
	Device DeviceClaim DeviceAllocationResult AllocatedDeviceStatus PolicyRulesWithSubjects`)

// fill sets a value at random from few enough choices that they often coincide.
func fill(random *rand.Rand, value reflect.Value, field string) {
	moment := func() time.Time {
		ages := []time.Duration{-time.Hour, 0, 7 * time.Second, 7 * time.Second, 200 * time.Minute, 1000 * time.Hour}
		if random.IntN(4) == 0 {
			return time.Time{}
		}
		return time.Now().Add(-ages[random.IntN(len(ages))])
	}
	switch target := value.Addr().Interface().(type) {
	case *time.Time:
		*target = moment()
		return
	case *resource.Quantity:
		*target = resource.MustParse([]string{"0", "250m", "3Gi"}[random.IntN(3)])
		return
	}
	if slices.Contains(unread, value.Type().Name()) || !value.CanSet() {
		return
	}
	switch value.Kind() {
	case reflect.String:
		choices := strings.Fields(words[value.Type().Name()])
		for _, fallback := range []string{words[field], "_ a b c"} {
			if len(choices) == 0 {
				choices = strings.Fields(fallback)
			}
		}
		word := choices[random.IntN(len(choices))]
		value.SetString(strings.ReplaceAll(strings.TrimSuffix(word, "_"), "_", " "))
	case reflect.Bool:
		value.SetBool(random.IntN(3) > 0)
	case reflect.Int32, reflect.Int64:
		value.SetInt(max(0, random.Int64N(4)-1))
	case reflect.Pointer:
		// Validation makes sure that a metric has its source.
		if strings.HasSuffix(value.Type().Elem().Name(), "MetricSource") || random.IntN(2) == 0 {
			value.Set(reflect.New(value.Type().Elem()))
			fill(random, value.Elem(), field)
		}
	case reflect.Slice:
		for range []int{0, 0, 1, 2, 3, 5}[random.IntN(6)] {
			value.Set(reflect.Append(value, reflect.Zero(value.Type().Elem())))
			fill(random, value.Index(value.Len()-1), field)
		}
	case reflect.Map:
		value.Set(reflect.MakeMap(value.Type()))
		for range random.IntN(5) {
			key, item := reflect.New(value.Type().Key()).Elem(), reflect.New(value.Type().Elem()).Elem()
			fill(random, key, field)
			fill(random, item, field)
			value.SetMapIndex(key, item)
		}
	case reflect.Struct:
		for declared, member := range value.Fields() {
			if declared.IsExported() {
				fill(random, member, declared.Name)
			}
		}
	default:
	}
}

// reference returns what the real server shows a resource with.
func reference(name string) rest.TableConvertor {
	switch name {
	case "customresourcedefinitions":
		return definitions.New()
	case "roles", "clusterroles", "limitranges", "csistoragecapacities":
		return rest.NewDefaultTableConvertor(schema.GroupResource{Resource: name})
	}
	return upstream.TableConvertor{TableGenerator: printers.NewTableGenerator().With(internalversion.AddHandlers)}
}

func undescribed(table *metav1.Table) *metav1.Table {
	table.ColumnDefinitions = slices.Clone(table.ColumnDefinitions)
	for i := range table.ColumnDefinitions {
		table.ColumnDefinitions[i].Description = ""
	}
	return table
}

func inCluster(t *testing.T, config store.Config) context.Context {
	t.Helper()
	state, err := store.Open(context.Background(), config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(state.Close)
	return state.Bind(context.Background())
}

// compare shows random objects of a type both ways. It needs a clock that stands still.
func compare(t *testing.T, name schema.GroupResource, sample runtime.Object, rounds int) {
	t.Helper()
	ctx, random := inCluster(t, store.Config{}), rand.New(rand.NewPCG(1, 2))
	ours, theirs := tables.For(name), reference(name.Resource)
	for round := range rounds {
		object := sample.DeepCopyObject()
		fill(random, reflect.ValueOf(object).Elem(), "")
		options := &metav1.TableOptions{NoHeaders: round%5 == 1}
		got, err := ours.ConvertToTable(ctx, object, options)
		if err != nil {
			t.Fatal(err)
		}
		want, err := theirs.ConvertToTable(ctx, object, options)
		if err != nil {
			t.Fatal(err)
		}
		if !reflect.DeepEqual(undescribed(want), undescribed(got)) {
			diff := cmp.Diff(want, got, cmpopts.IgnoreTypes(runtime.RawExtension{}))
			t.Fatalf("%T, round %d (-upstream +ours):\n%s", object, round, diff)
		}
	}
}

func TestTablesAreUpstreams(t *testing.T) {
	for _, r := range kinds.All() {
		// Upstream's table of APIServices needs etcd to compile.
		if !r.Allows("list") || r.Resource == "apiservices" {
			continue
		}
		t.Run(r.GroupResource().String(), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				rounds := 60
				if r.Resource == "pods" || r.Resource == "horizontalpodautoscalers" {
					rounds = 1000
				}
				for _, kind := range []string{r.Kind.Kind, r.Kind.Kind + "List"} {
					sample, err := scheme.Scheme.New(schema.GroupVersionKind{Group: r.Group, Version: runtime.APIVersionInternal, Kind: kind})
					if err != nil {
						t.Fatal(err)
					}
					compare(t, r.GroupResource(), sample, rounds)
				}
				if r.Child("scale") != nil {
					compare(t, r.GroupResource(), &autoscaling.Scale{}, rounds)
				}
			})
		})
	}
}

func TestAPIServicesByTheClustersClock(t *testing.T) {
	created := metav1.ObjectMeta{Name: "v1.a", CreationTimestamp: metav1.Date(2001, 1, 1, 0, 0, 0, 0, time.UTC)}
	ctx := inCluster(t, store.Config{Clock: func() time.Time { return created.CreationTimestamp.Add(90 * time.Second) }})
	failing := apiregistration.APIService{ObjectMeta: created}
	failing.Spec.Service = &apiregistration.ServiceReference{Namespace: "shop", Name: "prices"}
	failing.Status.Conditions = []apiregistration.APIServiceCondition{{Type: "Available", Status: "False", Reason: "MissingEndpoints"}}
	list := &apiregistration.APIServiceList{Items: []apiregistration.APIService{{ObjectMeta: created}, failing}}
	table, err := tables.For(apiregistration.Resource("apiservices")).ConvertToTable(ctx, list, nil)
	if err != nil {
		t.Fatal(err)
	}
	want := [][]any{{"v1.a", "Local", "Unknown", "90s"}, {"v1.a", "shop/prices", "False (MissingEndpoints)", "90s"}}
	if diff := cmp.Diff(want, [][]any{table.Rows[0].Cells, table.Rows[1].Cells}); diff != "" {
		t.Error(diff)
	}
}
