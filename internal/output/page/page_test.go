package page

import (
	"fmt"
	"strings"
	"testing"

	"github.com/pfstest/pfstest/report"
)

func TestInBrowsers(t *testing.T) {
	inBrowsers(t,
		scenario{"opens on what is new", opensOnWhatIsNew},
		scenario{"puts a hang that came back first", putsAHangThatCameBackFirst},
		scenario{"names what is no longer checked", namesWhatIsNoLongerChecked},
		scenario{"looks past a night that checked nothing", looksPastANightThatCheckedNothing},
		scenario{"keeps what is not met again apart", keepsWhatIsNotMetAgainApart},
		scenario{"groups by signature", groupsBySignature},
		scenario{"gives each cell its own date", givesEachCellItsOwnDate},
		scenario{"shows unreadable nights", showsUnreadableNights},
		scenario{"shows a run that checked nothing as wrong", showsAnEmptyRunAsWrong},
		scenario{"lists what the comparison found", listsWhatTheComparisonFound},
		scenario{"goes back and forward", goesBackAndForward},
		scenario{"says that a linked result is not there", saysThatALinkedResultIsNotThere},
		scenario{"works by keyboard", worksByKeyboard},
		scenario{"filters by verdict", filtersByVerdict},
		scenario{"filters by labels, guarantees and faults", filtersByLabelsGuaranteesAndFaults},
		scenario{"shows faults and what a pass rests on", showsFaultsAndWhatAPassRestsOn},
		scenario{"hands over a reproducer", handsOverAReproducer},
		scenario{"leads with an acceptance, and hands over its C files", leadsWithAnAcceptance},
		scenario{"sets mounts side by side", setsMountsSideBySide},
		scenario{"moves nothing under the pointer", movesNothingUnderThePointer},
		scenario{"shows its panels without scripts", showsPanelsWithoutScripts},
		scenario{"names no rank or size that is not there", namesNothingThatIsNotThere},
		scenario{"copies a command", copiesACommand},
		scenario{"maps wrong data", mapsWrongData},
		scenario{"fits a phone", fitsAPhone},
		scenario{"shows guarantees and explored programs", showsGuaranteesAndExploredPrograms},
		scenario{"draws nodes against targets", drawsNodesAgainstTargets},
		scenario{"shows the blame", showsTheBlame},
		scenario{"draws bandwidth", drawsBandwidth},
		scenario{"tells verdicts apart without colour", tellsVerdictsApart},
		scenario{"keeps text as text", keepsTextAsText},
		scenario{"is accessible", isAccessible},
		scenario{"holds a large history", holdsALargeHistory},
	)
}

func opensOnWhatIsNew(_ *testing.T, b *browser) {
	b.open(nights(24, 6, 12, story(11)), "")
	b.picture("morning")
	b.want("h1", "4 results wrong, 1 known; 3 new")
	b.want("#attention h2", "Newly wrong | Still wrong | Known, slow or deviating | Changes to the set-up")
	b.want(".finding[aria-current]", "COLL-04 pass → hang new in all 3 cells with dir=/lustre")
	b.want("#attention dl", "kernel5.14.0 → 5.14.1")
	b.want(".group.waiter", "waiting for rank 0")
	b.wantCount(".timeline .stuck", 1)
	b.wantCount(".timeline .waiting", 2)
	b.wantCount("#history button", 12)
	b.wantTrue("a timeline that fills its place", `$(".timeline").clientWidth > 0.9 * $(".waits").clientWidth`)
}

func putsAHangThatCameBackFirst(t *testing.T, b *browser) {
	runs := told("FFF", "FFF", "FFF", "FFF", "FFF", "FFF", "FFF", "FFF", "..F", "H.H")
	runs[2].Cells[0].Nodes = runs[1].Cells[0].Nodes
	b.open(runs, "")
	b.want(".finding:first-of-type", "COLL-10 pass → hang new wrong in 1 earlier run")
	b.want("#detail h2", "COLL-10: hang")
	b.wantInSight(".finding.broke")
	b.want("#attention > :nth-last-child(-n+2)", "Changes to the set-up | The kernels, mounts")
	if text := b.text("#attention"); strings.Contains(text, "Nothing") || strings.Contains(text, "no verdict changed") {
		t.Errorf("on the morning of a new hang: %s", text)
	}
}

