//go:build nightly

package posix_test

import (
	"testing"

	"github.com/pfstest/pfstest/internal/testing/faultfs/faulttest"
	"github.com/pfstest/pfstest/report"
)

func TestTwoFaultsWithOneSymptomAreTwoCauses(t *testing.T) {
	t.Parallel()
	plain, punch := faulttest.Named(t, "lost-at-stripe-boundary"), faulttest.Named(t, "punch-ignored")
	plain.When.Under, punch.When.Under = programFolders, programFolders
	result := exploreOn(t, faulttest.With(t, plain, punch), "--for", "1m", "--seed", "1").Expect(report.ExitFailed)
	result.Spec("EXPLORE-wrong-data", report.Fail)
	result.Spec("EXPLORE-wrong-data-punch", report.Fail)
}
