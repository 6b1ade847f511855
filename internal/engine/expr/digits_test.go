package expr_test

import (
	"math/rand/v2"
	"testing"

	"github.com/quagmt/udecimal"

	"github.com/mullion/mullion/internal/column"
	"github.com/mullion/mullion/internal/engine/expr"
	"github.com/mullion/mullion/transforms/record"
)

// randomDigits returns a column of numbers of about one size, and the same as one of mixed kinds.
func randomDigits(random *rand.Rand, kind record.Kind, rows int) (typed, mixed *column.Column) {
	typed, mixed = &column.Column{}, &column.Column{}
	typed.Reset(kind, rows)
	mixed.Reset(record.Any, rows)
	if kind == record.Decimal {
		typed.Places = random.IntN(10)
	}
	shift := random.IntN(64)
	for i := range rows {
		typed.Ints[i] = int64(random.Uint64()) >> shift
		typed.Nulls[i] = random.IntN(5) == 0
		if !typed.Nulls[i] {
			mixed.Set(i, record.DecimalAs(kind, udecimal.MustFromInt64(typed.Ints[i], uint8(typed.Places))))
		}
		mixed.Nulls[i] = typed.Nulls[i]
	}
	return typed, mixed
}

// Columns of mixed kinds are worked out by the decimal library, one value at a time.
func TestLoopsOverDigitsAgreeWithTheDecimalLibrary(t *testing.T) {
	const rows = 4
	random := rand.New(rand.NewPCG(1, 1))
	kinds := map[string]record.Kind{"a": record.Decimal, "b": record.Decimal, "m": record.Int, "n": record.Int}
	scope := expr.Scope{
		Declared: func(expr.Ref) bool { return true },
		Name: func(ref expr.Ref, _ record.Kind, _ expr.Use, _ *expr.Guard) (expr.Expr, error) {
			return expr.Slot(map[string]int{"a": 0, "b": 1, "m": 2, "n": 3}[ref.Path], kinds[ref.Path]), nil
		},
	}
	for _, text := range []string{
		"a + b", "a - b", "a * b", "a % b", "a / b", "m + n", "m - n", "m * n", "m % n", "a * m", "m - a", "-m",
		"a * (1 - b) * 1.19", "a < b", "a >= m", "m == n", "a in (1, 0.5, b)", "m > 0 ? a : b", "a ?? m", "m ?? n",
	} {
		node, err := expr.Parse(text)
		if err != nil {
			t.Fatal(err)
		}
		e, err := scope.Compile(node, record.Any)
		if err != nil {
			t.Fatal(err)
		}
		var typed, mixed expr.Env
		for range 1000 {
			typed.Columns, mixed.Columns = nil, nil
			for _, name := range []string{"a", "b", "m", "n"} {
				fast, slow := randomDigits(random, kinds[name], rows)
				typed.Columns = append(typed.Columns, fast)
				mixed.Columns = append(mixed.Columns, slow)
			}
			typed.Begin(rows)
			mixed.Begin(rows)
			got, want := e.Eval(&typed), e.Eval(&mixed)
			for i := range rows {
				if got.Value(i) != want.Value(i) {
					t.Fatalf("%s is %v, want %v", text, got.Value(i), want.Value(i))
				}
			}
		}
	}
}
