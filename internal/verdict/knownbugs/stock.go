package knownbugs

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/pfstest/pfstest/internal/verdict/blame"
	"github.com/pfstest/pfstest/report"
)

const mostPlainTraits = 4

// MayBeStock reports whether some fault of the stock release could account for a program that has not been shrunk.
func MayBeStock(library report.Library, symptom string, traits []string) bool {
	e, _ := stock().find(library, releases(library, blame.Undecided), func(e *Entry) bool { return e.accountsFor(symptom, traits) })
	return e != nil
}

// find returns the entry with the most traits, of those that one of the releases has.
func (r Record) find(library report.Library, releases []string, fits func(*Entry) bool) (best *Entry, release string) {
	for _, e := range r {
		i := slices.IndexFunc(releases, func(release string) bool { return slices.Contains(e.Wrong, release) })
		if i >= 0 && e.Engine == engineOf(library) && fits(e) && (best == nil || len(e.Traits) > len(best.Traits)) {
			best, release = e, releases[i]
		}
	}
	return best, release
}

// accountsFor takes a read for a write if the entry has something unusual, since an MPI library's fault about that is mostly in both.
func (e *Entry) accountsFor(symptom string, traits []string) bool {
	either := strings.NewReplacer("wrong-read", "wrong-file", "read", "write", "-rd-", "-wr-").Replace
	if e.Engine != "mpi" || len(essence(e.Traits)) == 0 {
		either = strings.Clone
	}
	has := func(trait string) bool {
		return slices.ContainsFunc(traits, func(other string) bool { return either(other) == either(trait) })
	}
	return e.Symptom != "" && either(e.Symptom) == either(symptom) && !slices.ContainsFunc(e.Traits, func(trait string) bool { return !has(trait) })
}

// excuses asks more of a fault that has nothing unusual: a shorter program than the record's shows something else.
func (e *Entry) excuses(g report.Generated) bool {
	return e.accountsFor(g.Symptom, g.Traits) && (len(essence(e.Traits)) > 0 || g.Steps >= e.Steps)
}

// hasVariant is for a fault that is unusual in a way of its own, whatever the symptom. It leaves out a
// program that needs less than the entry does, since that would be a graver fault.
func (e *Entry) hasVariant(g report.Generated) bool {
	unusual := essence(e.Traits)
	specific := slices.ContainsFunc(unusual, func(trait string) bool { return !slices.Contains(broad, trait) })
	lacks := slices.ContainsFunc(unusual, func(trait string) bool { return !slices.Contains(essence(g.Traits), trait) })
	graver := len(g.Traits) < len(e.Traits) && (&Entry{Engine: e.Engine, Symptom: e.Symptom, Traits: g.Traits}).accountsFor(e.Symptom, e.Traits)
	fewerRanks := slices.Contains(e.Traits, "ranks") && !slices.Contains(g.Traits, "ranks")
	return specific && !lacks && !graver && !fewerRanks && compatible(e.Symptom, g.Symptom)
}

// covers allows for a deviation that is the library's way, which shows in whichever spec happens to look.
func (e *Entry) covers(id string, f report.Fault) bool {
	return e.Spec != "" && e.Signature == f.Signature && (e.Spec == id || f.Verdict == report.Deviation)
}

// mayCover takes one kind of wrong data for another, since what is left in a library's buffer differs from run to run.
func (e *Entry) mayCover(id string, f report.Fault) bool {
	isData := func(signature string) bool {
		return slices.ContainsFunc(wrongData, func(start string) bool { return strings.HasPrefix(signature, start) })
	}
	return e.covers(id, f) || e.Spec == id && isData(e.Signature) && isData(f.Signature)
}