func namesWhatIsNoLongerChecked(_ *testing.T, b *browser) {
	b.open(told(".. ..", "F_ Fs", "H_ .."), "")
	b.picture("lost")
	b.want("h1.unsure", "3 results no longer checked")
	b.want(".finding.lost b", "hang → absent | fail → absent | fail → skip")
	b.wantCount("#grid .mark.lost", 3)
	b.want("#detail", "No longer checked")
	b.click("#detail a")
	b.want("#detail h2", "COLL-03: hang")

	runs := told(".. F.")
	runs[1] = report.Merge(runs[1].Split()[:1])
	b.open(runs, "")
	b.want("h1.unsure", "1 result no longer checked, 1 cell gone")
	b.want(".finding.lost", "COLL-01 fail → absent in dir=/gpfs")
}

func givesEachCellItsOwnDate(_ *testing.T, b *browser) {
	b.open(told(".FFFFF ....FF ..Fs_F .FssFF FFFFFF", "...... ...... ...... ...... ......"), "")
	b.wantCount(".finding.broke", 0)
	b.want(".finding.still .since", "since Mar 2, 2026, 2:00 AM: 5 runs | since Mar 5, 2026, 2:00 AM: 2 runs | since Mar 3, 2026, 2:00 AM: 2 runs, and 2 that did not check it | "+
		"since Mar 2, 2026, 2:00 AM: 3 runs, and 2 that did not check it | since Mar 1, 2026, 2:00 AM or earlier: 6 runs")
}

func showsUnreadableNights(_ *testing.T, b *browser) {
	runs := told("..H.")
	runs[1], runs[3] = nil, nil
	b.open(runs, "")
	b.picture("unreadable")
	b.want("h1.unsure", "The results cannot be read")
	b.want("#tally", "night/results.json: truncated")
	b.follow(`$("#notices a").click()`)
	b.want("#attention", "Compared with the run of Mar 1")
	b.want(".finding.broke", "pass → hang")
	b.want("#notices", "The run of Mar 2, 2026, 2:00 AM is unreadable: night/results.json: truncated")
	b.press("[")
	b.want("#detail .summary", "cannot be read")
}

func showsAnEmptyRunAsWrong(_ *testing.T, b *browser) {
	b.open([]*report.Run{{Complete: true}}, "")
	b.want("h1", "1 result wrong")
	b.want("#detail", "nothing was checked")
}

func goesBackAndForward(_ *testing.T, b *browser) {
	b.open(told("..H", ".FF", "...", "...", "..."), "")
	b.click(".finding.still")
	b.click("#grid tbody tr:nth-child(3) td")
	b.press("ArrowDown", "ArrowDown")
	b.click("#nights button")
	b.want("#detail h2", "COLL-05: pass")
	for _, want := range []string{"COLL-05: pass", "COLL-03: pass", "COLL-02: fail", "COLL-01: hang"} {
		b.follow("history.back()")
		b.want("#detail h2", want)
		b.want("#when", "Mar 3")
		b.want("#grid tr.chosen .id", want[:7])
	}
	b.follow("history.forward()")
	b.want("#detail h2", "COLL-02: fail")
	b.wantCount(".finding[aria-current]", 1)
	b.want(".finding[aria-current]", "COLL-02")
}

func saysThatALinkedResultIsNotThere(_ *testing.T, b *browser) {
	const cell = "&cell=dir%3D/gpfs+hint.cb_nodes%3D1+ranks%3D2"
	b.open(told("... ...", "..H F_."), "#run=2026-02-01T02:00:00Z&spec=COLL-02"+cell)
	b.picture("missing")
	b.want("#missing", "no run of Feb 1, 2026")
	for address, want := range map[string]string{
		"spec=COLL-02&cell=dir%3D/gpsf": "no cell “dir=/gpsf”", "spec=COLL-2" + cell: "no spec “COLL-2”", "run=soon": "no run of “soon”",
	} {
		b.follow(fmt.Sprintf("location.hash = %q", address))
		b.want("#missing", want)
		b.want("#detail h2", "not on this page")
		b.wantCount("[aria-selected], .finding[aria-current]", 0)
	}
	for address, want := range map[string]string{
		"run=2026-03-02T02:00:00Z&spec=COLL-02" + cell: "This result is not there", "run=2026-03-01T02:00:00Z&spec=COLL-02" + cell: "COLL-02: fail", "spec=COLL-02": "COLL-02: hang",
	} {
		b.follow(fmt.Sprintf("location.hash = %q", address))
		b.want("#detail", want)
		b.wantCount("#missing", 0)
	}
}

