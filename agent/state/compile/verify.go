package compile

import (
	"strings"

	"brine/internal/value"
)

// Verify lists what is malformed in high data.
func Verify(high *value.Dict) (problems Problems) {
	for id, held := range high.All() {
		if isInternal(id) {
			continue
		}
		body, isMap := held.(*value.Dict)
		name, file := value.Text(id), body.Str("__sls__")
		if _, isText := id.(value.Str); !isText {
			problems.add(PlaceOf(body, name), "ID '%s' in SLS '%s' is not formed as a string, but is type %s. It may need to be quoted.", name, file, value.TypeName(id))
		}
		if !isMap {
			problems.add(Place{}, "The type %s in %s is not formatted as a dictionary", name, value.Text(held))
		}
		for key, args := range body.All() {
			module := value.Text(key)
			switch list, isList := args.(*value.List); {
			case isInternal(key):
			case args == nil:
				problems.add(PlaceOf(body, name, module), "ID '%s' in SLS '%s' contains a short declaration (%s) with a trailing colon. "+
					"When not passing any arguments to a state, the colon must be omitted.", name, file, module)
			case !isList:
				problems.add(PlaceOf(body, name, module), "State '%s' in SLS '%s' is not formed as a list", name, file)
			default:
				declared{id, body, module, list}.verify(&problems)
			}
		}
	}
	return problems
}

func (d declared) verify(problems *Problems) {
	id, file := value.Text(d.id), d.body.Str("__sls__")
	var functions []string
	if _, function, dotted := strings.Cut(d.module, "."); dotted {
		functions = append(functions, function)
	}
	for _, arg := range d.args.Items {
		if text, ok := arg.(value.Str); ok {
			functions = append(functions, string(text))
			if strings.Contains(strings.TrimSpace(string(text)), " ") {
				problems.add(d.place(string(text)), `The function "%s" in state "%s" in SLS "%s" has whitespace, a function with whitespace is not supported, `+
					`perhaps this is an argument that is missing a ":"`, text, id, file)
			}
		}
		key, held, _ := firstEntry(arg)
		_, isList := held.(*value.List)
		switch {
		case key == "names" && !isList:
			problems.add(d.place(key), "The 'names' argument in state '%s' in SLS '%s' needs to be formed as a list", id, file)
		case !IsRequisite(key) || key == "onfail_stop":
		case !isList:
			problems.add(d.place(key), "The %s statement in state '%s' in SLS '%s' needs to be formed as a list", key, id, file)
		case arg.(*value.Dict).Len() != 1:
			problems.add(d.place(key), "Multiple dictionaries defined in argument of state '%s' in SLS '%s'", id, file)
		default:
			d.verifyReferences(key, items(held), problems)
		}
	}
	if len(functions) == 0 {
		problems.add(d.place(), "No function declared in state '%s' in SLS '%s'", id, file)
	} else if len(functions) > 1 {
		problems.add(d.place(), "Too many functions declared in state '%s' in SLS '%s'. Please choose one of the following: %s", id, file, strings.Join(functions, ", "))
	}
}

func (d declared) verifyReferences(requisite string, references []value.Value, problems *Problems) {
	id, file := value.Text(d.id), d.body.Str("__sls__")
	for _, reference := range references {
		if _, isID := reference.(value.Str); isID {
			continue
		}
		if single, _ := reference.(*value.Dict); single.Len() != 1 {
			problems.add(d.place(requisite), "Requisite declaration %s in state %s in SLS %s is not formed as a single key dictionary", value.Text(reference), id, file)
			continue
		}
		kind, name, _ := firstEntry(reference)
		if module, _, dotted := strings.Cut(kind, "."); dotted {
			problems.add(d.place(requisite, kind), "Invalid requisite type '%s' in state '%s', in SLS '%s'. Requisite types must not contain dots, did you mean '%s'?", kind, id, file, module)
		}
		if value.CheckKey(name) != nil {
			problems.add(d.place(requisite, kind), "Illegal requisite \"%s\" in SLS \"%s\", please check your syntax.\n", value.Text(name), file)
		}
	}
}
