package main

import (
	"bufio"
	"fmt"
	"io"
	"path/filepath"
	"time"

	"github.com/mullion/mullion/transforms/spec"
	"github.com/mullion/mullion/transforms/windows"
)

// lookups races a job that takes its key from a catalogue against one that takes the same key from the event.
func lookups(input string) error {
	sizes := []int{shopProducts, 10 * shopProducts}
	plain := spec.Aggregation{
		Time:     shopTime,
		Window:   windows.Fixed(5 * time.Minute),
		GroupBy:  []spec.Column{named("category", "category")},
		Measures: []spec.Column{named("n", "count()"), named("load_ms", "mean(load_ms)")},
	}
	contenders := []contender{byMullion("plain", *mullion, "prism", plain, input)}
	for _, size := range sizes {
		name := fmt.Sprint("catalogue-", size)
		path := filepath.Join(jobsFolder(), name+".csv")
		if err := writeFile(path, func(to io.Writer) error { return writeCatalogue(to, size) }); err != nil {
			return err
		}
		job := plain
		job.Lookups = map[string]spec.Lookup{"product": {From: path, Match: []spec.Column{named("sku", "sku")}}}
		job.GroupBy = []spec.Column{named("category", "product.category")}
		contenders = append(contenders, byMullion(name, *mullion, "prism", job, input))
	}
	medians, err := race(contenders...)
	if err != nil {
		return err
	}

	const caption = "Each of %s events looks up one of %s products, evenly, in a CSV file. Whole process, median " +
		"of %d. The rows are byte for byte those of the job with no lookup, which reads the category from the event."
	table(fmt.Sprintf(caption, count(*events), count(shopProducts), *runs), "Rows in the table", "Time", "Peak RSS", "Ratio")
	base := medians["plain"]
	row("No lookup", base.time(), base.memory(), "")
	for i, c := range contenders[1:] {
		if err := checkBytes(c, contenders[0]); err != nil {
			return err
		}
		s := medians[c.name]
		row(count(sizes[i]), s.time(), s.memory(), times(s.seconds, base.seconds))
	}
	return nil
}

func writeCatalogue(to io.Writer, products int) error {
	buffered := bufio.NewWriter(to)
	fmt.Fprintln(buffered, "sku,name,category,cents") // Flush returns the first error.
	for product := range products {
		fmt.Fprintf(buffered, "sku-%d,%s %[1]d,c%[3]d,%[4]d\n",
			product, productKinds[product%len(productKinds)], product%shopCategories, 299+product%5000)
	}
	return buffered.Flush()
}
