package main

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"time"
)

// scan is what a delivery van reports at each stage of a stop. Only the benchmark of interfaces reads such events.
type scan struct {
	ID       string    `json:"scan_id"         parquet:"scan_id"`
	At       time.Time `json:"at"              parquet:"at,timestamp(microsecond)"`
	Van      van       `json:"van"             parquet:"van"`
	Stage    string    `json:"stage"           parquet:"stage,dict"`
	Odometer int64     `json:"odometer"        parquet:"odometer"`
	Charge   float64   `json:"charge"          parquet:"charge"`
	Route    string    `json:"route"           parquet:"route"`
	Flags    []string  `json:"flags"           parquet:"flags,list"`
	Parcels  []parcel  `json:"parcels"         parquet:"parcels,list"`
	Remark   string    `json:"remark,omitzero" parquet:"remark"`
}

type van struct {
	Plate string `json:"plate" parquet:"plate,dict"`
	Depot string `json:"depot" parquet:"depot,dict"`
}

type parcel struct {
	Service string `json:"service" parquet:"service,dict"`
	Grams   int64  `json:"grams"   parquet:"grams"`
}

// The schemas of a scan.
const (
	scanAvro = `{"type": "record", "name": "Scan", "fields": [
		{"name": "scan_id", "type": "string"},
		{"name": "at", "type": {"type": "long", "logicalType": "timestamp-micros"}},
		{"name": "van", "type": {"type": "record", "name": "Van", "fields": [
			{"name": "plate", "type": "string"}, {"name": "depot", "type": "string"}]}},
		{"name": "stage", "type": "string"}, {"name": "odometer", "type": "long"},
		{"name": "charge", "type": "double"}, {"name": "route", "type": "string"},
		{"name": "flags", "type": {"type": "array", "items": "string"}},
		{"name": "parcels", "type": {"type": "array", "items": {"type": "record", "name": "Parcel", "fields": [
			{"name": "service", "type": "string"}, {"name": "grams", "type": "long"}]}}},
		{"name": "remark", "type": ["null", "string"], "default": null}]}`
	scanProto = `syntax = "proto3";
		import "google/protobuf/timestamp.proto";
		message Scan {
			message Van { string plate = 1; string depot = 2; }
			message Parcel { string service = 1; int64 grams = 2; }
			string scan_id = 1; google.protobuf.Timestamp at = 2; Van van = 3; string stage = 4; int64 odometer = 5;
			double charge = 6; string route = 7; repeated string flags = 8; repeated Parcel parcels = 9;
			string remark = 10;
		}`
	scanColumns = "scan_id STRING, at TIMESTAMP, van STRUCT<plate STRING, depot STRING>, stage STRING, " +
		"odometer INT64, charge FLOAT64, route STRING, flags ARRAY<STRING>, " +
		"parcels ARRAY<STRUCT<service STRING, grams INT64>>, remark STRING"
)

const fleetVans = 2000

var (
	depots       = []string{"Köln", "Lyon", "Porto", "Gent", "Kraków", "Torino", "Malmö", "Graz", "Brno", "Leeds"}
	scanStages   = []string{"arrived", "parked", "handed_over", "departed", "idle"}
	scanFlags    = []string{"cold", "fragile", "signature", "cash"}
	scanServices = []string{"standard", "express", "return", "pallet"}
	scanRemarks  = []string{`left at "reception"`, "nobody home; card left", "gate code 4711\nring twice"}
	fleetZone    = time.FixedZone("", 3600)
)

func plateOf(number int) string { return fmt.Sprintf("%c-MU %d", 'A'+number%26, 100+number) }

// scans sends 3% of its scans again, as a van does when it loses the network.
func scans(r *rand.Rand) func(at time.Time) scan {
	const remembered = 1000
	var recent []scan
	return func(at time.Time) scan {
		if len(recent) > 0 && chance(r, 0.03) {
			return recent[r.IntN(len(recent))]
		}
		s := newScan(r, at)
		recent = append(recent[max(len(recent)-remembered, 0):], s)
		return s
	}
}

