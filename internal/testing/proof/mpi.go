package proof

// mpiRows are the rows of the table that prove the specs of MPI-IO's routines.
func mpiRows() []row {
	return []row{
		ours("error-dropped", "an aggregator's I/O error is reported to nobody", "MPIIO-14 MPIIO-15:error"),

		inMPICH("pointer-counts-bytes", "MPI_File_write moves the pointer by bytes, not by elements", "MPIIO-01"),
		inMPICH("iwrite-keeps-pointer", "MPI_File_iwrite leaves the pointer where it was", "MPIIO-02"),
		inMPICH("iwrite-all-ignores-offset", "MPI_File_iwrite_at_all writes at offset 0", "MPIIO-03"),
		inMPICH("split-counts-nothing", "the status of MPI_File_write_all_end counts no data", "MPIIO-04"),
		inMPICH("ordered-backwards", "MPI_File_write_ordered starts with the last rank", "MPIIO-05"),
		inMPICH("view-keeps-pointer", "a new view does not reset the pointer", "MPIIO-06"),
		inMPICH("end-at-6-mib", "a seek takes a large file to end at 6 MiB", "MPIIO-08"),
		inMPICH("end-ignores-gaps", "a seek from the end counts the gaps of the view too", "MPIIO-09"),
		inMPICH("shared-seek-absolute", "a relative seek of the shared pointer counts from the start", "MPIIO-10"),
		inMPICH("resize-moves-pointer", "MPI_File_set_size moves the pointer to the end", "MPIIO-11"),
		inMPICH("append-ignored", "MPI_MODE_APPEND does nothing", "MPIIO-12"),
		inMPICH("atomic-in-halves", "a write takes its lock for each half of the data", "MPIIO-13"),
		inMPICH("none", "MPICH's own: an aggregator whose call fails leaves the others waiting", "MPIIO-14:deviation MPIIO-15:deviation"),
		inMPICH("nested-memory", "a write from a nested datatype in memory has a wrong byte", "COLL-29"),
		inMPICH("count-31-bit", "MPI_File_write_at_c cuts its count to 31 bits", "BIG-06"),
	}
}
