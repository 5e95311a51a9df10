package hdf5

import (
	_ "embed" // runtime.c
	"strings"

	"github.com/pfstest/pfstest/internal/engine/script"
	"github.com/pfstest/pfstest/internal/history/dataset"
)

//go:embed c/runtime.c
var runtime string

var table, common = script.NewTable("hsize_t", runtime)

// setting is a statement of one call.
func setting(call string) *script.Form { return table.Form("CHECK(" + call + ");") }

func call(call string) *script.Form { return table.Call("CHECK(" + call + ");") }

func inCache(change string) *script.Form {
	return table.Form("{\n    H5AC_cache_config_t *cache = cache_of(fapl);\n    " + change + "\n    CHECK(H5Pset_mdc_config(fapl, cache));\n}")
}

// The choices of a type are in the order of dataset.Types.
const (
	nativeType = "%{H5T_NATIVE_INT|H5T_NATIVE_SCHAR|H5T_NATIVE_SHORT|H5T_NATIVE_LLONG|H5T_NATIVE_FLOAT|H5T_NATIVE_DOUBLE}"
	swapped    = "%{H5T_STD_I32BE|H5T_STD_I8BE|H5T_STD_I16BE|H5T_STD_I64BE|H5T_IEEE_F32BE|H5T_IEEE_F64BE}"
	defaults   = "H5P_DEFAULT, H5P_DEFAULT"
)

// Files.
var (
	newAccess     = table.Form("fapl = H5Pcreate(H5P_FILE_ACCESS);")
	newCreation   = table.Form("fcpl = H5Pcreate(H5P_FILE_CREATE);")
	useMPI        = setting("H5Pset_fapl_mpio(fapl, comm, info)")
	createFile    = call("file = H5Fcreate(%{name|path}, H5F_ACC_TRUNC, fcpl, fapl)")
	openFile      = call("file = H5Fopen(%{name|path}, %{H5F_ACC_RDWR|H5F_ACC_RDONLY}, fapl)")
	flushFile     = call("H5Fflush(file, H5F_SCOPE_GLOBAL)")
	closeFile     = call("H5Fclose(file)")
	closeList     = table.Form("H5Pclose(%{fapl|fcpl|dcpl|lcpl|dxpl});")
	freeSpace     = setting("H5Pset_file_space_strategy(fcpl, %{H5F_FSPACE_STRATEGY_FSM_AGGR|H5F_FSPACE_STRATEGY_PAGE}, %d, 1)")
	accessOptions = map[dataset.Option]*script.Form{
		dataset.Format:         setting("H5Pset_libver_bounds(fapl, %{H5F_LIBVER_V18|H5F_LIBVER_V110|H5F_LIBVER_LATEST}, H5F_LIBVER_LATEST)"),
		dataset.MetadataReads:  setting("H5Pset_all_coll_metadata_ops(fapl, 1)"),
		dataset.MetadataWrites: setting("H5Pset_coll_metadata_write(fapl, 1)"),
		dataset.MetadataCache: inCache("cache->set_initial_size = 1, cache->initial_size = cache->min_size = cache->max_size = %d;\n" +
			"    cache->incr_mode = H5C_incr__off, cache->flash_incr_mode = H5C_flash_incr__off, cache->decr_mode = H5C_decr__off;"),
		dataset.DirtyBytes:      inCache("cache->dirty_bytes_threshold = %d;"),
		dataset.FirstRankWrites: inCache("cache->metadata_write_strategy = H5AC_METADATA_WRITE_STRATEGY__PROCESS_0_ONLY;"),
		dataset.ChunkCache:      setting("H5Pset_cache(fapl, 0, 7, %d, 0.75)"),
		dataset.Alignment:       setting("H5Pset_alignment(fapl, 16, %d)"),
		dataset.MetadataBlock:   setting("H5Pset_meta_block_size(fapl, %d)"),
		dataset.SieveBuffer:     setting("H5Pset_sieve_buf_size(fapl, %d)"),
		dataset.Paged:           setting("H5Pset_file_space_page_size(fcpl, %d)"),
		dataset.Userblock:       setting("H5Pset_userblock(fcpl, %d)"),
		dataset.SmallNodes:      table.Form("CHECK(H5Pset_istore_k(fcpl, 1 + %d));\nCHECK(H5Pset_sym_k(fcpl, 1 + %d, %d));"),
		dataset.SharedMessages:  table.Form("CHECK(H5Pset_shared_mesg_nindexes(fcpl, 1));\nCHECK(H5Pset_shared_mesg_index(fcpl, 0, H5O_SHMESG_ALL_FLAG, 0));"),
	}
	farDataset = table.Call(`dcpl = H5Pcreate(H5P_DATASET_CREATE), shape = H5Screate_simple(1, %v, NULL);
CHECK(H5Pset_alloc_time(dcpl, H5D_ALLOC_TIME_EARLY));
CHECK(H5Pset_fill_time(dcpl, H5D_FILL_TIME_NEVER));
CHECK(object = H5Dcreate2(file, "far", H5T_NATIVE_SCHAR, shape, H5P_DEFAULT, dcpl, H5P_DEFAULT));
CHECK(H5Dclose(object));
H5Pclose(dcpl), H5Sclose(shape);`).Named("H5Dcreate2")
)