func newScan(r *rand.Rand, at time.Time) scan {
	const metresToReset = 20_000
	number := r.IntN(fleetVans)
	depot := depots[number%len(depots)]
	metres := int64(number)*977 + at.UnixMilli()/1000*int64(5+number%7)
	s := scan{
		ID:       fmt.Sprintf("scn_%013x%08x", at.UnixMilli(), r.Uint32()),
		At:       at.Truncate(time.Microsecond).In(fleetZone),
		Van:      van{Plate: plateOf(number), Depot: depot},
		Stage:    pick(r, scanStages),
		Odometer: metres % metresToReset,
		Charge:   math.Round(r.Float64()*1000) / 10,
		Route:    fmt.Sprintf("/tours/%s/%d?stop=%d", strings.ToLower(depot), number%300, r.IntN(60)),
		Flags:    []string{},
		Parcels:  make([]parcel, r.IntN(4)),
	}
	for _, flag := range scanFlags {
		if chance(r, 0.25) {
			s.Flags = append(s.Flags, flag)
		}
	}
	for i := range s.Parcels {
		s.Parcels[i] = parcel{Service: pick(r, scanServices), Grams: int64(logNormal(r, 900))}
	}
	if chance(r, 0.05) {
		s.Remark = pick(r, scanRemarks)
	}
	return s
}

// fleetInput has a line for each scan, spelt by spell.
func fleetInput(file, header string, spell func(line []byte, s scan) []byte) input {
	generator := func(r *rand.Rand) appendEvent {
		next := scans(r)
		return func(line []byte, at time.Time) []byte { return spell(line, next(at)) }
	}
	return input{file: file, header: header, span: time.Hour, generator: generator}
}

var (
	scansAsJSON         = fleetInput("scans.jsonl", "", appendScan)
	scansAsPushBodies   = input{file: "scans-pushed.jsonl", span: time.Hour, generator: pushBodies}
	scansWithAttributes = fleetInput("scans-attributes.jsonl", "", appendWithAttributes)
	scansAsExport       = fleetInput("scans-export.csv", exportHeader, appendExportRow)
	scansAsDump         = fleetInput("scans-dump.tsv", "", appendDumpRow)
)

func appendScan(line []byte, s scan) []byte {
	text, _ := json.Marshal(s) // It has no value that JSON lacks.
	return append(line, text...)
}

func pushBodies(r *rand.Rand) appendEvent {
	const format = `{"message":{"data":"%s","messageId":"%d","publishTime":"%s"},"subscription":"%s"}`
	next := scans(r)
	return func(line []byte, at time.Time) []byte {
		data := base64.StdEncoding.EncodeToString(appendScan(nil, next(at)))
		return fmt.Appendf(line, format, data, r.Int64(), at.Format(utcMillis), subscription("push"))
	}
}

// attributesMember starts a line that has attributes. They end at its first closing brace.
const attributesMember = `{"_attributes":`

func appendWithAttributes(line []byte, s scan) []byte {
	const format = attributesMember + `{"device":"%s","firmware":"4.%d.1"},%s`
	return fmt.Appendf(line, format, s.Van.Plate, len(s.Van.Depot), appendScan(nil, s)[1:])
}

const exportHeader = "Fleet report\r\n\r\nDate;Time;Plate;Depot;Stage;Odometer;Charge Level;Route\r\n"

// appendExportRow spells a scan as a German spreadsheet would.
func appendExportRow(line []byte, s scan) []byte {
	charge := strings.Replace(fmt.Sprintf("%.1f", s.Charge), ".", ",", 1)
	return fmt.Appendf(line, "%s;\"%s\";%s;%s;%d;%s;\"%s\"\r",
		s.At.Format("02.01.2006;15:04:05"), s.Van.Plate, s.Van.Depot, s.Stage, s.Odometer, charge, s.Route)
}

var dumpColumns = []string{"scan_id", "at", "plate", "depot", "stage", "odometer", "charge", "route"}

// appendDumpRow spells a scan as a logger would, which writes -200 for a charge that it could not read.
func appendDumpRow(line []byte, s scan) []byte {
	if s.Charge < 10 {
		s.Charge = -200
	}
	return fmt.Appendf(line, "%s\t%d\t%s\t%s\t%s\t%d\t%.1f\t%s",
		s.ID, s.At.UnixMilli(), s.Van.Plate, s.Van.Depot, s.Stage, s.Odometer, s.Charge, s.Route)
}

const scansInBatch = 20

// scansInBatches has an array of scans on each line.
var scansInBatches = input{file: "scans-batched.jsonl", span: time.Hour, generator: func(r *rand.Rand) appendEvent {
	next := scans(r)
	return func(line []byte, at time.Time) []byte {
		for i := range scansInBatch {
			line = append(line, "[,"[min(i, 1)])
			line = appendScan(line, next(at))
		}
		return append(line, ']')
	}
}}
