package knownbugs

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/pfstest/pfstest/report"
)

func library(version, component string) report.Library {
	return report.Library{Version: version, Component: component}
}

// finding takes a symptom and then traits.
func finding(layer, features string, shrunk bool) report.Spec {
	words := strings.Fields(features)
	g := &report.Generated{Symptom: words[0], Traits: words[1:], Shrunk: shrunk, LosesData: words[0] == "wrong-file"}
	return report.Spec{ID: "EXPLORE-" + strings.Join(words, "-"), Verdict: report.Fail, AtFault: layer, Generated: g}
}

func failed(id, signature string) report.Spec {
	return report.Spec{ID: id, Verdict: report.Fail, AtFault: "library", Signature: signature, Source: "MPI"}
}

func runOn(l report.Library, variable string, results ...report.Spec) *report.Run {
	run := &report.Run{Library: &l, Specs: results}
	if variable != "" {
		run.Environment = map[string]string{variable: "0"}
	}
	return run
}

var (
	old, mended, later = library("Open MPI v4.1.4", "ompio"), library("Open MPI v5.0.3", "ompio"), library("Open MPI v5.0.11", "ompio")
	gaps               = finding("library", "wrong-file file-gaps write", true)
)

func example(t *testing.T) (r Record) {
	explored, right := report.Spec{ID: "EXPLORE", Verdict: report.Info, Seconds: 600}, report.Spec{ID: gaps.ID, Verdict: report.Pass}
	r.Add([]*report.Run{
		runOn(old, "", gaps, finding("library", "crash nested", false), finding("filesystem", "wrong-size write", true), explored),
		runOn(old, "", failed("COLL-15", "a count"), failed("HINT-04", "junk")),
		runOn(later, "", right), runOn(mended, "", right), runOn(library("Open MPI v4.1.4", "romio"), "", right), runOn(old, "OMPI_MCA_fbtl_sieving", right),
		runOn(old, "", report.Spec{ID: "HINT-04", Verdict: report.Pass}), runOn(mended, "", report.Spec{ID: "HINT-04", Verdict: report.Pass}),
	})
	again, err := ParseRecord(r.Text())
	if err != nil {
		t.Fatal(err)
	}
	return again
}