// Datasets.
var (
	newLayout     = table.Form("dcpl = H5Pcreate(H5P_DATASET_CREATE);")
	newLinks      = table.Form("lcpl = H5Pcreate(H5P_LINK_CREATE);\nH5Pset_create_intermediate_group(lcpl, 1);")
	newShape      = setting("shape = H5Screate_simple(%d, %v, %v)")
	closeShape    = table.Form("H5Sclose(shape);")
	setType       = map[bool]*script.Form{false: table.Form("type = " + nativeType + ";"), true: table.Form("type = " + swapped + ";")}
	setChunk      = setting("H5Pset_chunk(dcpl, %d, %v)")
	setFill       = setting("H5Pset_fill_value(dcpl, H5T_NATIVE_INT, &(int){%d})")
	layoutOptions = map[dataset.Option]*script.Form{
		dataset.Compact:        setting("H5Pset_layout(dcpl, H5D_COMPACT)"),
		dataset.FillTime:       setting("H5Pset_fill_time(dcpl, %{H5D_FILL_TIME_NEVER|H5D_FILL_TIME_ALLOC})"),
		dataset.AllocationTime: setting("H5Pset_alloc_time(dcpl, %{H5D_ALLOC_TIME_EARLY|H5D_ALLOC_TIME_INCR|H5D_ALLOC_TIME_LATE})"),
		dataset.UnfilteredEdge: setting("H5Pset_chunk_opts(dcpl, H5D_CHUNK_DONT_FILTER_PARTIAL_CHUNKS)"),
		dataset.Dense:          table.Form("CHECK(H5Pset_attr_creation_order(dcpl, H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED));\nCHECK(H5Pset_attr_phase_change(dcpl, 0, 0));"),
	}
	filters = map[dataset.Option]*script.Form{
		dataset.ScaleOffset: setting("H5Pset_scaleoffset(dcpl, H5Z_SO_INT, H5Z_SO_INT_MINBITS_DEFAULT)"), dataset.Shuffle: setting("H5Pset_shuffle(dcpl)"),
		dataset.Deflate: setting("H5Pset_deflate(dcpl, 1)"), dataset.Fletcher32: setting("H5Pset_fletcher32(dcpl)"),
	}
	createDataset = call("dset[%d] = H5Dcreate2(file, %s, type, shape, %{H5P_DEFAULT|lcpl}, dcpl, H5P_DEFAULT)")
	openDataset   = call("dset[%d] = H5Dopen2(file, %s, H5P_DEFAULT)")
	closeDataset  = call("H5Dclose(dset[%d])")
	setExtent     = call("H5Dset_extent(dset[%d], %v)")
	moveLink      = call("H5Lmove(file, %s, file, %s, " + defaults + ")")
	deleteLink    = call("H5Ldelete(file, %s, H5P_DEFAULT)")
	checkAbsent   = table.Call("expect_number(0, H5Lexists(file, %s, H5P_DEFAULT), 0);")
	checkShape    = table.Call(`{
    hsize_t dims[H5S_MAX_RANK];
    CHECK(shape = H5Dget_space(dset[%d]));
    for (int i = 0; i < H5Sget_simple_extent_dims(shape, dims, NULL); i++)
        expect_number(i, dims[i], (%v)[i]);
    H5Sclose(shape);
}`)
)

