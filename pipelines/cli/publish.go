package cli

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/mullion/mullion/internal/command/publish"
	"github.com/mullion/mullion/internal/engine"
	"github.com/mullion/mullion/internal/gcp"
	"github.com/mullion/mullion/internal/jobplans"
	"github.com/mullion/mullion/internal/localio/files"
	"github.com/mullion/mullion/internal/read"
	"github.com/mullion/mullion/internal/schemas/registry"
	"github.com/mullion/mullion/internal/stream/subscription"
	"github.com/mullion/mullion/pipelines/job"
)

func publishCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "publish JOB FILE",
		Short: "Send a file's events to the job's topic",
		Long: "Send each event of a file, glob or - to the topic that the job reads. It goes as JSON or, if the\n" +
			"job has a format or the topic a schema, encoded for that. An archive's messages go once each.\n" +
			"An attribute that the job uses is filled from _attributes, from time.field, or from the field\n" +
			"of its name.",
		Example: "  mullion publish job.yaml events.jsonl",
		Args:    cobra.ExactArgs(2),
		RunE: func(cmd *cobra.Command, args []string) error {
			j, err := loadJob(cmd, args[0])
			if err != nil {
				return err
			}
			if !j.Source().IsPubSub() {
				return usageError{fmt.Errorf("the job reads %s, not Pub/Sub; "+
					"give it --input projects/P/subscriptions/S", j.Input)}
			}
			topic, err := subscription.TopicOf(cmd.Context(), j.Input)
			if err != nil {
				return err
			}
			sent, err := publishFile(cmd.Context(), j, topic, args[1])
			if err == nil || sent > 0 {
				fmt.Fprintf(cmd.ErrOrStderr(), "%d events published to %s\n", sent, topic)
			}
			return err
		},
	}
	cmd.Flags().StringArray("input", nil, "publish for this subscription or topic in place of the job's input")
	addPayloadFlag(cmd)
	return cmd
}

func publishFile(ctx context.Context, j *job.Job, topic, pattern string) (sent int, err error) {
	compiled, err := jobplans.Compile(j)
	if err != nil {
		return 0, err
	}
	plan := compiled[0] // They all read messages in one way.
	publisher, err := gcp.NewPublisher(ctx, topic)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, publisher.Close()) }()
	if err := publisher.Check(ctx); err != nil {
		return 0, err
	}
	encode, err := encoderFor(ctx, plan, topic)
	if err != nil {
		return 0, err
	}
	maker := publish.NewMaker(compiled, encode)
	err = files.Each(ctx, []string{pattern}, plan.FileQuery(), func(file read.Source) error {
		for {
			batch, err := file.Next(nil)
			if errors.Is(err, io.EOF) {
				return nil
			} else if err != nil {
				return err
			}
			messages, err := maker.Messages(batch)
			if err != nil {
				return err
			}
			if err := publisher.Publish(ctx, messages); err != nil {
				return err
			}
			sent += len(messages)
		}
	})
	return sent, err
}

// encoderFor returns nil where events go as plain JSON.
func encoderFor(ctx context.Context, plan *engine.Plan, topic string) (publish.Encode, error) {
	name, isJSON, err := registry.OfTopic(ctx, topic)
	schema := plan.Format
	if err == nil && schema == nil && name != "" {
		schema, err = registry.Fetcher(ctx)(name)
	}
	switch {
	case err != nil || schema == nil:
		return nil, err
	case isJSON:
		return schema.EncodeJSON, nil
	}
	return schema.Encode, nil
}
