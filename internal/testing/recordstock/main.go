// Command recordstock adds runs on stock releases to the record of their faults. ci/record-stock makes such runs.
//
//	go run ./internal/testing/recordstock RECORD RESULTS.json...
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"

	"github.com/pfstest/pfstest/internal/verdict/knownbugs"
	"github.com/pfstest/pfstest/report"
)

func main() {
	if len(os.Args) < 3 {
		log.Fatal("usage: recordstock RECORD RESULTS.json...")
	} else if err := add(os.Args[1], os.Args[2:]); err != nil {
		log.Fatal(err)
	}
}

func add(path string, results []string) error {
	text, err := os.ReadFile(path)
	record, wrong := knownbugs.ParseRecord(text)
	if err = errors.Join(err, wrong); err != nil {
		return err
	}
	var runs []*report.Run
	for _, name := range results {
		run := &report.Run{}
		text, err := os.ReadFile(name)
		if err = errors.Join(err, json.Unmarshal(text, run)); err != nil {
			return err
		} else if run.Library == nil || !run.Complete || run.Environment["LD_PRELOAD"] != "" {
			return fmt.Errorf("%s is not a whole run on a stock library", name)
		}
		runs = append(runs, run)
	}
	record.Add(runs)
	return os.WriteFile(path, record.Text(), 0o600)
}