// compare says how a result stands to the record, and to the report that it matches, if any. It is nil if no library is suspected.
func (r Record) compare(result *report.Spec, library report.Library, reported *Match) *report.Stock {
	layer, g, kind := blame.Of(result), result.Generated, byPrograms
	if !layer.IsLibrary() && layer != blame.Undecided && layer != blame.Together {
		return nil
	}
	s, suspects := &report.Stock{Standing: report.NotCompared, LosesData: losesData(result)}, releases(library, layer)
	var found *Entry
	doubt, onlyAlike := "", false
	if g != nil {
		if found, s.Release = r.find(library, suspects, func(e *Entry) bool { return e.excuses(*g) }); found == nil {
			found, s.Release = r.find(library, suspects, func(e *Entry) bool { return e.hasVariant(*g) })
			onlyAlike = true
		}
		if !g.Shrunk {
			doubt = "it was not shrunk to its end"
		}
	} else {
		kind, suspects = bySpecs, releases(library, specLayer(library, layer))
		if found, s.Release = r.findSpec(result, library, suspects, (*Entry).covers); found == nil && reported == nil {
			found, s.Release = r.findSpec(result, library, suspects, (*Entry).mayCover)
			doubt = "the record has other wrong data in this spec"
		}
	}
	unrecorded := slices.IndexFunc(suspects, func(release string) bool {
		return !slices.ContainsFunc(r, func(e *Entry) bool {
			return e.Of == kind && e.Engine == engineOf(library) && slices.Contains(e.Right, release)
		})
	})
	// A report speaks for the releases before its fix, and for a race that the record of a release has missed.
	vouched := reported != nil && layer.IsLibrary() && len(result.Faults()) == 1 && (reported.FirstWithout != "" || unrecorded < 0)
	if onlyAlike && !vouched {
		doubt = cmp.Or(doubt, "that one needs other calls or has another symptom")
	}
	elsewhere, notYetMended := r.inOtherRelease(g, library, suspects[0])
	switch {
	case layer == blame.Together:
		s.Release, s.Reason = "", "it needs this filesystem, and the record was made on a local one"
	case layer == blame.Undecided && mayBeTheMounts(result):
		s.Release, s.Reason = "", "the library may only have passed on an error of the filesystem"
	case (found != nil || vouched) && doubt != "":
		s.Release, s.MayBeStock, s.Reason = cmp.Or(s.Release, suspects[0]), true, "a stock fault could account for it, but "+doubt
	case found != nil:
		s.Standing, s.FirstWithout, s.Avoid = report.AsInStock, found.firstWithout(s.Release), found.avoidedBy(s.Release)
	case vouched:
		s.Standing, s.Release = report.AsInStock, suspects[0]
	case unrecorded >= 0:
		s.Reason = "pfstest has no record of its " + kind + " under " + suspects[unrecorded]
	case elsewhere && notYetMended:
		s.Release, s.MayBeStock, s.Reason = suspects[0], true, "a later stock release has it, and this one was not tried with it"
	case elsewhere:
		s.Reason = "only other stock releases are known to have it, so it may have come back in this build"
	case layer == blame.Undecided:
		s.Reason = "the record does not have it, but it may not be the library's"
	case g != nil && !g.Shrunk:
		s.Reason = "the record does not have it, but it was not shrunk to its end"
	case g != nil && r.mayHaveMissed(*g, library, layer, suspects[0]):
		s.Reason = "the record does not have it, but a fault that needs such calls is easily missed"
	default:
		s.Standing, s.Release = report.NewInBuild, suspects[0]
	}
	if reported != nil && s.Standing == report.AsInStock {
		s.FirstWithout = cmp.Or(reported.FirstWithout, s.FirstWithout)
		note(&s.Avoid, reported.Avoid...)
	}
	return s
}

// mountError matches the C library's words for errors that no misuse of a filesystem brings about.
var mountError = regexp.MustCompile(`Input/output error|Stale file handle|Transport endpoint|Connection timed out|Remote I/O error`)

// mayBeTheMounts reports an error that came only once, as a library's own do not, or that has a filesystem's words and was not planted.
func mayBeTheMounts(result *report.Spec) bool {
	g := result.Generated
	return g != nil && strings.HasPrefix(g.Symptom, "error") && (g.Rare || mountError.MatchString(result.Summary) && !slices.Contains(g.Traits, "io-error"))
}

// mayHaveMissed reports that the record's silence says nothing, since the record is only a sample of all programs.
// Just the plainest calls are in so many programs that their faults cannot have been missed.
func (r Record) mayHaveMissed(g report.Generated, library report.Library, layer blame.Layer, release string) bool {
	if len(essence(g.Traits)) > 0 || len(g.Traits) > mostPlainTraits {
		return true
	}
	// The traits are then of the calls above MPI, and do not tell whether this is one of MPI's own plain faults.
	return layer == blame.Library && library.Above() != "" && slices.ContainsFunc(r, func(e *Entry) bool {
		return e.Engine == "mpi" && e.Symptom != "" && len(essence(e.Traits)) == 0 && slices.Contains(e.Wrong, release)
	})
}

// inOtherRelease reports a fault that the record of a release may lack only because that was not explored for long. It excuses
// the release only if a later one still has it, with none between them right. An older one's may have been mended since.
func (r Record) inOtherRelease(g *report.Generated, library report.Library, release string) (elsewhere, notYetMended bool) {
	_, own, _ := split(release)
	for _, e := range r {
		if g == nil || e.Engine != engineOf(library) || slices.Contains(e.Right, release) || !e.excuses(*g) && !e.hasVariant(*g) {
			continue
		}
		for _, wrong := range versions(e.Wrong, release) {
			between := func(right []int) bool { return slices.Compare(own, right) < 0 && slices.Compare(right, wrong) < 0 }
			elsewhere = true
			notYetMended = notYetMended || slices.Compare(own, wrong) < 0 && (!e.steady() || !slices.ContainsFunc(versions(e.Right, release), between))
		}
	}
	return elsewhere, notYetMended
}

func losesData(result *report.Spec) bool {
	if result.Generated != nil {
		return result.Generated.LosesData
	}
	return slices.ContainsFunc(result.Faults(), func(f report.Fault) bool {
		return f.Verdict == report.Fail && f.Finding != nil && (f.Finding.AboutData() || strings.HasPrefix(f.Signature, torn))
	})
}

// findSpec gives the entry of a result's first fault, if the record has all its faults.
func (r Record) findSpec(result *report.Spec, library report.Library, suspects []string, fits func(*Entry, string, report.Fault) bool) (first *Entry, release string) {
	for _, f := range result.Faults() {
		e, its := r.find(library, suspects, func(e *Entry) bool { return fits(e, result.ID, f) })
		if e == nil {
			return nil, ""
		}
		first, release = cmp.Or(first, e), cmp.Or(release, its)
	}
	return first, release
}
