package main

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/pfstest/pfstest/internal/bench/task"
	"github.com/pfstest/pfstest/internal/engine/datatype"
	"github.com/pfstest/pfstest/internal/engine/helper"
	"github.com/pfstest/pfstest/internal/engine/shape"
)

//go:embed c
var sources embed.FS

// A library is one side of the comparison.
type library string

const (
	ours  library = "pfstest"
	romio library = "ROMIO"
	ompio library = "OMPIO"
	// limit does only what cannot be avoided: one large call by each aggregator, and the plan's bytes over plain TCP.
	limit library = "limit"
)

// A contestant is a library with its settings.
type contestant struct {
	library
	fcoll string // OMPIO's collective component, or "" for its own choice
	hints string // keys and values, between spaces
}

func (c contestant) String() string {
	return strings.Join(strings.Fields(fmt.Sprint(c.library, " ", c.fcoll, " ", c.hints)), " ")
}

const forceAggregation = "romio_cb_write enable romio_cb_read enable"

// candidates lists the settings from which each peer's best are chosen.
func (r race) candidates() (all []contestant) {
	perNode, aggregators, buffers, forced := "*", r.ranks, []int{512 << 10, 1 << 20, 4 << 20}, ""
	if r.nodes > 1 {
		perNode, aggregators, buffers = "1", r.nodes, []int{1 << 20, 4 << 20, 16 << 20}
	}
	if r.aggregate {
		forced = forceAggregation
	} else {
		all = []contestant{
			{library: romio},
			{library: romio, hints: "romio_cb_write disable romio_cb_read disable romio_ds_write disable romio_ds_read disable"},
			{library: ompio},
			{library: ompio, fcoll: "individual"},
		}
	}
	for _, buffer := range buffers {
		all = append(all, contestant{library: romio, hints: fmt.Sprintf("cb_config_list *:%s cb_buffer_size %d %s", perNode, buffer, forced)})
	}
	for _, fcoll := range []string{"vulcan", "two_phase"} {
		for _, buffer := range buffers[1:] {
			// Vulcan aggregates only its writes.
			if fcoll != "vulcan" || !r.aggregate {
				all = append(all, contestant{ompio, fcoll, fmt.Sprint("cb_nodes ", aggregators, " cb_buffer_size ", buffer)})
			}
		}
	}
	return all
}

// programs is the folder of the built programs, and how they are launched.
type programs struct {
	dir      string
	patience time.Duration // for one launch
	nodes    int           // of ci/nodes, or 1 outside it
}

// remoteShell starts the libraries' daemons on a node of ci/nodes.
const remoteShell = "#!/bin/sh\nnode=$1\nshift\nexec on \"$node\" sh -c \"$*\"\n"

func (a programs) in(name string) string { return filepath.Join(a.dir, name) }

func (a programs) build() error {
	err := errors.Join(os.CopyFS(a.dir, sources), os.WriteFile(a.in("c/datatype.h"), []byte(helper.Datatypes), 0o600),
		os.WriteFile(a.in("rsh"), []byte(remoteShell), 0o700))
	if err != nil {
		return err
	}
	for _, line := range [][]string{
		{"mpicc.mpich", "-O2", "-pthread", "-o", a.in("mpich"), a.in("c/peer.c")},
		{"mpicc.openmpi", "-O2", "-pthread", "-o", a.in("openmpi"), a.in("c/peer.c")},
		{"cc", "-O2", "-shared", "-fPIC", "-o", a.in("yield.so"), a.in("c/yield.c")},
		{"go", "build", "-o", a.in("pfstest"), "github.com/pfstest/pfstest/cmd/pfstest"},
	} {
		if out, err := exec.Command(line[0], line[1:]...).CombinedOutput(); err != nil {
			return fmt.Errorf("%s (Debian: mpich, libmpich-dev, openmpi-bin, libopenmpi-dev): %w\n%s", line[0], err, out)
		}
	}
	return nil
}