func worksByKeyboard(_ *testing.T, b *browser) {
	b.open(nights(24, 6, 12, story(11)), "")
	b.press("Tab", "ArrowLeft")
	b.wantFocus("#nights > :nth-child(11)")
	b.press("End", "Tab", "Tab", "Enter")
	b.want("#detail h2", "COLL-06: fail")
	b.wantFocus("#detail")
	b.press("Escape")
	b.wantFocus(".finding.still")
	b.press("Tab", "Tab", "Tab", "Tab", "Tab")
	b.wantFocus("td[aria-selected]")
	b.press("[", "[", "[")
	b.want("#detail h2", "COLL-06: pass")
	b.want("h1", "Nothing new is wrong")
	b.press("]", "]", "]", "n")
	b.want("#detail h2", "COLL-04: hang")
	b.press("Enter", "Tab", "ArrowLeft")
	b.want("#detail h2", "COLL-04: pass")
	b.wantFocus("#history > :nth-child(11)")
	b.press("ArrowRight", "Tab", "Tab", "Enter")
	b.want("#detail details[open] pre", "frame")
	b.press("Escape", "End")
	b.wantFocus("td:last-child[aria-selected]")
	b.want("#detail", "dir=/gpfs hint.cb_nodes=3")
}

func filtersByVerdict(_ *testing.T, b *browser) {
	runs := told(".. ..", ".F FF", ".. .H")
	runs[1].Specs[3].Text = "a change is seen"
	b.open(runs, "#spec=COLL-01")
	b.typeText("/Hang")
	b.wantCount("#grid td", 1)
	b.press("Enter")
	b.want("#detail h2", "COLL-03: hang")
	b.wantFocus("td[aria-selected]")
	b.typeText("/new 02")
	b.wantCount("#grid td", 1)
	b.typeText("x")
	b.want("#matches", "No result")
	b.press("Enter", "Escape")
	b.wantCount("#grid td", 6)
	b.wantFocus("#spec-filter")
	b.press("Escape")
	b.wantFocus("td[aria-selected]")
}

func copiesACommand(_ *testing.T, b *browser) {
	for spec, setUp := range []string{"0", `Object.defineProperty(navigator, "clipboard", {value: undefined})`} { // as over plain HTTP
		id := fmt.Sprintf("COLL-0%d", spec+1)
		b.open(told("H", "H"), "#spec="+id)
		b.eval("%s", setUp)
		b.click(".copy")
		b.eval(`new Promise(done => { const timer = setInterval(() => $(".copy").textContent !== "Copy" && done(clearInterval(timer)), 10) })`)
		b.want(".copy", "Copied")
		b.press("/", "Paste")
		b.wantTrue("the command pasted", `$("#spec-filter").value === %q || $("#spec-filter").value`, "pfstest run /lustre --focus '^"+id+"$' --seed 7")
	}
}

const numbersAreWhole = `$$(".ranges td:not(:last-child)").every(td => { const r = new Range(); r.selectNodeContents(td); return r.getClientRects().length === 1 })`

func mapsWrongData(t *testing.T, b *browser) {
	b.open(told(". F"), "")
	b.picture("wrong-data")
	b.want(".map", "rank 1rank 2stripe 0stripe 1stripe 2stripe 3")
	b.wantCount(".map .bad", 3+5) // two ranges cross into another stripe
	b.want(".ranges td", "4294979641")
	b.wantTrue("each number on one line", numbersAreWhole)
	if text := b.text("#detail"); strings.Contains(text, "more ranges") || !strings.Contains(text, "3 wrong ranges") {
		t.Errorf("beside the whole table: %s", text)
	}
}

func fitsAPhone(_ *testing.T, b *browser) {
	const nothingCut = `$$("html, #detail, .finding > span:not(.gist), #grid thead div").filter(e => e.scrollWidth > e.clientWidth + 1 ||
		e.matches("th div") && e.scrollHeight > e.clientHeight + 1).map(e => e.outerHTML.slice(0, 80)).join() || true`
	b.resize(390, 800)
	runs := nights(24, 8, 30, story(29))
	b.open(runs, "")
	b.picture("phone")
	b.wantInSight("#nights > :last-child")
	b.wantTrue("nothing cut", nothingCut)
	b.click(".finding.broke")
	b.picture("phone-hang")
	b.wantInSight("#detail h2")
	b.wantInSight("#history > :last-child")
	b.wantTrue("text of 11 px or more in drawings", `Math.min(...$$("svg text").map(e => e.getBoundingClientRect().height)) >= 11`)
	b.click("#back")
	b.wantInSight(".finding.broke")
	b.click("#grid tbody tr:nth-child(2) td")
	b.wantInSight("#detail h2")
	b.click("#back")
	b.picture("phone-grid")
	b.wantInSight("td[aria-selected]")

	b.open(runs, "#spec=COLL-06")
	b.picture("phone-wrong-data")
	b.wantInSight("#detail h2")
	b.wantTrue("each number on one line", numbersAreWhole)
	b.wantTrue("nothing cut", nothingCut)
}

