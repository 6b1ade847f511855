package main

import (
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/mullion/mullion/transforms/spec"
	"github.com/mullion/mullion/transforms/windows"
)

// trial is one feature, as a job over the scans of a fleet.
// Every aggregation has the columns of fleetRow, so that one Go program can run them all.
type trial struct {
	name         string
	aggregations []spec.Aggregation
	origin       origin
}

func fleetJob(key, value string) spec.Aggregation {
	return spec.Aggregation{
		Time:     spec.Time{Field: "at"},
		Window:   windows.Fixed(15 * time.Minute),
		GroupBy:  []spec.Column{named("depot", "van.depot"), named("k", key)},
		Measures: []spec.Column{named("n", "count()"), named("v", value)},
	}
}

// perVan is the plain job, with another measure.
func perVan(value string) spec.Aggregation { return fleetJob("van.plate", value) }

// correctFor is the late of the trial of corrections. It is longer than the input.
const correctFor windows.Duration = "2h"

// fleetTrials returns the trials in the order of the table. They read the files of writeFleetFiles.
func fleetTrials() []trial {
	plain := perVan("mean(charge)")
	asJSON := origin{input: scansAsJSON}
	of := func(name string, from origin, aggregations ...spec.Aggregation) trial {
		return trial{name: name, aggregations: aggregations, origin: from}
	}

	corrected := plain
	corrected.Late = correctFor
	deduped := plain
	deduped.Dedupe.Field = "scan_id"
	pushed := plain
	pushed.Payload = "message.data"
	unnested := perVan("sum(parcel.grams)")
	unnested.Unnest = []spec.Column{named("parcel", "parcels")}
	asAvro := plain
	asAvro.Format.Avro = fleetFile("scan.avsc")
	asProtobuf := plain
	asProtobuf.Format.Protobuf = fleetFile("scan.proto")
	lookedUp := perVan("mean(charge * vehicle.kwh)")
	lookedUp.Lookups = map[string]spec.Lookup{
		"vehicle": {From: fleetFile("vans.csv"), Match: []spec.Column{named("plate", "van.plate")}},
	}
	const (
		shift  = `case when hour(at, "Europe/Berlin") < 6 then van.plate when charge < 20 then "low" else stage end`
		stop   = `max(int(regexp_extract(route, "stop=([0-9]+)")))`
		parcel = `sum(any(parcels, .grams > 2000) ? 0 : find(parcels, .service == "express").grams)`
		funnel = `funnel(stage == "arrived", stage == "handed_over", stage == "departed")`
	)

	return []trial{
		of("plain", asJSON, plain),
		of("corrections", origin{input: scansAsJSON, carriers: onlyMessages, hasStragglers: true}, corrected),
		of("dedupe", asJSON, deduped),
		of("csv", origin{input: scansAsExport, carriers: onlyFile}, exportJob()),
		of("columns-nulls", origin{input: scansAsDump, carriers: onlyFile}, dumpJob()),
		of("batched", origin{input: scansInBatches, perLine: scansInBatch}, plain),
		of("unnest", asJSON, unnested),
		of("payload", origin{input: scansAsPushBodies}, pushed),
		of("attributes", origin{input: scansWithAttributes}, fleetJob("_attributes.device", "mean(charge)")),
		of("lists", asJSON, perVan(`sum("cold" in flags ? len(parcels) : 0)`)),
		of("any-find", asJSON, perVan(parcel)),
		of("case-hour", asJSON, fleetJob(shift, "mean(charge)")),
		of("replace-split", asJSON, fleetJob(`replace(van.plate, " ", "")`, `sum(len(split(route, "/")[2]))`)),
		of("regexp_extract", asJSON, perVan(stop)),
		of("avro", origin{input: scansAsJSON, convert: toAvro}, asAvro),
		of("protobuf", origin{input: scansAsJSON, carriers: onlyMessages}, asProtobuf),
		of("parquet", origin{input: scansAsJSON, carriers: onlyFile, convert: scansToParquet}, plain),
		of("bigquery", origin{input: scansAsJSON, carriers: onlyTable}, plain),
		of("several", asJSON, plain, fleetJob("stage", "max(odometer)"), fleetJob("route", "min(charge)")),
		of("lookup", asJSON, lookedUp),
		of("top", asJSON, topJob()),
		of("funnel", asJSON, perVan(funnel)),
		of("sequence", asJSON, perVan("sequence(stage, 10)")),
		of("increase", asJSON, perVan("increase(odometer)")),
		of("time_weighted_mean", asJSON, perVan("time_weighted_mean(charge)")),
		of("previous", asJSON, perVan("n - previous(n)")),
	}
}

// flatJob is the plain job for a file whose columns are not nested.
func flatJob(value string) spec.Aggregation {
	job := perVan(value)
	job.GroupBy = []spec.Column{named("depot", "depot"), named("k", "plate")}
	return job
}

func exportJob() spec.Aggregation {
	job := flatJob("mean(charge_level)")
	job.Time = spec.Time{Fields: []string{"Date", "Time"}, Format: "%d.%m.%Y %H:%M:%S", Zone: "Europe/Berlin"}
	return job
}

func dumpJob() spec.Aggregation {
	job := flatJob("mean(charge)")
	job.Columns = dumpColumns
	job.Nulls = []string{"-200"}
	job.Time.Format = "unix_ms"
	return job
}

func topJob() spec.Aggregation {
	job := perVan("")
	job.Measures = job.Measures[:1]
	job.Top = spec.Top{N: 5, By: "n", Per: []string{"depot"}, Rank: "v"}
	return job
}

func fleetFile(name string) string { return filepath.Join(jobsFolder(), name) }

// writeFleetFiles writes the schemas and the lookup table.
func writeFleetFiles() error {
	if err := os.MkdirAll(jobsFolder(), 0o750); err != nil {
		return err
	}
	vans := "plate,model,kwh\n"
	for number := range fleetVans {
		vans += fmt.Sprintf("%s,eVan %d,%d\n", plateOf(number), number%9, 40+number%9*5)
	}
	for name, text := range map[string]string{"scan.avsc": scanAvro, "scan.proto": scanProto, "vans.csv": vans} {
		if err := os.WriteFile(fleetFile(name), []byte(text), 0o600); err != nil {
			return err
		}
	}
	return nil
}

// writeJob writes the trial's job file, with outputs that the pattern matches.
func (t trial) writeJob(path, input, pattern string) error {
	if len(t.aggregations) == 1 {
		file := newJobFile(t.aggregations[0], input, outputOf(pattern, "job"))
		file.Rejected = rejectsFile(t.name)
		return file.write(path)
	}
	file := severalFile{Input: input, Aggregations: map[string]jobFile{}, Rejected: rejectsFile(t.name)}
	for i, a := range t.aggregations {
		name := fmt.Sprint("question_", i)
		file.Aggregations[name] = newJobFile(a, "", outputOf(pattern, name))
	}
	return writeYAML(path, file)
}
