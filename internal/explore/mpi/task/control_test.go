package task

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/pfstest/pfstest/comm"
	"github.com/pfstest/pfstest/internal/explore/mpi/generate"
	"github.com/pfstest/pfstest/internal/explore/mpi/mpiprog"
	"github.com/pfstest/pfstest/internal/messaging/group"
	"github.com/pfstest/pfstest/internal/messaging/transport"
)

// The control blames the filesystem for whatever it gets wrong, so on a sound one it must agree with the model.
func TestTheControlAgreesWithTheModel(t *testing.T) {
	g, dir := generate.New(1, generate.Limits{Disk: 1 << 20, Memory: 1 << 20, FileSize: 1 << 36, Atomic: true}), t.TempDir()
	for i := range 300 {
		plan := g.Program([]generate.Theme{generate.Types, generate.Calls, generate.Mixed, generate.Failing}[i%4], 1+i%5)
		path, results := filepath.Join(dir, fmt.Sprint(i)), make([][]mpiprog.Result, plan.Ranks)
		err := group.RunInProcess(transport.Config{NodeOf: make([]int, plan.Ranks)}, func(world *group.Group) error {
			c := &control{world: (*comm.Comm)(world), path: path, buffers: map[int][]byte{}}
			results[world.Rank()] = play(plan.Script(world.Rank()), path, c).Results
			return nil
		})
		if fault := plan.Judge(results); err != nil || fault != nil {
			t.Errorf("%v, %+v\n%.300q", err, fault, plan.Text())
		}
	}
}
