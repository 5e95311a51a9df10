package knownbugs

const (
	ompi  = "https://github.com/open-mpi/ompi/issues/"
	mpich = "https://github.com/pmodels/mpich/issues/"
)

func openMPI(releases ...string) map[string][]string {
	return map[string][]string{"Open MPI": releases}
}

// The releases are the first tags that hold the commits which closed each report.
var table = []Bug{
	{
		Report: ompi + "6285", Text: "a nested datatype of more than 100 pieces is flattened wrongly", Component: "ompio",
		Fixed: openMPI("3.0.4", "3.1.4", "4.0.1"), Signs: []string{"COLL-29, fail", "wrong-file, many-pieces, nested", "wrong-read, many-pieces, nested"},
	},
	{
		Report: ompi + "6858", Text: "a seek from the position or the end ignores the view", Component: "ompio",
		Fixed: openMPI("3.0.5", "3.1.5", "4.0.2"), Signs: []string{"MPIIO-08, fail", "wrong-position, seek, view"},
	},
	{
		Report: ompi + "10546", Text: "a sieving read loses data when another rank's pieces lie inside its range", Component: "ompio",
		Since: "4.1", Fixed: openMPI("4.1.5"), Signs: []string{"COLL-14, fail", "wrong-read, collective, ranks"},
	},
	{
		Report: ompi + "11240", Text: "atomic mode is accepted and does nothing", Component: "ompio",
		Fixed: openMPI("5.0.0"), Signs: []string{"MPIIO-13, fail", "CONS-08, fail", "atomic, race"},
	},
	{
		Report: ompi + "12718", Text: "sieving writes take no lock, and undo each other", Component: "ompio",
		Since: "4.1", Fixed: openMPI("4.1.7", "5.0.6"), Signs: []string{"HINT-01, fail", "wrong-file, file-gaps, ranks"},
	},
	{
		Report: ompi + "12952", Text: "a seek from the end stops at the size of one copy of the view", Component: "ompio",
		Fixed: openMPI("4.1.8", "5.0.7"), Signs: []string{"MPIIO-08, fail", "wrong-position, seek, from-end"},
	},
	{
		Report: ompi + "14015", Text: "a collective read past the end of the file counts all that was asked for", Component: "ompio",
		Signs: []string{"COLL-15, fail", "wrong-count, collective, past-end"},
	},
	{
		Report: ompi + "4144", Text: "a sieving write undoes another rank's contiguous write, which takes no lock", Component: "romio",
		Signs: []string{"HINT-04, fail"},
	},
	{
		Report: ompi + "9432", Text: "a non-blocking collective routine calls a null pointer", Component: "romio",
		Only: "Open MPI", Signs: []string{"MPIIO-03, crash", "COLL-28, crash", "crash, collective, nonblocking"},
	},
	{
		Report: ompi + "5009", Text: "a predefined pair type with a gap, such as MPI_SHORT_INT, is flattened wrongly", Component: "romio",
		Only: "Open MPI", Signs: []string{"pair, memory-type"},
	},
	{
		Report: mpich + "7169", Text: "an indexed type of subarrays is flattened wrongly", Component: "romio",
		Fixed: map[string][]string{"MPICH": {"4.1"}}, Signs: []string{"wrong-file, nested, subarray", "wrong-read, nested, subarray"},
	},
	{
		Report: mpich + "1085", Text: "a collective read past the end of the file counts all that was asked for", Component: "romio",
		Fixed: map[string][]string{"MPICH": {"4.1"}}, Signs: []string{"COLL-15, fail", "wrong-count, collective, past-end"},
	},
	{
		Report: mpich + "6585", Text: "an aggregator whose read fails leaves the other ranks waiting", Component: "romio",
		Signs: []string{"MPIIO-14, hang", "hang, io-error, collective, read"},
	},
}
