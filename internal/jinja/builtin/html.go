package builtin

import (
	"html"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"

	"brine/internal/jinja/py"
	"brine/internal/jinja/syntax"
	"brine/internal/value"
)

func defineHTML(t py.Table) {
	t.Def("escape e", "", func(c py.Call) value.Value { return c.Escape(c.Self) })
	t.Def("forceescape", "", func(c py.Call) value.Value { return c.Escape(value.Str(c.Text(c.Self))) })
	t.Def("safe", "", func(c py.Call) value.Value { return py.Markup(c.Text(c.Self)) })
	t.Def("striptags", "", func(c py.Call) value.Value {
		text := value.Str(removeBetween(removeBetween(c.Text(c.Self), "<!--", "-->"), "<", ">"))
		return value.Str(html.UnescapeString(c.Text(method(c, value.Str(" "), "join", method(c, text, "split")))))
	})
	t.Def("urlencode", "", urlencode)
	t.Def("xmlattr", "autospace=True", xmlattr)
	t.Def("urlize", "trim_url_limit=None, nofollow=False, target=None, rel=None, extra_schemes=None", urlize)
}

func removeBetween(text, opening, closing string) string {
	var out strings.Builder
	for {
		before, inside, _ := strings.Cut(text, opening)
		_, after, closed := strings.Cut(inside, closing)
		if !closed {
			return out.String() + text
		}
		out.WriteString(before)
		text = after
	}
}

func urlencode(c py.Call) value.Value {
	quote := func(v value.Value) string {
		if raw, ok := v.(value.Bytes); ok {
			return url.QueryEscape(string(raw))
		}
		return url.QueryEscape(c.Text(v))
	}
	if isText(c.Self) || !c.Iterable(c.Self) {
		return value.Str(strings.NewReplacer("+", "%20", "%2F", "/").Replace(quote(c.Self)))
	}
	pairs := c.Self
	if d, ok := pairs.(*value.Dict); ok {
		pairs = py.View{Of: d, Part: "items"}
	}
	var out py.Builder
	for pair := range c.Each(pairs) {
		parts := c.Unpack(pair, 2)
		out.Add("&", quote(parts[0]), "=", quote(parts[1]))
	}
	return value.Str(strings.TrimPrefix(out.String(), "&"))
}

// asHTML marks text as safe where output is being escaped.
func asHTML(c py.Call, text string) value.Value {
	if c.Autoescape {
		return py.Markup(text)
	}
	return value.Str(text)
}

func xmlattr(c py.Call) value.Value {
	var out py.Builder
	for key, v := range c.NeedDict(c.Self).All() {
		if v == nil || py.IsUndefined(v) {
			continue
		}
		if strings.ContainsAny(c.NeedText(key), " \t\n\r\f\v/>=") {
			py.Raise("Invalid character in attribute name: %s", c.Repr(key))
		}
		out.Add(" ", string(c.Escape(key)), `="`, string(c.Escape(v)), `"`)
	}
	if c.Bool(0) {
		return asHTML(c, out.String())
	}
	return asHTML(c, strings.TrimPrefix(out.String(), " "))
}

type linkPatterns struct{ word, web, mail *regexp.Regexp }

var links = sync.OnceValue(func() linkPatterns {
	const (
		named   = `(https?://|www\.)([\pL\d_%-]+\.)*([a-z]{2,63}|xn--[\w%]{2,59})`
		bare    = `([\pL\d_%-]{2,63}\.)+(com|net|int|edu|gov|org|info|mil)`
		numeric = `https?://(\d{1,3}(\.\d{1,3}){3}|\[([\da-f]{0,4}:){2}([\da-f]{0,4}:?){1,6}\])`
	)
	return linkPatterns{
		word: regexp.MustCompile(`^((?:\(|&lt;)*)(.*?)((?:[).,]|&gt;)*)$`),
		web:  regexp.MustCompile(`(?i)^(` + named + `|` + bare + `|` + numeric + `)(:\d{1,5})?([/?#]\S*)?$`),
		mail: regexp.MustCompile(`^\S+@\w[\w.-]*\.\w+$`),
	}
})

func urlize(c py.Call) value.Value {
	var out py.Builder
	attributes := linkAttributes(c)
	for text := string(c.Escape(c.Self)); text != ""; {
		c.Step()
		rest := strings.TrimLeftFunc(text, notSpace)
		parts := links().word.FindStringSubmatch(text[:len(text)-len(rest)])
		middle, tail := balance(c, parts[2], parts[3])
		text = strings.TrimLeftFunc(rest, syntax.IsSpace)
		out.Add(parts[1], link(c, middle, attributes), tail, rest[:len(rest)-len(text)])
	}
	return asHTML(c, out.String())
}

// balance gives a link back the closing brackets that belong to it.
func balance(c py.Call, middle, tail string) (string, string) {
	for _, pair := range [...][2]string{{"(", ")"}, {"&lt;", "&gt;"}} {
		opened := strings.Count(middle, pair[0])
		if opened <= strings.Count(middle, pair[1]) {
			continue
		}
		for range min(opened, strings.Count(tail, pair[1])) {
			c.Step()
			end := strings.Index(tail, pair[1]) + len(pair[1])
			middle, tail = middle+tail[:end], tail[end:]
		}
	}
	return middle, tail
}

func linkAttributes(c py.Call) string {
	relations := []string{"noopener"}
	if c.Args[3] != nil {
		relations = append(relations, value.Strings(method(c, c.Args[3], "split"))...)
	}
	if c.Bool(1) {
		relations = append(relations, "nofollow")
	}
	slices.Sort(relations)
	attributes := ` rel="` + c.Escape(value.Str(strings.Join(slices.Compact(relations), " "))) + `"`
	if c.Bool(2) {
		attributes += ` target="` + c.Escape(c.Args[2]) + `"`
	}
	return string(attributes)
}

func link(c py.Call, word, attributes string) string {
	anchor := func(target, attributes, label string) string {
		return `<a href="` + target + `"` + attributes + ">" + label + "</a>"
	}
	if links().web.MatchString(word) {
		label := word
		if c.Args[0] != nil && c.Len(value.Str(word)) > c.Int(0) {
			label = py.Substring(word, 0, c.Int(0)) + "..."
		}
		if !strings.HasPrefix(word, "https://") && !strings.HasPrefix(word, "http://") {
			word = "https://" + word
		}
		return anchor(word, attributes, label)
	}
	address, named := strings.CutPrefix(word, "mailto:")
	plain := !strings.Contains(word, ":") && !strings.HasPrefix(word, "www.") && !strings.HasPrefix(word, "@")
	if (named || plain) && links().mail.MatchString(address) {
		return anchor("mailto:"+address, "", address)
	}
	if c.Args[4] != nil {
		for scheme := range c.Each(c.Args[4]) {
			if rest, ok := strings.CutPrefix(word, c.NeedText(scheme)); ok && rest != "" {
				return anchor(word, attributes, word)
			}
		}
	}
	return word
}
