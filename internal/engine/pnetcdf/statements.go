package pnetcdf

import (
	_ "embed" // runtime.c
	"strings"

	"github.com/pfstest/pfstest/internal/engine/script"
)

//go:embed c/runtime.c
var runtime string

var table, common = script.NewTable("MPI_Offset", runtime)

func setting(call string) *script.Form { return table.Form("CHECK(" + call + ");") }
func call(call string) *script.Form    { return table.Call("CHECK(" + call + ");") }

// The choices of a type are in the order of dataset.Types.
const (
	fileType   = "%{NC_INT|NC_BYTE|NC_SHORT|NC_INT64|NC_FLOAT|NC_DOUBLE}"
	memoryType = "%{MPI_INT|MPI_SIGNED_CHAR|MPI_SHORT|MPI_LONG_LONG_INT|MPI_FLOAT|MPI_DOUBLE}"
)

// Files and modes.
var (
	createFile       = call("ncmpi_create(comm, name, %{NC_CLOBBER|NC_64BIT_OFFSET|NC_64BIT_DATA}, info, &ncid)")
	openFile         = call("ncmpi_open(comm, name, %{NC_WRITE|NC_NOWRITE}, info, &ncid)")
	closeFile        = call("ncmpi_close(ncid)")
	syncFile         = call("ncmpi_sync(ncid)")
	redefine         = call("ncmpi_redef(ncid)")
	endDefine        = call("ncmpi_enddef(ncid)")
	endDefineWith    = call("ncmpi__enddef(ncid, %d, %d, %d, %d)")
	beginIndependent = call("ncmpi_begin_indep_data(ncid)")
	endIndependent   = call("ncmpi_end_indep_data(ncid)")
)

// Variables and attributes. Variable 0 stands for the file.
var (
	useFile         = table.Form("var[0] = NC_GLOBAL;")
	defineDimension = call("ncmpi_def_dim(ncid, %s, %d, &dims[%d])")
	findRecords     = setting("ncmpi_inq_unlimdim(ncid, &dims[0])")
	defineVariable  = call("ncmpi_def_var(ncid, %s, " + fileType + ", %d, dims, &var[%d])")
	findVariable    = call("ncmpi_inq_varid(ncid, %s, &var[%d])")
	renameVariable  = call("ncmpi_rename_var(ncid, var[%d], %s)")
	fillAll         = call("ncmpi_set_fill(ncid, NC_FILL, &(int){0})")
	fillVariable    = call("ncmpi_def_var_fill(ncid, var[%d], 0, buffer[0])")
	fillByAttribute = call(`ncmpi_put_att(ncid, var[%d], "_FillValue", ` + fileType + ", 1, buffer[0])")
	fillRecord      = call("ncmpi_fill_var_rec(ncid, var[%d], %d)")
	putAttribute    = call("ncmpi_put_att_int(ncid, var[%d], %s, NC_INT, %d, buffer[0])")
	deleteAttribute = call("ncmpi_del_att(ncid, var[%d], %s)")
	checkNoVariable = table.Call("expect_number(0, ncmpi_inq_varid(ncid, %s, &(int){0}) != NC_ENOTVAR, 0);")
	checkNoneNamed  = table.Call("expect_number(0, ncmpi_inq_attid(ncid, var[%d], %s, &(int){0}) != NC_ENOTATT, 0);")
	getAttribute    = table.Call(`CHECK(ncmpi_inq_attlen(ncid, var[%d], %s, &bufcount));
expect_number(0, bufcount, held[0].length);
if (bufcount == held[0].length)
    CHECK(ncmpi_get_att_int(ncid, var[%d], %s, buffer[0]));`)
	checkShape = table.Call(`CHECK(ncmpi_inq_vardimid(ncid, var[%d], dims));
for (int i = 0; i < %d; i++) {
    CHECK(ncmpi_inq_dimlen(ncid, dims[i], &bufcount));
    expect_number(i, bufcount, (%v)[i]);
}`)
	populate = map[bool]*script.Form{
		false: inLoop("int id;", "CHECK(ncmpi_def_var(ncid, numbered(%s, i), NC_INT, 0, NULL, &id));", `CHECK(ncmpi_put_att_int(ncid, id, "a", NC_INT, 1, &i));`),
		true:  inLoop("CHECK(ncmpi_put_att_int(ncid, NC_GLOBAL, numbered(%s, i), NC_INT, 1, &i));"),
	}
	checkPopulation = map[bool]*script.Form{
		false: inLoop("int id, value = -1;", "CHECK(ncmpi_inq_varid(ncid, numbered(%s, i), &id));", `CHECK(ncmpi_get_att_int(ncid, id, "a", &value));`, "expect_number(i, value, i);"),
		true:  inLoop("int value = -1;", "CHECK(ncmpi_get_att_int(ncid, NC_GLOBAL, numbered(%s, i), &value));", "expect_number(i, value, i);"),
	}
)

func inLoop(lines ...string) *script.Form {
	return table.Call("for (int i = 0; i < %d; i++) {\n    " + strings.Join(lines, "\n    ") + "\n}")
}

// Transfers.
var (
	packed     = table.Form("bufcount = %d, buftype = " + memoryType + ";")
	strided    = table.Form("bufcount = 1, MPI_Type_vector(%d, 1, 2, " + memoryType + ", &buftype), MPI_Type_commit(&buftype);")
	freeType   = table.Form("MPI_Type_free(&buftype);")
	attach     = setting("ncmpi_buffer_attach(ncid, %d)")
	detach     = setting("ncmpi_buffer_detach(ncid)")
	wait       = map[bool]*script.Form{false: waitFor("_all"), true: waitFor("")}
	waitForAll = map[bool]*script.Form{false: call("ncmpi_wait_all(ncid, NC_REQ_ALL, NULL, NULL)"), true: call("ncmpi_wait(ncid, NC_REQ_ALL, NULL, NULL)")}

	// transfers has each function that moves data, by its name after "ncmpi_".
	transfers = func() map[string]*script.Form {
		all := map[string]*script.Form{}
		for _, shape := range [][2]string{{"var", ""}, {"vara", "%v, %v, "}, {"vars", "%v, %v, %v, "}, {"varm", "%v, %v, %v, %v, "}, {"varn", "%d, rows(0, %d, %d, %v), rows(1, %d, %d, %v), "}} {
			for _, verb := range [][3]string{{"put_"}, {"get_"}, {"put_", "_all"}, {"get_", "_all"}, {"iput_", "", ", &requests[%d]"}, {"iget_", "", ", &requests[%d]"}, {"bput_", "", ", &requests[%d]"}} {
				name := verb[0] + shape[0] + verb[1]
				all[name] = call("ncmpi_" + name + "(ncid, var[%d], " + shape[1] + "buffer[%d], bufcount, buftype" + verb[2] + ")")
			}
		}
		return all
	}()
)

func waitFor(suffix string) *script.Form {
	return call("ncmpi_wait" + suffix + "(ncid, %d, requests + %d, statuses)")
}
