package knownbugs

const (
	ompi  = "https://github.com/open-mpi/ompi/issues/"
	mpich = "https://github.com/pmodels/mpich/issues/"
)

// These begin signatures.
const (
	seek        = "a failed assertion: the position after a seek from "
	fullCount   = "a failed assertion: the count of a read across the end is all that was asked for"
	torn        = "a result that no order of the calls explains: a read is "
	nonblocking = "a process that died: MPI_File_i"
)

// wrongData is what a library's buffer may hold in place of a rank's bytes.
var wrongData = []string{"junk", "zeros for data", "older data"}

func openMPI(releases ...string) map[string][]string {
	return map[string][]string{"Open MPI": releases}
}

// The releases are the first tags that hold the commits which closed each report.
var table = []Bug{
	{
		Report: ompi + "6285", Text: "a nested datatype of more than 100 pieces is flattened wrongly", Component: "ompio",
		Fixed:    openMPI("3.0.4", "3.1.4", "4.0.1"),
		Specs:    map[string][]string{"COLL-29": wrongData},
		Programs: []string{"wrong-file many-pieces nested collective? nonblocking?", "wrong-read many-pieces nested collective? nonblocking?"},
	},
	{
		Report: ompi + "6858", Text: "a seek from the position or the end ignores the view", Component: "ompio",
		Fixed:    openMPI("3.0.5", "3.1.5", "4.0.2"),
		Specs:    map[string][]string{"MPIIO-08": {seek + "the position", seek + "the end"}},
		Programs: []string{"wrong-position seek view"},
	},
	{
		Report: ompi + "10546", Text: "a sieving read loses data when another rank's pieces lie inside its range", Component: "ompio",
		Since: "4.1", Fixed: openMPI("4.1.5"), Avoid: []string{"OMPI_MCA_fbtl_posix_read_datasieving=0"},
		Specs:    map[string][]string{"COLL-14": {"zeros for data"}},
		Programs: []string{"wrong-read collective ranks"},
	},
	{
		Report: ompi + "11240", Text: "atomic mode is accepted and does nothing", Component: "ompio",
		Fixed:    openMPI("5.0.0"),
		Specs:    map[string][]string{"MPIIO-13": {torn}, "CONS-08": {torn}},
		Programs: []string{"wrong-file atomic race", "wrong-read atomic race"},
	},
	{
		Report: ompi + "12718", Text: "sieving writes take no lock, and undo each other", Component: "ompio",
		Since: "4.1", Fixed: openMPI("4.1.7", "5.0.6"), Avoid: []string{"OMPI_MCA_fbtl_posix_write_datasieving=0"},
		Specs:    map[string][]string{"HINT-01": wrongData},
		Programs: []string{"wrong-file file-gaps ranks collective?"},
	},
	{
		Report: ompi + "12952", Text: "a seek from the end stops at the size of one copy of the view", Component: "ompio",
		Fixed:    openMPI("4.1.8", "5.0.7"),
		Specs:    map[string][]string{"MPIIO-08": {seek + "the end"}},
		Programs: []string{"wrong-position seek from-end !file-gaps"},
	},
	{
		Report: ompi + "14015", Text: "a collective read past the end of the file counts all that was asked for", Component: "ompio",
		Specs:    map[string][]string{"COLL-15": {fullCount}},
		Programs: []string{"wrong-count collective past-end"},
	},
	{
		Report: ompi + "4144", Text: "a sieving write undoes another rank's contiguous write, which takes no lock", Component: "romio",
		Specs: map[string][]string{"HINT-04": wrongData},
	},
	{
		Report: ompi + "9432", Text: "a non-blocking collective routine calls a null pointer", Component: "romio",
		Only:     "Open MPI",
		Specs:    map[string][]string{"MPIIO-03": {nonblocking}, "COLL-28": {nonblocking}},
		Programs: []string{"crash collective nonblocking"},
	},
	{
		Report: ompi + "5009", Text: "a predefined pair type with a gap, such as MPI_SHORT_INT, is flattened wrongly", Component: "romio",
		Only:     "Open MPI",
		Programs: []string{"wrong-file pair memory-type collective?", "wrong-read pair memory-type collective?"},
	},
	{
		Report: mpich + "7169", Text: "an indexed type of subarrays is flattened wrongly", Component: "romio",
		Fixed:    map[string][]string{"MPICH": {"4.1"}},
		Programs: []string{"wrong-file nested subarray collective?", "wrong-read nested subarray collective?"},
	},
	{
		Report: mpich + "1085", Text: "a collective read past the end of the file counts all that was asked for", Component: "romio",
		Fixed:    map[string][]string{"MPICH": {"4.1"}},
		Specs:    map[string][]string{"COLL-15": {fullCount}},
		Programs: []string{"wrong-count collective past-end"},
	},
	{
		Report: mpich + "6585", Text: "an aggregator whose read fails leaves the other ranks waiting", Component: "romio",
		Specs:    map[string][]string{"MPIIO-14": {"no progress: library, in MPI_File_read"}},
		Programs: []string{"hang io-error collective read"},
	},
	{
		Report: "https://github.com/HDFGroup/hdf5/pull/3394", Text: "chunks of a dataset that was made serially get no space when it is opened in parallel", Engine: "hdf5",
		Fixed:    map[string][]string{"HDF5": {"1.14.3"}},
		Programs: []string{"wrong-data serial chunked reopen write"},
	},
	{
		Report: "https://github.com/Parallel-NetCDF/PnetCDF/pull/199", Text: "old records are not moved when a record variable is added and the header has room", Engine: "pnetcdf",
		Fixed:    map[string][]string{"PnetCDF": {"1.15.0"}},
		Programs: []string{"wrong-data record redef datasets write"},
	},
	{
		Report: "https://github.com/Parallel-NetCDF/PnetCDF/pull/238", Text: "a rank that writes nothing to a record variable leaves the others waiting for the count of records", Engine: "pnetcdf",
		Since:    "1.15",
		Programs: []string{"hang idle-rank record write", "error-close idle-rank record write"},
	},
}
