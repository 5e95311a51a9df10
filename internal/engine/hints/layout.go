package hints

import (
	"strconv"

	"github.com/pfstest/pfstest/drivers"
)

// OfLayout returns a file's layout as the hints that would ask for it. It leaves out what the layout does not have.
func OfLayout(l drivers.Layout) map[string]string {
	all := map[string]string{"overstriping": strconv.FormatBool(l.Overstriped)}
	for name, n := range map[string]int64{
		"striping_unit": l.StripeSize, "striping_factor": int64(l.StripeCount),
		"xfs_extent_size": l.ExtentSize, "gpfs_replicas": int64(l.Replicas),
	} {
		if n != 0 {
			all[name] = strconv.FormatInt(n, 10)
		}
	}
	if len(l.OSTs) > 0 {
		all["start_iodevice"] = strconv.Itoa(l.OSTs[0])
	}
	if l.Pool != "" {
		all["striping_pool"] = l.Pool
	}
	return all
}
