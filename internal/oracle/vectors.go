package oracle

// Vector is a case whose answer is known, most of them from the documents and tests of Flink and Beam.
type Vector struct {
	Name    string
	Window  Window
	Measure string
	// Input is for Parse, and Want holds rows as testkit.Describe gives them.
	Input string
	Want  []string
}

const bids = "a@5:4 a@7:2 a@9:5 a@11:3 a@13:1 a@17:6"

// Vectors holds the cases for bounded input.
var Vectors = []Vector{
	{
		"words", Window{Type: "fixed", Size: minute}, "count()", "foo@15 bar@30 foo@45 foo@90",
		[]string{"[0,60) bar 1", "[0,60) foo 2", "[60,120) foo 1"},
	},
	{
		"clicks", Window{Type: "fixed", Size: 5 * minute}, "count()",
		"u1@1678886400 u1@1678886425 u1@1678886450 u1@1678886700 u1@1678887010 " +
			"u2@1678886410 u2@1678886500 u3@1678886430 u3@1678887000",
		[]string{
			"[1678886400,1678886700) u1 3", "[1678886400,1678886700) u2 2", "[1678886400,1678886700) u3 1",
			"[1678886700,1678887000) u1 1", "[1678887000,1678887300) u1 1", "[1678887000,1678887300) u3 1",
		},
	},
	{
		"sensors", Window{Type: "sliding", Size: 30_000, Every: 10_000}, "count()", "a@36015",
		[]string{"[35990,36020) a 1", "[36000,36030) a 1", "[36010,36040) a 1"},
	},
	{
		"six windows", Window{Type: "sliding", Size: 30 * minute, Every: 5 * minute}, "count()", "a@44940",
		[]string{
			"[43200,45000) a 1", "[43500,45300) a 1", "[43800,45600) a 1", "[44100,45900) a 1", "[44400,46200) a 1",
			"[44700,46500) a 1",
		},
	},
	{
		"on the hour", Window{Type: "fixed", Size: hour}, "count()", "a@39599 a@39601",
		[]string{"[36000,39600) a 1", "[39600,43200) a 1"},
	},
	{
		"exactly one gap", Window{Type: "session", Gap: 5 * minute}, "count()", "a@0 a@299 a@598 a@898",
		[]string{"[0,898) a 3", "[898,1198) a 1"},
	},
	{
		"idle", Window{Type: "session", Gap: 30 * minute}, "count()", "a@0 a@1500 b@0 b@2100",
		[]string{"[0,1800) b 1", "[0,3300) a 2", "[2100,3900) b 1"},
	},
	{"bids fixed", Window{Type: "fixed", Size: 10_000}, "sum(x)", bids, []string{"[0,10) a 11", "[10,20) a 10"}},
	{
		"bids sliding", Window{Type: "sliding", Size: 10_000, Every: 5000}, "sum(x)", bids,
		[]string{"[0,10) a 11", "[5,15) a 15", "[10,20) a 10", "[15,25) a 6"},
	},
	{
		"bids cumulative", Window{Type: "cumulative", Size: 10_000, Every: 2000}, "sum(x)", bids,
		[]string{
			"[0,6) a 4", "[0,8) a 6", "[0,10) a 11", "[10,12) a 3", "[10,14) a 4", "[10,16) a 4", "[10,18) a 10",
			"[10,20) a 10",
		},
	},
	{
		"offset", Window{Type: "fixed", Size: 10_000, Offset: 5000}, "count()", "1 2 5 9 10 11 100",
		[]string{"[-5,5) null 2", "[5,15) null 4", "[95,105) null 1"},
	},
	{
		"uneven slide", Window{Type: "sliding", Size: 7000, Every: 5000}, "count()", "1 2 5 9 10 11",
		[]string{"[-5,2) null 1", "[0,7) null 3", "[5,12) null 4", "[10,17) null 2"},
	},
	{
		"samples", Window{Type: "sliding", Size: 3000, Every: 10_000}, "count()", "1 2 3 5 9 10 11 100",
		[]string{"[0,3) null 2", "[10,13) null 2", "[100,103) null 1"},
	},
	{
		"touching", Window{Type: "session", Gap: 10_000}, "count()", "0 10 101",
		[]string{"[0,10) null 1", "[10,20) null 1", "[101,111) null 1"},
	},
	{
		"merging", Window{Type: "session", Gap: 10_000}, "count()", "1 15 30 100 101 95 22 10",
		[]string{"[1,40) null 5", "[95,111) null 3"},
	},
	{
		"bridge", Window{Type: "session", Gap: 10_000}, "count()", "0 16 50 8",
		[]string{"[0,26) null 3", "[50,60) null 1"},
	},
	{
		"keys apart", Window{Type: "session", Gap: 10_000}, "count()", "a@0 b@8 a@16 b@24",
		[]string{"[0,10) a 1", "[8,18) b 1", "[16,26) a 1", "[24,34) b 1"},
	},
	{
		"max_length", Window{Type: "session", Gap: 10_000, MaxLength: 12_000}, "count()", "0 6 12 13",
		[]string{"[0,12) null 2", "[12,23) null 2"},
	},
	{
		"scores", Window{Type: "fixed", Size: 2 * minute}, "sum(x)",
		"26:5 146:7 219:3 259:4 186:8 399:3 86:9 446:8 466:1",
		[]string{"[0,120) null 14", "[120,240) null 18", "[240,360) null 4", "[360,480) null 12"},
	},
	{
		"days of 23, 24 and 25 hours", Window{Type: "fixed", Size: day, Zone: "Europe/Berlin"}, "count()",
		"1743371940 1743372000 1761517800",
		[]string{"[1743289200,1743372000) null 1", "[1743372000,1743458400) null 1", "[1761429600,1761519600) null 1"},
	},
	{
		"overflow", Window{Type: "global"}, "sum(x)", "a@1:1.5e308 a@2:1.5e308 b@3:4",
		[]string{"global a null", "global b 4"},
	},
}

// Job returns the case's job.
func (v Vector) Job() Job { return Job{Window: v.Window, Measures: []string{v.Measure}} }
