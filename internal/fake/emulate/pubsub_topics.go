package emulate

import (
	"context"
	"maps"
	"math"
	"slices"

	"cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
)

// The attributes that Pub/Sub gives the messages of a topic that has a schema, and what they are once that is gone.
const (
	nameAttribute     = "googclient_schemaname"
	encodingAttribute = "googclient_schemaencoding"
	revisionAttribute = "googclient_schemarevisionid"
	deletedSchema     = "_deleted-schema_"
	deletedRevision   = "_deleted-schema-revision_"
)

// topicSchema is what a topic's messages must fit. It never changes.
type topicSchema struct {
	settings *pubsubpb.SchemaSettings
	schema   *pubsubSchema
	// first and last are numbers of revisions, so that the range outlives those at its ends.
	first, last int
}

// CreateTopic makes the topic projects/P/topics/T, unless it exists.
func (s *Services) CreateTopic(name string) error {
	_, err := s.pubsub.createTopic(context.Background(), &pubsubpb.Topic{Name: name})
	return unlessExists(err)
}

// SetTopicSchema gives a topic a schema, or another range of revisions. It makes the topic, unless that exists.
func (s *Services) SetTopicSchema(topic string, settings *pubsubpb.SchemaSettings) error {
	if err := s.CreateTopic(topic); err != nil {
		return err
	}
	return s.pubsub.schemas.attach(topic, settings, func() error { return nil })
}

func (p *pubsubFront) createTopic(ctx context.Context, topic *pubsubpb.Topic) (made *pubsubpb.Topic, err error) {
	err = p.schemas.attach(topic.Name, topic.SchemaSettings, func() error {
		made, err = p.broker.CreateTopic(ctx, topic)
		return err
	})
	return made, err
}

func (p *pubsubFront) getTopic(ctx context.Context, request *pubsubpb.GetTopicRequest) (*pubsubpb.Topic, error) {
	topic, err := p.broker.GetTopic(ctx, request)
	if err != nil {
		return nil, err
	}
	topic = proto.CloneOf(topic)
	topic.SchemaSettings = p.schemas.settingsOf(topic.Name)
	return topic, nil
}

func (p *pubsubFront) updateTopic(ctx context.Context, request *pubsubpb.UpdateTopicRequest) (*pubsubpb.Topic, error) {
	if !slices.Equal(request.GetUpdateMask().GetPaths(), []string{"schema_settings"}) {
		return nil, invalid("The stand-in changes only a topic's schema_settings, as a whole")
	}
	get := &pubsubpb.GetTopicRequest{Topic: request.GetTopic().GetName()}
	err := p.schemas.attach(get.Topic, request.GetTopic().GetSchemaSettings(), func() error {
		_, err := p.broker.GetTopic(ctx, get)
		return err
	})
	if err != nil {
		return nil, err
	}
	return p.getTopic(ctx, get)
}

// attach gives a topic some settings, or none, if they are valid and prepare then succeeds.
func (s *schemaService) attach(topic string, settings *pubsubpb.SchemaSettings, prepare func() error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	attached, err := s.resolve(settings)
	if err != nil {
		return err
	}
	if err := prepare(); err != nil {
		return err
	}
	s.topics[topic] = attached
	return nil
}

func (s *schemaService) resolve(settings *pubsubpb.SchemaSettings) (*topicSchema, error) {
	if settings == nil {
		return nil, nil
	}
	schema := s.schemas[settings.Schema]
	if schema == nil {
		return nil, notFound(settings.Schema)
	}
	if settings.Encoding == pubsubpb.Encoding_ENCODING_UNSPECIFIED {
		return nil, invalid("The encoding must be JSON or BINARY")
	}
	first, err := s.numberOf(settings.Schema, settings.FirstRevisionId, 0)
	if err != nil {
		return nil, err
	}
	last, err := s.numberOf(settings.Schema, settings.LastRevisionId, math.MaxInt)
	if err != nil {
		return nil, err
	}
	if first > last {
		return nil, invalid("The first revision is newer than the last")
	}
	return &topicSchema{settings: proto.CloneOf(settings), schema: schema, first: first, last: last}, nil
}

func (s *schemaService) numberOf(schema, id string, ifEmpty int) (int, error) {
	if id == "" {
		return ifEmpty, nil
	}
	_, found, err := s.find(schema + "@" + id)
	if err != nil {
		return 0, err
	}
	return found.number, nil
}

func (s *schemaService) settingsOf(topic string) *pubsubpb.SchemaSettings {
	s.mu.Lock()
	defer s.mu.Unlock()
	attached := s.topics[topic]
	if attached == nil {
		return nil
	}
	settings := proto.CloneOf(attached.settings)
	if len(attached.schema.revisions) == 0 {
		settings.Schema = deletedSchema
	}
	return settings
}

// allowed returns the revisions that a topic's messages may have, the newest first.
func (s *schemaService) allowed(topic string) (*pubsubpb.SchemaSettings, []*revision) {
	s.mu.Lock()
	defer s.mu.Unlock()
	attached := s.topics[topic]
	if attached == nil {
		return nil, nil
	}
	return attached.settings, attached.schema.between(attached.first, attached.last)
}

// stamp gives each message the newest revision that it fits. One that fits none fails the whole request.
func (s *schemaService) stamp(request *pubsubpb.PublishRequest) error {
	settings, revisions := s.allowed(request.Topic)
	if settings == nil {
		return nil
	}
	if len(revisions) == 0 {
		return status.Errorf(codes.NotFound, "The schema of %s is deleted, or all its allowed revisions are",
			request.Topic)
	}
	for _, message := range request.Messages {
		id, err := firstFit(revisions, message.Data, settings.Encoding)
		if err != nil {
			return invalid("Invalid data in message: Message failed schema validation. %v", err)
		}
		message.Attributes = merged(message.Attributes, map[string]string{
			nameAttribute: settings.Schema, encodingAttribute: settings.Encoding.String(), revisionAttribute: id,
		})
	}
	return nil
}

func firstFit(revisions []*revision, data []byte, encoding pubsubpb.Encoding) (id string, err error) {
	for _, r := range revisions {
		err = r.definition.checkMessage(data, encoding)
		if err == nil {
			return r.resource.RevisionId, nil
		}
	}
	return "", err
}

// merged changes neither map, since the publisher or the broker may still hold it.
func merged(attributes, changes map[string]string) map[string]string {
	all := make(map[string]string, len(attributes)+len(changes))
	maps.Copy(all, attributes)
	maps.Copy(all, changes)
	return all
}

// showDeletions changes the attributes of the messages whose revision was deleted after they were published.
func (s *schemaService) showDeletions(messages []*pubsubpb.ReceivedMessage) {
	if !s.hasDeleted.Load() {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for i, received := range messages {
		if changes := s.deleted[received.Message.Attributes[revisionAttribute]]; changes != nil {
			messages[i] = proto.CloneOf(received)
			messages[i].Message.Attributes = merged(received.Message.Attributes, changes)
		}
	}
}
