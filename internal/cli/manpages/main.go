// Manpages writes a manual page for each command into a folder, for the packages.
//
//	go run ./internal/cli/manpages FOLDER
package main

import (
	"log"
	"os"
	"regexp"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"
	"github.com/spf13/pflag"

	"github.com/pfstest/pfstest/internal/cli"
	"github.com/pfstest/pfstest/internal/run/settings"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: manpages FOLDER")
	}
	root := cli.Root()
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	root.Long += "\n\nThe guides and the reference are in /usr/share/doc/pfstest/docs, or in the archive's folder docs." + jobs(root)
	root.DisableAutoGenTag = true
	for _, cmd := range root.Commands() {
		// Cobra reads the texts as Markdown, where a sample needs four spaces.
		cmd.Long = regexp.MustCompile(`(?m)^  `).ReplaceAllString(cmd.Long, "    ")
		cmd.Flags().VisitAll(describe)
	}
	if err := doc.GenManTree(root, &doc.GenManHeader{Source: "pfstest", Manual: "pfstest's manual"}, os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func jobs(root *cobra.Command) (text string) {
	for _, job := range cli.Jobs {
		text += "\n\n### " + job.Title
		for _, use := range job.Uses {
			cmd, summary := use.In(root)
			text += "\n\n**" + cmd.Name() + "**: " + summary + "."
		}
	}
	return text
}

// describe makes a flag read as in --help. Cobra would show its default in the place of its argument.
func describe(flag *pflag.Flag) {
	argument, usage := pflag.UnquoteUsage(flag)
	if value := strings.Trim(flag.DefValue, "[]"); value != "" && value != "0" && value != "false" {
		usage += " (default " + value + ")"
	}
	if settings.HasVariable(flag) {
		usage += "; also $" + settings.Variable(flag.Name)
	}
	// As a quotation, it is indented under the flag.
	if flag.Usage = "\n> " + strings.ReplaceAll(usage, "*", `\*`); argument != "" {
		flag.DefValue = argument
	}
}