// explored is a run on two clients, with a stale read and a finding of pfstest explore.
func explored() []*report.Run {
	run := nights(24, 1, 1, func(_, _, _ int, s *report.Spec) {
		if s.ID == "CONS-01" {
			s.Verdict, s.AtFault, s.Finding = report.Fail, "filesystem", &report.Finding{Kind: report.OlderData, OtherClient: true}
		} else {
			s.Checked = &report.Checked{What: "assertion", Times: 5, Clients: 2, On: "n[1-2]"}
		}
	})[0].Split()[0]
	run.Mount = &report.Mount{Type: "nfs"}
	run.Specs = append(run.Specs, report.Spec{
		ID: "EXPLORE-wrong-data-clients-truncate-direct", Text: "zeros for data after a write", Verdict: report.Fail,
		Summary: "step 2, pread on rank 0: saw zeros, for 1 B", Repeat: "pfstest explore /mnt --replay a.json",
		Facts: []report.Fact{{Label: "steps", Text: "1. rank 0: pwrite(fd1, data, 2, 4095)\n2. rank 0: pread(fd1, buffer, 1, 4096)"}},
	})
	return []*report.Run{run}
}

func showsGuaranteesAndExploredPrograms(_ *testing.T, b *browser) {
	b.open(explored(), "#spec=EXPLORE-wrong-data-clients-truncate-direct")
	b.picture("guarantees")
	b.want("#detail dd pre", "2. rank 0: pread")
	b.want("#guarantees [open] > summary", "2 unsafe, 2 safe")
	b.want("#guarantees tr", "unsafeanother client sees a write at onceolder data, on another client: CONS-01")
	b.click("#guarantees a")
	b.want("#detail h2", "CONS-01: fail")
	b.resize(390, 800)
	b.open(explored(), "")
	b.picture("phone-guarantees")
	b.wantTrue("no sideways scrolling", `$("html").scrollWidth <= innerWidth`)
}

func everyVerdict() []*report.Run {
	verdicts := len(report.Verdicts)
	return nights(verdicts+2, 1, 1, func(_, _, spec int, s *report.Spec) {
		s.Verdict = append(report.Verdicts[:verdicts:verdicts], report.Pass, report.Hang)[spec]
		if spec >= verdicts {
			s.Known = "a reason"
		}
	})
}

func tellsVerdictsApart(_ *testing.T, b *browser) {
	b.open(everyVerdict(), "")
	b.picture("verdicts")
	b.typeText("/coll")
	for _, property := range []string{"textContent", "ariaLabel"} {
		b.wantTrue("a different "+property+" for each", `new Set($$("#grid td").map(td => td.%s)).size === %d`, property, len(report.Verdicts)+2)
	}
}

func keepsTextAsText(_ *testing.T, b *browser) {
	const hostile = `</script></pre><img src=x onerror="document.title='run'"><!--`
	b.open(nights(1, 1, 1, func(_, _, _ int, s *report.Spec) {
		hang(s)
		s.ID, s.Text, s.Summary, s.Output = hostile, hostile, hostile+"\xff\x00", []report.Output{{Text: hostile}}
	}), "")
	b.want("#detail .summary", hostile)
	b.wantCount("img", 0)
}

func isAccessible(_ *testing.T, b *browser) {
	runs := told("...H ....", "..F_ F.FF", "..F. ...s")
	runs[1] = nil
	b.open(runs, "")
	b.wantAccessible()
	b.eval(`document.documentElement.style.colorScheme = "dark"`)
	b.picture("dark")
	b.wantAccessible()
	b.open(everyVerdict(), "#spec=none")
	b.wantAccessible()
	b.resize(390, 800)
	b.open(append(explored(), told("F")...), "#run=2026-03-01T02:00:00Z&spec=CONS-01")
	b.click("#guarantees summary")
	b.wantAccessible()
}

func holdsALargeHistory(t *testing.T, b *browser) {
	size := b.open(nights(100, 20, 30, func(night, cell, spec int, s *report.Spec) {
		story(29)(night, cell, spec, s)
		if (night*31+cell*17+spec*13)%23 == 0 && spec > 10 {
			hang(s)
			s.Repeat += fmt.Sprint(night, cell)
		}
	}), "")
	if size > 10<<20 {
		t.Errorf("the page takes %d bytes", size)
	}
	b.picture("large")
	b.wantCount("#grid td", 2000)
	b.wantCount("#grid [tabindex]", 1)
	b.wantCount("#detail .timeline", 1)
	b.press("Escape", "End", "PageDown", "PageDown", "PageDown", "PageDown", "PageDown")
	b.want("#detail h2", "LOCK-20")
	b.picture("large-end")
	b.wantInSight("td:focus")
	b.follow(`location.hash = "run=2026-03-01T02:00:00Z"`)
	b.want("#detail", "left out to keep this page small")
}
