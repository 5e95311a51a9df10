package specs

import (
	"bytes"
	"cmp"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/onsi/ginkgo/v2"
	"github.com/onsi/ginkgo/v2/types"

	"github.com/pfstest/pfstest/internal/cluster/role"
	"github.com/pfstest/pfstest/internal/specs/catalogue"
	"github.com/pfstest/pfstest/report"
)

// outliner is the child that lists the specs. Ginkgo's preview discards the nodes
// at the top level, such as a site's outermost AfterEach, so the process that
// is to run the specs must not make one.
var outliner = role.Define("outline", outlinerMain)

// outline is what a run needs to know of a spec before Ginkgo comes to it.
type outline struct {
	ID, Text, FullText, Source string
	Level                      report.Level
	Labels, Aliases            []string
}

func outlinerMain() {
	parent := role.Parent()
	var config types.SuiteConfig
	if gob.NewDecoder(parent).Decode(&config) != nil {
		os.Exit(1)
	}
	outlines := []outline{}
	for _, node := range ginkgo.PreviewSpecs(catalogue.Title, config).SpecReports {
		if node.LeafNodeType == types.NodeTypeIt && node.State == types.SpecStatePassed {
			d, _ := catalogue.Of(node)
			outlines = append(outlines, outline{d.ID, d.Text, node.FullText(), d.Source, d.Level, d.Labels, d.Aliases})
		}
	}
	_ = gob.NewEncoder(parent).Encode(outlines)
}

// preview returns the specs that Ginkgo would run, without their bodies, and the full text of each by its id.
func preview(config types.SuiteConfig) (specs []*catalogue.Definition, fullText map[string]string, err error) {
	var printed bytes.Buffer
	cmd := outliner.Command()
	cmd.Stdout, cmd.Stderr, cmd.Env = &printed, &printed, append(os.Environ(), "GINKGO_NO_COLOR=true")
	child, err := role.Start(cmd)
	if err != nil {
		return nil, nil, fmt.Errorf("listing the specs: %w", err)
	}
	defer func() { _ = child.Close() }()
	var outlines []outline
	err = errors.Join(gob.NewEncoder(child).Encode(config), gob.NewDecoder(child).Decode(&outlines))
	if ended := cmd.Wait(); err != nil {
		return nil, nil, fmt.Errorf("the specs cannot be listed: %s", cmp.Or(strings.TrimSpace(printed.String()), fmt.Sprint(ended)))
	}
	fullText = map[string]string{}
	for _, o := range outlines {
		specs = append(specs, &catalogue.Definition{ID: o.ID, Text: o.Text, Source: o.Source, Level: o.Level, Labels: o.Labels, Aliases: o.Aliases})
		fullText[o.ID] = o.FullText
	}
	catalogue.Sort(specs)
	return specs, fullText, nil
}
