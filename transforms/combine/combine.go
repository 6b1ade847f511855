// Package combine holds the contract that every combiner meets, the registry
// that job files find them in, and the built-in ones.
//
// A combiner is a struct with the four methods of [Accumulator]. Once an init
// function has passed it to [Register], measures can call it by name on every
// runner, and [Fn] makes it a plain Beam CombineFn.
package combine

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/mullion/mullion/internal/column"
	"github.com/mullion/mullion/transforms/record"
)

// Accumulator is the contract. A is a struct whose zero value has seen no events.
//
// Events are added in any order and split among accumulators in any way, so
// the result must depend on neither. testkit.CheckCombiner tests that.
type Accumulator[A any] interface {
	*A
	// Add takes one event. Events with a NULL argument never reach it.
	Add(*Input)
	// Merge adds what other has seen, without sharing any memory that either will change.
	Merge(other *A)
	// Result returns the answer so far. More events may follow.
	Result(Context) record.Value
	// State passes each field to the codec, which either stores it or fills it in.
	State(*Codec)
}

// Input is what a combiner sees of one event.
type Input struct {
	// Time is the event's time in milliseconds since the epoch.
	Time int64
	// Nanos is the nanoseconds by which it is past that millisecond.
	Nanos int32
	// X and Y are the first and second argument.
	X, Y record.Value
}

func (in *Input) timestamp() record.Value { return record.PreciseTimestampValue(in.Time, in.Nanos) }

// Context is what a result may depend on besides the events.
type Context struct {
	// Kind is the kind that the result must have, if it is not NULL.
	Kind record.Kind
	// Param is the constant last argument, such as the 0.99 of quantile(x, 0.99).
	Param float64
	// Seconds is the window's length, or zero for the global window.
	Seconds float64
}

// Signature says how a combiner is called.
type Signature struct {
	// Args holds the kinds of up to two arguments, and so how an undeclared field is read.
	// Float takes any number, and Any takes anything.
	Args []record.Kind
	// Result is the kind of the result. Left out, it is that of the first argument.
	Result record.Kind
	// Param, if set, makes the combiner take a constant number after Args, and checks it.
	Param func(float64) error
}

// Combiner is one registered form of a combiner.
type Combiner struct {
	Signature
	// NewVector returns an empty vector of its accumulators.
	NewVector func() Vector
}

var registry = map[string][]Combiner{}

// replaced holds the built-in names that a program may take for a combiner of its own, and whether it has.
var replaced = map[string]bool{"funnel": false, "sequence": false, "increase": false, "time_weighted_mean": false}

// Replaced reports whether a program has registered a combiner in place of the built-in one of a name.
func Replaced(name string) bool { return replaced[strings.ToLower(name)] }

// Register makes A callable by name. Call it from an init function, so that
// workers know it too. A name may be registered again for other argument
// kinds; undeclared fields are read as its first form asks. A program's own
// funnel, sequence, increase or time_weighted_mean replaces the built-in one.
func Register[A any, P Accumulator[A]](name string, signature Signature) {
	name = strings.ToLower(name)
	if done, mayReplace := replaced[name]; mayReplace && !done {
		replaced[name] = true
		delete(registry, name)
	}
	register[A, P](name, signature, traits[A]{keepsText: true})
}

// traits says how a vector drives its accumulators.
type traits[A any] struct {
	// keepsText says that Add may hold on to its input. The built-in combiners copy what they keep.
	keepsText bool
	// loop, if set, adds a whole column of the first argument's kind.
	loop func(all []A, in *column.Arguments)
}

func builtin[A any, P Accumulator[A]](name string, result record.Kind, args ...record.Kind) {
	builtinWithLoop[A, P](name, nil, result, args...)
}

func builtinWithLoop[A any, P Accumulator[A]](
	name string, loop func([]A, *column.Arguments), result record.Kind, args ...record.Kind,
) {
	register[A, P](name, Signature{Args: args, Result: result}, traits[A]{loop: loop})
}

func register[A any, P Accumulator[A]](name string, signature Signature, t traits[A]) {
	registerForm(name, signature, func() Vector { return &vector[A, P]{traits: t, args: signature.Args} })
}

func registerForm(name string, signature Signature, newVector func() Vector) {
	taken := slices.ContainsFunc(registry[name], func(c Combiner) bool { return slices.Equal(c.Args, signature.Args) })
	if taken || len(signature.Args) > 2 || len(signature.Args) == 0 && signature.Result == record.Null {
		panic(fmt.Sprintf("combine.Register(%q): a combiner needs a new name or new argument kinds, "+
			"at most two arguments, and a result kind", name))
	}
	registry[name] = append(registry[name], Combiner{signature, newVector})
}

// Names returns the names of all combiners, sorted.
func Names() []string { return slices.Sorted(maps.Keys(registry)) }

// Forms returns the forms registered under a name.
func Forms(name string) []Combiner { return registry[strings.ToLower(name)] }

// Lookup returns the form of a combiner that takes arguments of these kinds, with its Result filled in.
func Lookup(name string, args ...record.Kind) (Combiner, error) {
	exactly := func(want, got record.Kind) bool { return want == got }
	loosely := func(want, got record.Kind) bool {
		return want == got || want == record.Any || want == record.Float && got.Numeric()
	}
	anything := func(want, got record.Kind) bool { return want == got || want == record.Any }
	for _, fits := range []func(want, got record.Kind) bool{exactly, anything, loosely} {
		for _, form := range Forms(name) {
			if slices.EqualFunc(form.Args, args, fits) {
				if form.Result == record.Null {
					form.Result = args[0]
				}
				return form, nil
			}
		}
	}
	return Combiner{}, fmt.Errorf("there is no combiner %s for arguments of type %v", name, args)
}