func TestHowAResultStandsToItsStockRelease(t *testing.T) {
	alsoJunk := failed("COLL-15", "a count")
	alsoJunk.AlsoSeen = []report.Fault{{Verdict: report.Fail, Signature: "junk"}}
	for name, c := range map[string]struct {
		on     report.Library
		result report.Spec
		want   string
	}{
		"the same":                {old, gaps, "as in stock Open MPI 4.1.4 ompio; it loses data; gone in Open MPI 5.0.3; avoided by OMPI_MCA_fbtl_sieving=0, or by OMPI_MCA_io=^ompio"},
		"with more":               {old, finding("library", "wrong-file file-gaps nested write", true), "as in stock"},
		"with less":               {old, finding("library", "wrong-file write", true), "new: the record of stock Open MPI 4.1.4 ompio does not have it; it loses data"},
		"another symptom":         {old, finding("library", "hang file-gaps write", true), "new"},
		"only seen unshrunk":      {old, finding("library", "crash nested", true), "new"},
		"only seen in the mount":  {old, finding("library", "wrong-size write", true), "new"},
		"not shrunk":              {old, finding("library", "crash nested", false), "not compared"},
		"nobody's for sure":       {old, finding("undecided", "hang write", true), "not compared"},
		"only on this mount":      {old, finding("together", "wrong-file file-gaps write", true), "not compared"},
		"a release only replayed": {later, gaps, "not compared with the stock release; it loses data; pfstest has no record of its programs under Open MPI 5.0.11 ompio"},
		"stock, but not shrunk":   {old, finding("library", "wrong-file file-gaps nested write", false), "not compared with the stock release; it loses data; a stock fault could account for it"},
		"other wrong data":        {old, failed("HINT-04", "older data"), "not compared with the stock release; a stock fault could account for it"},
		"a spec":                  {old, failed("COLL-15", "a count"), "as in stock"},
		"its fault in another":    {old, failed("COLL-01", "a count"), "new"},
		"and a second fault":      {old, alsoJunk, "new"},
	} {
		if got := example(t).compare(&c.result, c.on, nil); !strings.HasPrefix(got.String(), c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestTheMountsFaultIsNeverTheStockReleases(t *testing.T) {
	if got := example(t).compare(new(finding("filesystem", "wrong-file file-gaps write", true)), old, nil); got != nil {
		t.Errorf("got %q", got)
	}
}

func TestAPassOfARaceDoesNotNameAReleaseWithoutIt(t *testing.T) {
	if got := example(t).compare(new(failed("HINT-04", "junk")), old, nil); got.Standing != report.AsInStock || got.FirstWithout != "" {
		t.Errorf("got %q", got)
	}
}

// An entry with too few traits would excuse a build that gets every write wrong.
func TestTheShippedRecordIsInOrderAndExcusesNoPlainCall(t *testing.T) {
	if !bytes.Equal(stock().Text(), recorded) {
		t.Error("stock.jsonl is not as recordstock writes it")
	}
	for _, e := range stock() {
		for _, plain := range []report.Generated{
			{Symptom: e.Symptom, Traits: []string{"collective", "ranks", "write"}, Steps: 2}, {Symptom: e.Symptom, Traits: []string{"chunked", "ranks", "write"}, Steps: 3},
			{Symptom: e.Symptom, Traits: []string{"collective", "memory-type", "nested", "write"}, Steps: 2}, {Symptom: e.Symptom, Traits: []string{"memory-type", "nested", "read"}, Steps: 2},
			{Symptom: "wrong-data", Traits: []string{"chunked", "filtered", "write"}, Steps: 3},
		} {
			if e.excuses(plain) || e.hasVariant(plain) {
				t.Errorf("%+v excuses %v", e, plain.Traits)
			}
		}
	}
}

func TestRelatedFindings(t *testing.T) {
	for _, c := range []struct {
		a, b string
		want bool
	}{
		{"wrong-count file-gaps past-end read view", "wrong-count cb-read collective past-end read", true},
		{"crash collective free-early nonblocking write", "wrong-size collective free-early nonblocking nothing write", true},
		{"wrong-read empty-block memory-type nested read", "error empty-block nested resized view", true},
		{"wrong-file etype external32 nonblocking view write", "wrong-read collective etype external32 read shared view", true},
		{"error empty-block file-gaps nested view", "wrong-file empty-block file-gaps lower-bound nested view write", true},
		{"wrong-count past-end read", "hang nonblocking past-end read", false},
		{"crash bottom external32 write", "wrong-file external32 nonblocking write", false},
		{"wrong-file collective write", "wrong-file file-gaps view write", false},
	} {
		if got := Related(*finding("", c.a, true).Generated, *finding("", c.b, true).Generated); got != c.want {
			t.Errorf("%+v: got %t", c, got)
		}
	}
}

func TestAReportedBugIsStockInAReleaseWithNoRecord(t *testing.T) {
	result := failed("MPIIO-08", seek+"the end")
	if Cite(&result, true, library("Open MPI v4.1.6", "ompio")); result.Stock.String() != "as in stock Open MPI 4.1.6 ompio; gone in Open MPI 4.1.8" {
		t.Errorf("got %q", result.Stock)
	}
}

func TestAnotherSymptomOfAStockFaultMayBeStock(t *testing.T) {
	if got := stock().compare(new(finding("library", "crash preallocate", true)), old, nil); got.Standing != report.NotCompared || !got.MayBeStock {
		t.Errorf("got %q", got)
	}
}

func TestAFaultOfOneRankIsNoVariantOfOneThatNeedsSeveral(t *testing.T) {
	if got := stock().compare(new(finding("library", "wrong-file nonblocking shared write", true)), library("MPICH 4.0.2", "romio"), nil); got.Standing != report.NotCompared || got.MayBeStock {
		t.Errorf("got %+v", *got)
	}
}

func TestAnErrorThatMayBeTheMountsIsNotExcused(t *testing.T) {
	for name, c := range map[string]struct {
		rare    bool
		summary string
		excused bool
	}{
		"not yet run again": {false, "MPI_File_set_view: Invalid argument", true},
		"only once":         {true, "MPI_File_write: MPI_ERR_OTHER", false},
		"EIO":               {false, "ADIOI_GEN_WRITECONTIG(80): Other I/O error Input/output error", false},
	} {
		result := finding("undecided", "error from-end seek view write", false)
		result.Summary, result.Generated.Rare = c.summary, c.rare
		if got := stock().compare(&result, library("MPICH 4.0.2", "romio"), nil); got.MayBeStock != c.excused {
			t.Errorf("%s: got %+v", name, *got)
		}
	}
}

func TestAReportWithNoFixSaysNothingOfAReleaseWithNoRecord(t *testing.T) {
	result := failed("COLL-15", fullCount)
	if Cite(&result, true, library("Open MPI v6.0.0", "ompio")); result.Stock.Standing != report.NotCompared || result.Stock.MayBeStock {
		t.Errorf("got %q", result.Stock)
	}
}

func TestAFindingThatWasNotShrunkMayBeAKnownCauses(t *testing.T) {
	cause := *finding("", "crash file-gaps large-types view", true).Generated
	for features, want := range map[string]bool{"hang collective large-types rdonly read": true, "hang collective read": false, "wrong-count large-types read": false} {
		if got := Related(cause, *finding("", features, false).Generated); got != want {
			t.Errorf("%s: got %t", features, got)
		}
	}
}

func TestOnlyALaterReleaseExcusesAFaultThatTheRecordLacks(t *testing.T) {
	var r Record
	release := func(version string) report.Library { return library("Open MPI v"+version, "ompio") }
	explored, right := report.Spec{ID: "EXPLORE", Verdict: report.Info, Seconds: 600}, report.Spec{ID: gaps.ID, Verdict: report.Pass}
	r.Add([]*report.Run{runOn(release("4.0.0"), "", gaps), runOn(release("3.0.0"), "", right), runOn(release("5.0.0"), "", right)})
	for version, want := range map[string]struct {
		standing report.Standing
		excused  bool
	}{
		"2.0.0": {report.NotCompared, false}, // It came in after this one.
		"3.0.0": {report.NewInBuild, false},
		"3.1.0": {report.NotCompared, true},
		"4.1.0": {report.NotCompared, false}, // It may have been mended, and have come back.
		"5.0.0": {report.NewInBuild, false},
		"5.1.0": {report.NotCompared, false},
	} {
		r.Add([]*report.Run{runOn(release(version), "", explored)})
		if got := r.compare(&gaps, release(version), nil); got.Standing != want.standing || got.MayBeStock != want.excused {
			t.Errorf("%s: got %+v", version, *got)
		}
	}
}

func TestAReportIsNotCitedForAFaultThatOutlastsItsFix(t *testing.T) {
	result := finding("library", "wrong-position file-gaps from-end get-position seek view", true)
	result.Generated.Steps = 4
	if Cite(&result, true, old); result.Stock.Standing != report.AsInStock || result.Stock.FirstWithout != "" {
		t.Errorf("got %q", result.Stock)
	}
}

// Each fault in turn stands for one that the recording happened to miss.
func TestAStockFaultThatTheRecordLacksIsHardlyEverCalledNew(t *testing.T) {
	var tried int
	var accused []string
	for _, e := range stock() {
		rest := slices.DeleteFunc(slices.Clone(stock()), func(other *Entry) bool { return other == e || other.Engine != e.Engine && other.Engine != "mpi" })
		for _, release := range e.Wrong {
			if e.Symptom == "" {
				continue
			}
			on, layer := stackWith(e.Engine, release)
			result := finding(layer, e.Symptom+" "+strings.Join(e.Traits, " "), true)
			result.Generated.Steps = e.Steps
			if tried++; rest.compare(&result, on, nil).Standing == report.NewInBuild {
				accused = append(accused, release+" "+result.ID)
			}
		}
	}
	if t.Logf("%d of %d were called new: %q", len(accused), tried, accused); tried == 0 || len(accused) > tried/100 {
		t.Fail()
	}
}

// stackWith returns libraries that include a release, and the layer which that is.
func stackWith(engine, release string) (on report.Library, layer string) {
	on, layer, above := library("MPICH 5.0.2", "romio"), engine, release
	if name, _, component := split(release); component != "" {
		on, layer, above = library(strings.TrimSuffix(release, " "+component), component), "library", "not "+name
	}
	switch engine {
	case "hdf5":
		on.HDF5 = above
	case "pnetcdf":
		on.PnetCDF = above
	}
	return on, layer
}

func TestOnlyAPlainProgramIsNewByTheRecordsSilence(t *testing.T) {
	hdf5, pnetcdf := library("MPICH 4.0.2", "romio"), old
	hdf5.HDF5, pnetcdf.PnetCDF = "HDF5 1.10.8", "PnetCDF 1.12.3"
	for _, c := range []struct {
		on              report.Library
		layer, features string
		want            report.Standing
	}{
		{hdf5, "hdf5", "wrong-data chunked ranks write", report.NewInBuild},
		{hdf5, "library", "wrong-data ranks write", report.NewInBuild},
		{hdf5, "hdf5", "wrong-data combined write", report.NotCompared},
		{hdf5, "hdf5", "wrong-data chunked dimensions extendible ranks unlimited write", report.NotCompared},
		{pnetcdf, "library", "wrong-data cb-nodes fill-value ranks", report.NotCompared}, // This MPI gets plain collective writes wrong.
	} {
		if got := stock().compare(new(finding(c.layer, c.features, true)), c.on, nil); got.Standing != c.want || got.MayBeStock {
			t.Errorf("%s under %s: got %+v", c.features, c.on, *got)
		}
	}
}
