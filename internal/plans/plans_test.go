package plans_test

import (
	"testing"
	"time"

	"github.com/mullion/mullion/internal/engine"
	"github.com/mullion/mullion/internal/plans"
	"github.com/mullion/mullion/transforms/spec"
	"github.com/mullion/mullion/transforms/windows"
)

func TestCompileGoesByContent(t *testing.T) {
	a := spec.Aggregation{Window: windows.Fixed(time.Minute), Measures: []spec.Column{{Name: "n", Expr: "count()"}}}
	compile := func(setting engine.Setting) *engine.Plan {
		plan, err := plans.Compile(a, setting)
		if err != nil {
			t.Fatal(err)
		}
		return plan
	}
	first := compile(engine.Setting{})
	if compile(engine.Setting{}) != first {
		t.Error("the same aggregation was compiled again")
	}
	if compile(engine.Setting{Replaceable: true}) == first {
		t.Error("another setting got the same plan")
	}
	a.Measures[0].Expr = "sum(x)"
	if compile(engine.Setting{}) == first {
		t.Error("a changed aggregation got the old plan")
	}
	if first.Spec.Measures[0].Expr != "count()" {
		t.Error("the change reached the old plan")
	}
}
