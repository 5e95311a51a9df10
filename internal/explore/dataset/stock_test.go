//go:build nightly

package dataset_test

import (
	"testing"

	"github.com/pfstest/pfstest/internal/testing/e2e"
	"github.com/pfstest/pfstest/internal/testing/mpitest"
	"github.com/pfstest/pfstest/report"
)

// The exit code says nothing here: these releases have more faults than the record holds.
func TestNothingIsNewInAStockBuild(t *testing.T) {
	for engine, flag := range map[string]string{"hdf5": "--h5cc=" + mpitest.HDF5(t, "mpich"), "pnetcdf": "--mpicc=" + mpitest.PnetCDF(t)} {
		t.Run(engine, func(t *testing.T) {
			got := mpitest.Offline(t, e2e.Binary(t), "explore", t.TempDir(), "--engine="+engine, flag, "--allow-stock", "--for=3m").Start(t).WaitLong()
			run := got.Report()
			t.Log(got.Output)
			if stock, fresh, broken := len(run.WithStanding(report.AsInStock)), len(run.WithStanding(report.NewInBuild)), run.Count(report.Error); stock == 0 || fresh+broken > 0 {
				t.Errorf("%d findings are as in the stock release, %d are new, and %d are errors of pfstest", stock, fresh, broken)
			}
		})
	}
}
