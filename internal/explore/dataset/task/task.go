// Package task runs dataset programs in ranks.
package task

import (
	"github.com/pfstest/pfstest/internal/engine/helper"
	"github.com/pfstest/pfstest/internal/engine/script"
	serve "github.com/pfstest/pfstest/internal/explore/library/task"
)

// Serve plays scripts. An error ends the job, unless the rank is alone, since the other ranks may be waiting in a collective call.
var Serve = serve.Define("explore-datasets", func(p *helper.Process) func(script.Share) (script.Played, bool) {
	return func(share script.Share) (script.Played, bool) {
		played := share.Play(p)
		return played, played.Failure == nil || share.Alone
	}
})