// Transfers.
var (
	selectAll      = table.Form("space[%d] = memory[%d] = H5S_ALL;")
	getSpace       = setting("space[%d] = H5Dget_space(dset[%d])")
	selectNone     = table.Form("H5Sselect_none(%{space|memory}[%d]);")
	selectSlab     = setting("H5Sselect_hyperslab(%{space|memory}[%d], %{H5S_SELECT_SET|H5S_SELECT_OR|H5S_SELECT_NOTB|H5S_SELECT_AND|H5S_SELECT_XOR}, %v, %v, %v, %v)")
	selectPoints   = setting("H5Sselect_elements(%{space|memory}[%d], H5S_SELECT_SET, %d, %v)")
	copySpace      = table.Form("memory[%d] = H5Scopy(space[%d]);")
	newMemory      = table.Form("memory[%d] = H5Screate_simple(%d, %v, NULL);")
	closeSpaces    = table.Form("close_spaces(%d);")
	newTransfer    = table.Form("dxpl = H5Pcreate(H5P_DATASET_XFER);")
	beCollective   = setting("H5Pset_dxpl_mpio(dxpl, H5FD_MPIO_COLLECTIVE)")
	transferOption = map[dataset.Option]*script.Form{
		dataset.IndividualIO:     setting("H5Pset_dxpl_mpio_collective_opt(dxpl, H5FD_MPIO_INDIVIDUAL_IO)"),
		dataset.LinkedChunks:     setting("H5Pset_dxpl_mpio_chunk_opt(dxpl, H5FD_MPIO_CHUNK_ONE_IO)"),
		dataset.MultiChunk:       setting("H5Pset_dxpl_mpio_chunk_opt(dxpl, H5FD_MPIO_CHUNK_MULTI_IO)"),
		dataset.ChunkRatio:       setting("H5Pset_dxpl_mpio_chunk_opt_ratio(dxpl, %d)"),
		dataset.ChunkNumber:      setting("H5Pset_dxpl_mpio_chunk_opt_num(dxpl, %d)"),
		dataset.SelectionIO:      setting("H5Pset_selection_io(dxpl, %{H5D_SELECTION_IO_MODE_OFF|H5D_SELECTION_IO_MODE_ON})").If("H5_VERSION_GE(1, 14, 1)"),
		dataset.InPlace:          setting("H5Pset_modify_write_buf(dxpl, 1)").If("H5_VERSION_GE(1, 14, 1)"),
		dataset.ConversionBuffer: setting("H5Pset_buffer(dxpl, %d, NULL, NULL)"),
		dataset.Transform:        setting(`H5Pset_data_transform(dxpl, "x+0")`),
	}
	transferOne = map[dataset.Op]*script.Form{
		dataset.Write: call("H5Dwrite(dset[%d], " + nativeType + ", memory[0], space[0], dxpl, buffer[0])"),
		dataset.Read:  call("H5Dread(dset[%d], " + nativeType + ", memory[0], space[0], dxpl, buffer[0])"),
	}
	listDataset  = table.Form("datasets[%d] = dset[%d], types[%d] = " + nativeType + ";")
	transferMany = map[dataset.Op]*script.Form{
		dataset.Write: call("H5Dwrite_multi(%d, datasets, types, memory, space, dxpl, (const void **) buffer)").If("H5_VERSION_GE(1, 14, 0)"),
		dataset.Read:  call("H5Dread_multi(%d, datasets, types, memory, space, dxpl, buffer)").If("H5_VERSION_GE(1, 14, 0)"),
	}
)

// Attributes, and many small objects.
var (
	useOwner        = map[bool]*script.Form{true: table.Form("object = file;"), false: table.Form("object = dset[%d];")}
	createAttribute = call("attribute = H5Acreate2(object, %s, H5T_NATIVE_INT, shape, " + defaults + ")")
	openAttribute   = call("attribute = H5Aopen(object, %s, H5P_DEFAULT)")
	writeAttribute  = table.Call("CHECK(H5Awrite(attribute, H5T_NATIVE_INT, buffer[0]));\nCHECK(H5Aclose(attribute));")
	deleteAttribute = call("H5Adelete(object, %s)")
	checkNoneNamed  = table.Call("expect_number(0, H5Aexists(object, %s), 0);")
	readAttribute   = table.Call(`expect_number(0, H5Aget_storage_size(attribute) / sizeof(int), %d);
if (H5Aget_storage_size(attribute) == held[0].length * sizeof(int))
    CHECK(H5Aread(attribute, H5T_NATIVE_INT, buffer[0]));
CHECK(H5Aclose(attribute));`).Named("H5Aread")

	createGroup = call("group = H5Gcreate2(file, %s, H5P_DEFAULT, " + defaults + ")")
	openGroup   = call("group = H5Gopen2(file, %s, H5P_DEFAULT)")
	closeGroup  = call("H5Gclose(group)")
	populate    = map[dataset.Option]*script.Form{
		"":                   inLoop(`CHECK(object = H5Gcreate2(group, numbered("o", i), H5P_DEFAULT, `+defaults+`));`, tag("object", `"a"`), "CHECK(H5Gclose(object));"),
		dataset.AsDatasets:   inLoop(`CHECK(object = H5Dcreate2(group, numbered("o", i), H5T_NATIVE_INT, shape, H5P_DEFAULT, `+defaults+`));`, tag("object", `"a"`), "CHECK(H5Dclose(object));"),
		dataset.AsAttributes: inLoop(tag("group", `numbered("a", i)`)),
	}
	checkPopulation = inLoop(
		`CHECK(attribute = H5Aopen_by_name(group, %{numbered("o", i)|"."}, %{"a"|numbered("a", i)}, `+defaults+`));`,
		"int value = -1;", "CHECK(H5Aread(attribute, H5T_NATIVE_INT, &value));", "expect_number(i, value, i);", "CHECK(H5Aclose(attribute));")
)

func tag(owner, name string) string {
	return "CHECK(attribute = H5Acreate2(" + owner + ", " + name + ", H5T_NATIVE_INT, shape, " + defaults + "));\n" +
		"    CHECK(H5Awrite(attribute, H5T_NATIVE_INT, &i));\n    CHECK(H5Aclose(attribute));"
}

func inLoop(lines ...string) *script.Form {
	return table.Call("for (int i = 0; i < %d; i++) {\n    " + strings.Join(lines, "\n    ") + "\n}")
}
