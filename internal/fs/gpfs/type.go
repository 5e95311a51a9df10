package gpfs

import (
	"cmp"
	"os"
	"strconv"
	"strings"

	"github.com/pfstest/pfstest/internal/fs/fstype"
	"github.com/pfstest/pfstest/internal/verdict/contract"
)

// Type describes GPFS. It spreads every file over all disks of its pool, so
// there is no striping to ask for.
var Type = fstype.Type{
	Names: []string{"gpfs"}, Claims: claims, NoOFDLocks: noOFDLocks,
	Driver: "gpfs", Magic: 0x47504653, Describe: describe, AskServers: askServers,
	Check: func(dir string) error {
		_, err := ReadAttributes(dir)
		return err
	},
}

func noOFDLocks() string {
	const variable = "PFSTEST_GPFS_OFD_LOCKS"
	if allowed, _ := strconv.ParseBool(os.Getenv(variable)); allowed {
		return ""
	}
	return "not tried, as IBM warns that they can fault GPFS nodes; " + variable + "=1 allows them"
}

// shownSettings are the fields of mmlsfs that bear on parallel I/O.
var shownSettings = []string{
	"blockSize", "minFragmentSize", "subblocksPerFullBlock", "exactMtime", "suppressAtime", "fileLockingSemantics",
	"storagePools", "defaultDataReplicas", "maxDataReplicas", "filesystemVersion",
}

func describe(m *fstype.Mount) {
	all, err := ReadSettings(m.Source)
	if err != nil {
		m.Warnf("sub-blocks, replication and the -E and -S settings are unknown: %v", err)
		return
	}
	m.Settings = map[string]string{}
	for _, name := range shownSettings {
		if value, ok := all[name]; ok {
			m.Settings[name] = value
		}
	}
}

func claims(m *fstype.Mount) {
	const exceptions = "IBM Storage Scale, Exceptions to Open Group technical standards"
	m.ModelSource = exceptions
	m.Deviates(contract.LocalFlock, "flock holds on one node only", "users' measurements, as in tox-dev/filelock issue 389; IBM does not say", "")
	if exact := m.Settings["exactMtime"]; !strings.EqualFold(exact, "yes") {
		m.Deviates(contract.LazyMtime, "without -E yes, mtime can lag by minutes on other nodes; here -E is "+cmp.Or(exact, "unknown"), exceptions, "mmchfs -E yes")
	}
}
