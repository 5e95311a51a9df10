package installed

import (
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/pfstest/pfstest/internal/testing/e2e"
	"github.com/pfstest/pfstest/internal/testing/testenv"
	"github.com/pfstest/pfstest/report"
)

// This runs with the variables that the example gives its pods. Kubernetes itself is not here: the pods are namespaces.
func TestTheKubernetesExampleStartsEveryPod(t *testing.T) {
	testenv.NeedRoot(t)
	testenv.NeedProgram(t, "ip", "iproute2")
	text, err := os.ReadFile(filepath.Join(e2e.Root(t), "ci/examples/kubernetes/pods.yaml"))
	e2e.Must(t, err)
	var set struct {
		Spec struct {
			Replicas int
			Template struct {
				Spec struct {
					Containers []struct {
						Env []struct{ Name, Value string }
					}
				}
			}
		}
	}
	e2e.Must(t, yaml.Unmarshal(text, &set))
	standIns, err := filepath.Abs("testdata")
	e2e.Must(t, err)

	args := []string{"bare", strconv.Itoa(set.Spec.Replicas), "kubectl", "exec", "pfstest-0", "--", "env"}
	for _, variable := range set.Spec.Template.Spec.Containers[0].Env {
		args = append(args, variable.Name+"="+variable.Value)
	}
	out := t.TempDir()
	result := e2e.Command{
		Program: filepath.Join(e2e.Root(t), "ci/nodes"), Env: []string{"PATH=" + standIns + ":" + os.Getenv("PATH")},
		Args: append(args, e2e.Binary(t), "run", t.TempDir(), "--focus", "^(COMM-04|COLL-01)$", "--out", out),
	}.Start(t).Wait().Expect(report.ExitOK, "started by kubectl")
	result.Out = out
	result.Spec("COMM-04", report.Pass, report.Slow)
	if nodes := result.Report().Nodes; len(nodes) != set.Spec.Replicas {
		t.Errorf("got the nodes %v, want one for each of %d pods", nodes, set.Spec.Replicas)
	}
}
