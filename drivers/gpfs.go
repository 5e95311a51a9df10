package drivers

import (
	"github.com/pfstest/pfstest/internal/fs/gpfs"
	"github.com/pfstest/pfstest/internal/fs/sysio"
)

// mmchattrOptions has the option that sets each field. Setting the pool takes root.
var mmchattrOptions = map[Field]string{FieldPool: "-P", FieldReplicas: "-r"}

var gpfsDriver = &driver{
	name:     GPFS,
	supports: func(_ string, field Field) bool { return mmchattrOptions[field] != "" },
	read: func(_ int, path string) (Layout, error) {
		got := gpfs.KnownAttributes(path)
		return Layout{Striping: Striping{Pool: got.Pool}, Replicas: got.Replicas}, nil
	},
	set: func(f *sysio.File, _ Request, outcomes []*Outcome) {
		for _, o := range outcomes {
			if err := gpfs.SetAttribute(f.Path(), mmchattrOptions[o.Field], o.Asked); err != nil {
				refuse(err, err.Error(), o)
			}
		}
	},
	review: func(_ string, _ Request, _ Layout, outcomes []*Outcome) {
		for _, o := range outcomes {
			if o.Got == "" {
				o.Status, o.Reason = Unsupported, "the request succeeded, but the setting cannot be read back"
			}
		}
	},
}
