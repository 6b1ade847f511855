package job

import (
	"encoding/json"
	"reflect"
	"slices"

	"github.com/invopop/jsonschema"
)

// Schema returns the JSON Schema of a job file, for editors.
func Schema() []byte {
	root := schemaOf(jobType, "", nil)
	root.Version, root.Title = jsonschema.Version, "Mullion job"
	root.PatternProperties = map[string]*jsonschema.Schema{"^" + anchorPrefix: jsonschema.TrueSchema}
	// An aggregation may take these from the top level, or the top level leave them to each aggregation.
	root.Required = []string{"input"}
	root.AnyOf = []*jsonschema.Schema{{Required: []string{"window", "measures"}}, {Required: []string{aggregationsKey}}}
	text, _ := json.MarshalIndent(root, "", "  ") // It holds only text and maps.
	return append(text, '\n')
}

func schemaOf(t reflect.Type, path string, enum []string) *jsonschema.Schema {
	type schema = jsonschema.Schema
	anyOf := func(forms ...*schema) *schema { return &schema{AnyOf: forms} }
	listOf := func(item *schema) *schema { return &schema{Type: "array", Items: item} }
	mapOf := func(value *schema) *schema { return &schema{Type: "object", AdditionalProperties: value} }
	orVariable := func(form *schema) *schema { return anyOf(form, &schema{Type: "string", Pattern: `\$\{`}) }
	text := &schema{Type: "string"}
	switch {
	case t == columnsType && namesOptional(path):
		return anyOf(listOf(anyOf(text, mapOf(text))), text, mapOf(text))
	case t == columnsType:
		return anyOf(mapOf(text), listOf(mapOf(text)))
	case t == textsType:
		return anyOf(text, listOf(text))
	case t == aggregationsType:
		return aggregationsSchema()
	case t == objectType:
		return jsonschema.TrueSchema
	case t == durationType:
		return anyOf(text, &schema{Const: json.Number("0")})
	case t.Kind() == reflect.Slice:
		return listOf(schemaOf(t.Elem(), path, enum))
	case t.Kind() == reflect.Map && t.Elem().Kind() == reflect.String && len(enum) == 0:
		return mapOf(anyOf(text, &schema{Type: "number"}, &schema{Type: "boolean"}))
	case t.Kind() == reflect.Map:
		return mapOf(schemaOf(t.Elem(), path, enum))
	case t.Kind() == reflect.Struct:
		section := &schema{
			Type: "object", Properties: jsonschema.NewProperties(), AdditionalProperties: jsonschema.FalseSchema,
		}
		for _, s := range settingsOf(t) {
			property := schemaOf(s.field.Type, join(path, s.name), s.enum)
			if s.byName != "" {
				property = anyOf(property, mapOf(property))
			}
			property.Description = s.doc
			section.Properties.Set(s.name, property)
			if s.required {
				section.Required = append(section.Required, s.name)
			}
		}
		if t == timeType {
			return anyOf(section, text)
		}
		return section
	case len(enum) > 0:
		for _, choice := range enum {
			text.Enum = append(text.Enum, choice)
		}
		return orVariable(text)
	case t.Kind() == reflect.String:
		return text
	}
	return orVariable(&schema{Type: jsonTypes[t.Kind()]})
}

// aggregationsSchema refers to the keys of the top level, and lets an aggregation clear each.
func aggregationsSchema() *jsonschema.Schema {
	type schema = jsonschema.Schema
	empty := &schema{Enum: []any{nil, "", []string{}, struct{}{}}}
	orEmpty := func(ref string) *schema { return &schema{AnyOf: []*schema{{Ref: ref}, empty}} }
	one := &schema{Type: "object", Properties: jsonschema.NewProperties(), AdditionalProperties: jsonschema.FalseSchema}
	for _, s := range settingsOf(aggregationType) {
		property := orEmpty("#/properties/" + s.name)
		if slices.Contains(mergedKeys, s.name) {
			entry := orEmpty("#/properties/" + s.name + "/additionalProperties")
			property.AnyOf[0] = &schema{Type: "object", AdditionalProperties: entry}
		}
		property.Description = s.doc
		one.Properties.Set(s.name, property)
	}
	return &schema{
		Type: "object", MinProperties: new(uint64(1)), MaxProperties: new(uint64(MaxAggregations)),
		PropertyNames:        &schema{Pattern: aggregationName.String()},
		AdditionalProperties: &schema{AnyOf: []*schema{one, {Type: "null"}}},
	}
}

var jsonTypes = map[reflect.Kind]string{reflect.Int: "integer", reflect.Float64: "number", reflect.Bool: "boolean"}
