package spec

import (
	"github.com/pfstest/pfstest/internal/engine/script"
	"github.com/pfstest/pfstest/internal/specs/task"
	"github.com/pfstest/pfstest/internal/verdict/judge"
	"github.com/pfstest/pfstest/report"
)

func (r *Rank) part() task.Part {
	return task.Part{World: r.env.World, Input: r.input, Folder: r.dir(), Key: r.key, Found: r.found, Skip: r.Skip, Checked: r.countCheck}
}

func (r *Rank) explorer() *task.Explorer {
	tolerable := func(f judge.Finding) bool { return judge.MayTolerate(f, r.terms, r.input.Contract) }
	return &task.Explorer{Part: r.part(), Tolerable: tolerable, Note: r.Note}
}

func (r *Rank) datasets() *task.Datasets {
	session, plays := r.engine.(interface{ Scripts() *script.Session })
	if !plays {
		r.Skip("it needs --engine hdf5 or --engine pnetcdf")
	}
	return &task.Datasets{Part: r.part(), Session: session.Scripts(), Step: r.Step}
}

func (r *Rank) meter() *task.Meter {
	return &task.Meter{Part: r.part(), Measured: func(measured report.Staleness) { r.findings.Staleness = measured }}
}
