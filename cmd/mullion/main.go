// Command mullion turns event streams into windowed aggregates.
package main

import "github.com/mullion/mullion/pipelines/cli"

func main() { cli.Main() }
