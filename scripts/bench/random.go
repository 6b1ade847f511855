package main

import (
	"fmt"
	"math"
	"math/rand/v2"
)

// distribution makes a source of ids.
type distribution func(r *rand.Rand) func() uint64

func uniform(n uint64) distribution {
	return func(r *rand.Rand) func() uint64 {
		return func() uint64 { return r.Uint64N(n) }
	}
}

// zipf gives ids below n, of which a few are popular and most are rare.
func zipf(n uint64) distribution {
	return func(r *rand.Rand) func() uint64 {
		return rand.NewZipf(r, 1.2, 4, n-1).Uint64
	}
}

// crowd is 2,000 of 200,000 users, each of whom leaves after about 20 events.
func crowd(r *rand.Rand) func() uint64 {
	present := map[int]uint64{}
	return func() uint64 {
		seat := r.IntN(2000)
		_, taken := present[seat]
		if !taken || chance(r, 0.05) {
			present[seat] = r.Uint64N(200_000)
		}
		return present[seat]
	}
}

func chance(r *rand.Rand, probability float64) bool { return r.Float64() < probability }

func pick(r *rand.Rand, choices []string) string { return choices[r.IntN(len(choices))] }

// logNormal has the long tail of latencies and prices.
func logNormal(r *rand.Rand, median float64) float64 { return median * math.Exp(r.NormFloat64()) }

// randomUUID returns a UUID of version 4.
func randomUUID(r *rand.Rand) string {
	high := r.Uint64()
	low := r.Uint64()
	const variant = 0x8000
	return fmt.Sprintf("%08x-%04x-4%03x-%04x-%012x",
		high>>32, high>>16&0xffff, high&0xfff, variant|low>>50, low&(1<<48-1))
}

var countries = []string{"US", "DE", "IN", "BR", "JP", "FR", "NG", "GB"}