// peerCommand starts a peer's ranks. They use shared memory within a node, and TCP between nodes.
func (a programs) peerCommand(c contestant, ranks int) (line []string) {
	bind := "core"
	if ranks > runtime.NumCPU() || a.nodes > 1 {
		line, bind = []string{"env", "LD_PRELOAD=" + a.in("yield.so"), "OMPI_MCA_mpi_yield_when_idle=1"}, "none"
	}
	var hosts []string
	for node := range a.nodes {
		hosts = append(hosts, fmt.Sprintf("n%d:%d", node+1, ranks/a.nodes))
	}
	add := func(words string, paths ...string) { line = slices.Concat(line, strings.Fields(words), paths) }
	if c.library != ompio {
		add(fmt.Sprintf("mpiexec.mpich -n %d -bind-to %s", ranks, bind))
		if a.nodes == 1 {
			add("-launcher fork -iface lo -genv UCX_TLS self,sm")
		} else { // UCX would find that the nodes share memory; MPICH has its own for one node
			add("-iface eth0 -genv UCX_TLS self,tcp -genv UCX_NET_DEVICES eth0 -hosts "+strings.Join(hosts, ",")+" -launcher rsh -launcher-exec", a.in("rsh"))
		}
		return append(line, a.in("mpich"))
	}
	add(fmt.Sprintf("mpiexec.openmpi -n %d --bind-to %s --oversubscribe --allow-run-as-root --mca pml ob1 --mca io ompio", ranks, bind))
	if a.nodes == 1 {
		add("--mca btl self,vader --mca oob_tcp_if_include lo")
	} else {
		add("--mca btl self,vader,tcp --mca btl_tcp_if_include eth0 --mca oob_tcp_if_include eth0 --mca orte_tmpdir_base /run/local")
		add("--host "+strings.Join(hosts, ",")+" --mca plm_rsh_agent", a.in("rsh"))
	}
	if c.fcoll != "" {
		add("--mca fcoll " + c.fcoll)
	}
	return append(line, a.in("openmpi"))
}

// launch runs a command, and returns what it printed.
func (a programs) launch(ctx context.Context, line []string) ([]byte, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, a.patience, fmt.Errorf("took more than %v", a.patience))
	defer cancel()
	cmd := exec.CommandContext(ctx, line[0], line[1:]...)
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) } // mpiexec then ends its ranks
	cmd.WaitDelay = 5 * time.Second
	var complaints strings.Builder
	cmd.Stderr = &complaints
	out, err := cmd.Output()
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if err != nil {
		first, _, _ := strings.Cut(complaints.String(), "\n")
		return nil, fmt.Errorf("%w: %s", err, first)
	}
	return out, nil
}

// timesOf runs a command that prints seconds.
func (a programs) timesOf(ctx context.Context, line []string) (seconds []float64, err error) {
	out, err := a.launch(ctx, line)
	for field := range strings.FieldsSeq(string(out)) {
		s, err := strconv.ParseFloat(field, 64)
		if err != nil {
			return nil, fmt.Errorf("unexpected output %q", out)
		}
		seconds = append(seconds, s)
	}
	return seconds, err
}

// describe writes each rank's view as peer.c reads it: a displacement, and then a datatype's words after their count.
func describe(p task.Pattern, ranks int, size int64) string {
	var b strings.Builder
	for rank := range ranks {
		n, displacement := shape.View(p.View(rank, ranks, size)).File(), int64(0)
		if n.Kind == shape.KindList && len(n.Items) == 1 {
			n, displacement = n.Items[0].Node, n.Items[0].Offset
		}
		encoded := typeOf(n).AppendWords(nil)
		fmt.Fprintln(&b, displacement, len(encoded), strings.Trim(fmt.Sprint(encoded), "[]"))
	}
	return b.String()
}

func typeOf(n *shape.Node) *datatype.Type {
	switch a := n.Array; {
	case n.Kind == shape.KindSubarray:
		return typeOf(shape.Bytes(a.Elem)).Wrap(datatype.Type{Kind: datatype.Subarray, Sizes: a.Dims, Subsizes: a.Count, Starts: a.Start})
	case n.Kind == shape.KindList:
		t := &datatype.Type{Kind: datatype.Struct}
		for _, item := range n.Items {
			t.Lengths, t.Places, t.Of = append(t.Lengths, 1), append(t.Places, item.Offset), append(t.Of, typeOf(item.Node))
		}
		return t
	case n.Pieces == 1 && n.Lo == 0: // spares the peers a type for each element
		return datatype.Named(datatype.Byte).Times(n.Size)
	}
	return typeOf(n.Child).Wrap(datatype.Type{Kind: datatype.HVector, Count: n.Count, Length: 1, Stride: n.Stride})
}
