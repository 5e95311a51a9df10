package spec

import (
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/onsi/gomega"
	"golang.org/x/sys/unix"

	"github.com/pfstest/pfstest/internal/fs/sysio"
	"github.com/pfstest/pfstest/internal/run/settings"
	"github.com/pfstest/pfstest/internal/specs/catalogue"
	"github.com/pfstest/pfstest/internal/verdict/judge"
)

// AcrossOutage gives a spec two bodies, which "pfstest durability write" and
// "verify" run before and after an outage that the site brings about. They
// share a folder and patterns, but may differ in their number of ranks. Any
// other run skips the spec.
func AcrossOutage(write, verify func(*Rank)) Option {
	return Option{func(d *catalogue.Definition) {
		d.Labels = append(d.Labels, settings.DurabilityStep)
		d.Phases = append(d.Phases, phase(d, func(r *Rank) {
			switch r.input.Settings[settings.DurabilityStep] {
			case settings.DurabilityWrite:
				r.beforeOutage(write)
			case settings.DurabilityVerify:
				r.afterOutage(verify)
			default:
				r.Skip("needs a power cut or failover: run pfstest durability write before it, and verify after")
			}
		}))
	}}
}

// A kept folder lies beside the run's scratch folder. Its name ends in the
// patterns' key, so that blocks left by an earlier round never pass.
func (r *Rank) keptPrefix() string { return "pfstest-durability-" + r.input.ID + "-" }

func (r *Rank) userFolder() string { return filepath.Dir(filepath.Dir(r.dir())) }

func (r *Rank) findKept() (path string, key uint64, found bool) {
	names, err := sysio.ReadDir(r.userFolder())
	gomega.Expect(err).To(gomega.Succeed())
	for _, name := range names {
		digits, isKept := strings.CutPrefix(name, r.keptPrefix())
		if key, err := strconv.ParseUint(digits, 16, 64); isKept && err == nil {
			return filepath.Join(r.userFolder(), name), key, true
		}
	}
	return "", 0, false
}

func (r *Rank) beforeOutage(write func(*Rank)) {
	kept := filepath.Join(r.userFolder(), fmt.Sprintf("%s%016x", r.keptPrefix(), r.key))
	if r.ID() == 0 {
		if earlier, _, found := r.findKept(); found {
			r.Skip("%s is left from an earlier write: verify it or remove it", earlier)
		}
		gomega.Expect(sysio.Mkdir(kept, 0o700)).To(gomega.Succeed())
		parent, err := sysio.Open(r.userFolder(), unix.O_RDONLY|unix.O_DIRECTORY, 0)
		gomega.Expect(err).To(gomega.Succeed())
		if err := parent.Sync(); !errors.Is(err, unix.EINVAL) { // EINVAL: its folders need no sync
			gomega.Expect(err).To(gomega.Succeed())
		}
		gomega.Expect(parent.Close()).To(gomega.Succeed())
	}
	r.Barrier()
	r.input.Dirs = []string{kept}
	write(r)
	r.Barrier()
	if r.ID() == 0 { // not a pass: nothing has been checked yet
		r.stop(judge.Observed, "written to "+kept+": now bring about the outage, then run pfstest durability verify")
	}
}

func (r *Rank) afterOutage(verify func(*Rank)) {
	kept, key, found := r.findKept()
	if !found {
		// Only the user can tell which it is, so this is neither a fail nor a skip that a dashboard would hide.
		r.stop(judge.Environment, "nothing to verify in "+r.userFolder()+": either pfstest durability write has not run there, or ALL that it wrote is lost")
	}
	r.input.Dirs, r.key, r.crossedOutage = []string{kept}, key, true
	verify(r)
	for _, file := range r.files {
		gomega.Expect(file.Close()).To(gomega.Succeed())
	}
	r.Barrier()
	if r.ID() == 0 { // after a failure the folder stays, as evidence
		gomega.Expect(sysio.RemoveAll(kept)).To(gomega.Succeed())
	}
}
