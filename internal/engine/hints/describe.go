package hints

import (
	"maps"
	"slices"
	"strings"
)

// Description is a key as the manual shows it. Its effect is Markdown.
type Description struct {
	Name            string
	Aliases         []string
	Values          string
	Effect, Unused  string // one of the two is set
	Layout, PerRank bool
	NotROMIO        bool
}

var effects = map[string]string{
	"cb_nodes":       "The number of aggregators. The default follows the layout. Unlike in ROMIO, several may share a node without `cb_config_list`.",
	"cb_config_list": "The most aggregators on one node, as `*:COUNT`. Host names are not applied.",
	"cb_buffer_size": "The most that an aggregator moves in a round. It holds two such buffers. With stripes or large blocks the default is 16 MiB or a block. " +
		"Otherwise it is 512 KiB on one node, and 1 MiB on several.",
	"cb_block_size":            "The size of an aggregator's domain, if the file is not striped.",
	"romio_min_fdomain_size":   "The least size of a domain, if the file is not striped.",
	"collective_buffering":     "Sets `romio_cb_read` and `romio_cb_write`, unless they are given.",
	"romio_cb_read":            "Two-phase I/O for collective reads. The default is `automatic`.",
	"romio_cb_write":           "Two-phase I/O for collective writes. The default is `automatic`.",
	"romio_lustre_co_ratio":    "The most aggregators for one OST. The default is 1.",
	"romio_no_indep_rw":        "Only aggregators open the file at once. Another rank opens it when it first needs to.",
	"romio_synchronized_flush": "None, since a sync always waits for all ranks.",
	"romio_ds_read":            "Reading across gaps. The default, `automatic`, does so in aggregators, and for pieces below 16 KiB.",
	"romio_ds_write": "Reading, changing and writing across gaps. The default, `automatic`, does so only on NFS. If one rank enables it, every rank locks every write. " +
		"It is not applied on a mount with no byte-range locks.",
	"ind_rd_buffer_size": "The buffer for reading across gaps in independent calls. The default is 4 MiB.",
	"ind_wr_buffer_size": "The buffer for writing across gaps in independent calls. The default is 512 KiB.",
	"direct_read":        "Uses `O_DIRECT` for reads that are aligned to 4 KiB.",
	"direct_write":       "Uses `O_DIRECT` for writes that are aligned to 4 KiB.",
	"file_perm":          "The mode of a new file, less the umask.",

	"striping_unit":   "The size of a stripe, on Lustre.",
	"striping_factor": "The number of stripes on Lustre, or -1 for every OST.",
	"start_iodevice":  "The first OST, on Lustre.",
	"striping_pool":   "The name of a pool, on Lustre or GPFS.",
	"overstriping":    "Allows several stripes on one OST, on Lustre.",
	"gpfs_replicas":   "The number of copies of the data, on GPFS.",
	"xfs_extent_size": "The size of an extent, on XFS.",
}

// Describe lists the keys by name.
func Describe() (all []Description) {
	names := slices.Sorted(maps.Keys(known()))
	for _, name := range names {
		k := known()[name]
		if k.alias != "" {
			continue
		}
		// Every parser refuses an empty value, and says what it wants.
		_, refusal := k.parse(new(Settings), "")
		all = append(all, Description{
			Name: name, Values: strings.TrimPrefix(refusal.Error(), "want "), Effect: effects[name], Unused: k.unused,
			Aliases: slices.DeleteFunc(slices.Clone(names), func(other string) bool { return known()[other].alias != name }),
			Layout:  k.field != "", PerRank: k.perRank, NotROMIO: k.notROMIO,
		})
	}
	return all
}
