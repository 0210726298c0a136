package pipeline

import "encoding/json"

type object = map[string]any

// JSONSchema returns a description of pipeline files, for completion in editors.
func JSONSchema() ([]byte, error) {
	steps := make([]field, len(stepKinds))
	for i, kind := range stepKinds {
		steps[i] = kind.field
	}
	step := fieldsSchema(steps)
	step["minProperties"], step["maxProperties"] = 1, 1
	return json.MarshalIndent(object{
		"$schema": "http://json-schema.org/draft-07/schema#", "title": "Headwater pipeline",
		"type": "object", "required": []string{"datasets"}, "additionalProperties": false,
		"properties": object{
			"vars": object{
				"description": "text to put in as ${name}; null must be given with --var",
				"type":        "object", "additionalProperties": object{"type": []string{"string", "number", "boolean", "null"}},
			},
			"plugins": described(settingsShape.schema(), "options by plugin name, for every read and write"),
			"datasets": object{
				"description": "lists of steps; those that end in write or print run, in order",
				"type":        "object", "additionalProperties": object{"type": "array", "minItems": 1, "items": step},
			},
		},
	}, "", "  ")
}

func described(schema object, help string) object {
	schema["description"] = help
	return schema
}

func fieldsSchema(fields []field) object {
	properties, required := object{}, []string{}
	for _, f := range fields {
		if properties[f.name] = described(f.schema(), f.help); f.required {
			required = append(required, f.name)
		}
	}
	return object{"type": "object", "properties": properties, "required": required, "additionalProperties": false}
}

func (s *shape) schema() object {
	var forms []object
	variable := object{"type": "string", "pattern": `\$\{`}
	switch {
	case s.jsonType != "" && s.choices != nil:
		values := make([]json.RawMessage, len(s.choices))
		for i, choice := range s.choices {
			values[i] = json.RawMessage(choice)
		}
		forms = append(forms, object{"enum": values}, variable)
	case s.jsonType != "":
		forms = append(forms, object{"type": s.jsonType}, variable)
	case s.choices != nil:
		forms = append(forms, object{"enum": s.choices}, variable)
	case s.check != nil:
		forms = append(forms, object{"type": []string{"string", "number", "boolean"}})
	case s.item != nil && s.item.check == nil:
		forms = append(forms, object{"type": "array", "maxItems": 0})
	case s.item != nil:
		forms = append(forms, object{"type": "array", "items": s.item.schema()}, s.item.schema())
	case s.entry != nil:
		forms = append(forms, object{"type": "object", "additionalProperties": s.entry.schema()})
	}
	if s.fields != nil {
		forms = append(forms, fieldsSchema(s.fields))
	}
	if len(forms) == 1 {
		return forms[0]
	}
	return object{"anyOf": forms}
}
