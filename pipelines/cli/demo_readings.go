package cli

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"github.com/mullion/mullion/internal/fake/emulate"
	"github.com/mullion/mullion/transforms/record"
)

const (
	demoTick       = 50 * time.Millisecond
	ticksPerSecond = int(time.Second / demoTick)
)

var demoSensors = []string{"cellar", "hall", "attic"}

func publishReadings(ctx context.Context, services *emulate.Services, length time.Duration) error {
	ticker := time.NewTicker(demoTick)
	defer ticker.Stop()
	start := time.Now()
	for tick := 0; time.Since(start) < length && ctx.Err() == nil; tick++ {
		now := <-ticker.C
		messages := append(readingsAt(tick, now), mishapsAt(tick, now)...)
		if err := services.Publish("projects/demo/topics/readings", messages); err != nil {
			return err
		}
	}
	return nil
}

// readingsAt returns readings that are a little out of order. The sensors take turns to rest, which ends sessions.
func readingsAt(tick int, now time.Time) (messages []record.Message) {
	const restTicks = 24
	resting := (tick/restTicks - 1) % len(demoSensors)
	for sensor := range demoSensors {
		if sensor != resting {
			messages = append(messages, reading(sensor, now.Add(-rand.N(300*time.Millisecond))))
		}
	}
	return messages
}

// mishapsAt returns what goes wrong now and then. A short demo has only a message that is cut off.
func mishapsAt(tick int, now time.Time) []record.Message {
	if tick%ticksPerSecond != 0 {
		return nil
	}
	sensor := rand.N(len(demoSensors))
	switch second := tick / ticksPerSecond; {
	case second%30 == 0:
		return []record.Message{{Data: []byte(`{"sensor":"attic","temper`)}}
	case second%30 == 15:
		return []record.Message{demoMessage(sensor, now, `"warm"`)}
	case second%30 == 25: // It is too late to count.
		return []record.Message{reading(sensor, now.Add(-25*time.Second))}
	case second >= 10 && second%3 == 0: // It may correct a row.
		return []record.Message{reading(sensor, now.Add(-rand.N(8*time.Second)))}
	}
	return nil
}

func reading(sensor int, at time.Time) record.Message {
	drift := 3 * math.Sin(float64(at.UnixMilli())/15_000+2*float64(sensor))
	temperature := 14 + 6*float64(sensor) + drift + rand.NormFloat64()
	return demoMessage(sensor, at, fmt.Sprintf("%.1f", temperature))
}

func demoMessage(sensor int, at time.Time, temperature string) record.Message {
	const layout = `{"timestamp":%q,"sensor":%q,"temperature":%s}`
	timestamp := at.UTC().Format(time.RFC3339Nano)
	return record.Message{Data: fmt.Appendf(nil, layout, timestamp, demoSensors[sensor], temperature)}
}
