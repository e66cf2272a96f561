// Package target decides which minions an expression names, by Salt's rules.
// Masters, minions and top files all use it.
package target

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"brine/internal/lack"
	"brine/internal/platform"
	"brine/internal/pyre"
	"brine/internal/value"
)

// Minion is what a target is matched against. Grains and Pillar may be nil.
type Minion struct {
	ID     string
	Grains *value.Dict
	Pillar *value.Dict
}

// Options are what an expression may depend on.
type Options struct {
	// Delimiter parts the keys of a grain or pillar target; ":" if empty.
	// A compound target names its own, as in G|@a|b.
	Delimiter  string
	Nodegroups *value.Dict
	// ExactPillar makes I@ and J@ compare literally, so that a minion which
	// chooses the target cannot guess at another's pillar with wildcards.
	ExactPillar bool
}

// Matcher is a compiled target, safe for concurrent use.
type Matcher struct {
	test           predicate
	grains, pillar bool
	listed         []string
}

type predicate func(Minion) bool

// Compile reads expr as a target of the given kind, Salt's tgt_type; "" is glob.
// Where Salt would log an error and match nobody, it returns the error.
func Compile(expr value.Value, kind string, options Options) (*Matcher, error) {
	c := compiler{Options: options}
	test, err := c.compile(expr, cmp.Or(kind, "glob"), cmp.Or(options.Delimiter, ":"))
	if err != nil {
		return nil, err
	}
	c.matcher.test = test
	return &c.matcher, nil
}

// Match reports whether the target names minion.
func (m *Matcher) Match(minion Minion) bool { return m.test(minion) }

// NeedsGrains reports whether Match reads the minion's grains.
func (m *Matcher) NeedsGrains() bool { return m.grains }

// NeedsPillar reports whether Match reads the minion's pillar.
func (m *Matcher) NeedsPillar() bool { return m.pillar }

// Listed returns the ids that a list, or an L@ outside a "not", asks for by
// name. Salt reports those without a key as missing.
func (m *Matcher) Listed() []string { return m.listed }

type compiler struct {
	Options
	matcher Matcher
}

func (c *compiler) compile(expr value.Value, kind, delimiter string) (predicate, error) {
	switch kind {
	case "list":
		return c.list(expr), nil
	case "compound":
		return c.compound(expr)
	}
	if _, isList := value.AsItems(expr); isList || expr == nil {
		return nil, fmt.Errorf("a %s target must be text, not %s", kind, value.TypeName(expr))
	}
	text := asText(expr)
	switch kind {
	case "glob":
		return func(m Minion) bool { return Glob(platform.This.Fold(text), platform.This.Fold(m.ID)) }, nil
	case "pcre":
		matches, err := regexTest(text)
		return func(m Minion) bool { return matches(m.ID) }, err
	case "grain", "grain_pcre":
		c.matcher.grains = true
		query, err := newDataQuery(text, kind, delimiter)
		return func(m Minion) bool { return query.match(m.Grains) }, err
	case "pillar", "pillar_pcre", "pillar_exact":
		c.matcher.pillar = true
		if c.ExactPillar {
			kind = "pillar_exact"
		}
		query, err := newDataQuery(text, kind, delimiter)
		return func(m Minion) bool { return query.match(m.Pillar) }, err
	case "ipcidr":
		c.matcher.grains = true
		return subnet(text)
	case "nodegroup":
		return c.compound(value.NewList(value.Str("N@" + text)))
	}
	return nil, unsupportedKind(kind)
}

func unsupportedKind(kind string) error {
	return lack.Errorf("brine does not support the target type '%s'", kind)
}

func asText(v value.Value) string {
	if text, ok := value.AsString(v); ok {
		return text
	}
	return value.Text(v)
}

// split returns the items of a list, or the parts of text.
func split(expr value.Value, parts func(string) []string) []string {
	items, isList := value.AsItems(expr)
	if !isList {
		return parts(asText(expr))
	}
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = asText(item)
	}
	return texts
}

func (c *compiler) list(expr value.Value) predicate {
	ids := map[string]bool{}
	for _, id := range split(expr, func(text string) []string { return strings.Split(text, ",") }) {
		if id != "" && !ids[id] {
			ids[id] = true
			c.matcher.listed = append(c.matcher.listed, id)
		}
	}
	return func(m Minion) bool { return ids[m.ID] }
}

// regexTest is re.match. A match that runs out of time does not match.
func regexTest(pattern string) (func(string) bool, error) {
	re, err := pyre.Compile(pattern, 0)
	return func(text string) bool {
		match, _ := re.Match(text)
		return match != nil
	}, err
}

func subnet(text string) (predicate, error) {
	network, err := parseNetwork(text)
	if err != nil {
		return nil, fmt.Errorf("invalid IP/CIDR target '%s': %w", text, err)
	}
	grain := "ipv6"
	if network.Addr().Is4() {
		grain = "ipv4"
	}
	return func(m Minion) bool {
		return m.Grains.Has(grain) && slices.ContainsFunc(split(m.Grains.Get(grain), strings.Fields), func(text string) bool {
			address, err := netip.ParseAddr(text)
			return err == nil && network.Contains(address.WithZone(""))
		})
	}, nil
}

func parseNetwork(text string) (netip.Prefix, error) {
	host, mask, hasMask := strings.Cut(text, "/")
	address, err := netip.ParseAddr(host)
	if err != nil {
		return netip.Prefix{}, errors.New("not an address or network")
	}
	if !hasMask {
		return netip.PrefixFrom(address, address.BitLen()), nil
	}
	network, err := netip.ParsePrefix(host + "/" + prefixLength(mask))
	if err != nil {
		return network, errors.New("bad prefix length")
	}
	if network != network.Masked() {
		return network, fmt.Errorf("it has host bits set; the network is %s", network.Masked())
	}
	return network, nil
}

// prefixLength turns a mask such as 255.255.0.0, or its inverse, into 16, and returns anything else as it is.
func prefixLength(mask string) string {
	address, err := netip.ParseAddr(mask)
	if err != nil || !address.Is4() {
		return mask
	}
	octets := address.As4()
	bits := fmt.Sprintf("%08b%08b%08b%08b", octets[0], octets[1], octets[2], octets[3])
	switch {
	case !strings.Contains(bits, "01"):
		return fmt.Sprint(strings.Count(bits, "1"))
	case !strings.Contains(bits, "10"):
		return fmt.Sprint(strings.Count(bits, "0"))
	}
	return mask
}
