package file

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"unicode/utf8"

	"brine/agent/fileclient"
	"brine/agent/state/step"
	"brine/agent/system/safefile"
	"brine/agent/system/textedit"
	"brine/internal/platform"
	"brine/internal/sls"
	"brine/internal/value"
	"brine/internal/web"
)

// content is what a file should hold: data, or else a source, which is fetched only if the file lacks its sum.
type content struct {
	data []byte

	source *fileclient.Source
	sum    fileclient.Sum
	cached string
}

func (c *content) isIn(path string, info fs.FileInfo) bool {
	if c.source != nil {
		return c.sum.Matches(path)
	}
	if size := info.Size(); size != int64(len(c.data)) && size != 0 { // files in /proc claim to be empty
		return false
	}
	held, err := os.ReadFile(path)
	return err == nil && bytes.Equal(held, c.data)
}

func (c *content) fetch(ctx context.Context, s *step.Step) (err error) {
	if c.source != nil && c.cached == "" {
		c.cached, err = s.Files.Cache(ctx, *c.source)
		return sourceFailure(*c.source, err)
	}
	return nil
}

// open and sample follow fetch.
func (c *content) open() (io.ReadCloser, error) {
	if c.source != nil {
		return safefile.Open(c.cached)
	}
	return io.NopCloser(bytes.NewReader(c.data)), nil
}

func (c *content) sample() ([]byte, error) {
	if c.source != nil {
		return textedit.Sample(c.cached)
	}
	return c.data, nil
}

func (c *content) writeTo(path string, perms safefile.Perms, follow bool) error {
	reader, err := c.open()
	if err != nil {
		return err
	}
	defer reader.Close()
	return safefile.Write(path, reader, perms, follow)
}

// mismatch is a source that lacks its source_hash.
type mismatch struct{ error }

func sourceFailure(source fileclient.Source, err error) error {
	url := web.Redact(source.URL)
	local, isLocal := fileclient.LocalPath(url)
	switch wrong, isWrong := errors.AsType[*fileclient.MismatchError](err); {
	case err == nil:
		return nil
	case isWrong && source.Sum != fileclient.Sum{}:
		return mismatch{fmt.Errorf("Specified %s checksum for %s (%s) does not match actual checksum (%s)", wrong.Want.Type, url, wrong.Want.Hex, wrong.Got.Hex)}
	case isMissing(err) && isLocal:
		return fmt.Errorf("Local file source %s does not exist", local)
	case isMissing(err):
		return fmt.Errorf("Source file %s not found in saltenv '%s'", url, source.Saltenv)
	}
	return fmt.Errorf("Failed to cache %s: %w", url, err)
}

// inlineContent reads contents, contents_pillar or contents_grains, and gives nil if none is set.
func inlineContent(ctx context.Context, s *step.Step) (*content, error) {
	given, origin, err := inlineValue(s)
	if given == nil || err != nil {
		return nil, err
	}
	if !s.Bool("allow_empty") && !value.Truthy(given) {
		return nil, fmt.Errorf("%s value would result in empty contents. Set allow_empty to True to allow the managed file to be empty.", origin)
	}
	const subject = "Contents specified by contents/contents_pillar/contents_grains"
	parts := texts(given)
	if len(parts) == 0 {
		return nil, errors.New(subject + " is not a string or list of strings, and is not binary data. SLS is likely malformed.")
	}
	if !utf8.ValidString(parts[0]) && s.Bool("template") {
		return nil, errors.New(subject + " appears to be binary data, and as will not be able to be treated as a Jinja template.")
	} else if !utf8.ValidString(parts[0]) {
		return &content{data: []byte(parts[0])}, nil
	}
	var lines strings.Builder
	for _, part := range parts {
		for _, line := range textedit.SplitLines(part) {
			lines.WriteString(line + platform.This.Newline())
		}
	}
	body := lines.String()
	if !s.Bool("contents_newline") {
		body = strings.TrimRight(body, platform.This.Newline())
	}
	if s.Bool("template") {
		if body, err = render(ctx, s, sls.File{Path: "<contents>", Saltenv: s.Saltenv(), Source: []byte(body)}, value.NewDict()); err != nil {
			return nil, err
		}
	}
	body, err = textedit.Encode(body, s.Text("encoding"), s.Text("encoding_errors"))
	return &content{data: []byte(body)}, err
}

func inlineValue(s *step.Step) (given value.Value, origin string, err error) {
	origin, kind, data := "contents_pillar", "Pillar", s.Pillar
	if s.Value(origin) == nil {
		origin, kind, data = "contents_grains", "Grain", s.Grains
	}
	keys := s.Value(origin)
	if keys == nil {
		return s.Value("contents"), "'contents'", nil
	}
	var parts []string
	for _, key := range texts(keys) {
		var found bool
		if given, found = value.Traverse(data, key, s.Text("contents_delimiter")); !found {
			return nil, "", fmt.Errorf("%s %s does not exist", kind, key)
		}
		parts = append(parts, value.Text(given))
	}
	if _, isList := value.AsItems(keys); isList {
		given = value.Str(strings.Join(parts, "\n"))
	}
	return given, origin + " " + value.Text(keys), nil
}

// render runs a template with variables, over which it lays the arguments defaults and context.
func render(ctx context.Context, s *step.Step, file sls.File, variables *value.Dict) (string, error) {
	if engine := s.Text("template"); engine != "jinja" {
		return "", fmt.Errorf("Specified template format %s is not supported", engine)
	}
	for _, argument := range [][2]string{{"defaults", "Defaults"}, {"context", "Context"}} {
		more, isMap := s.Value(argument[0]).(*value.Dict)
		if !isMap && s.Bool(argument[0]) {
			return "", fmt.Errorf("%s must be formed as a dict", argument[1])
		}
		variables.Update(more)
	}
	file.Context = variables
	rendered, err := s.RenderText(ctx, file)
	return platform.This.Lines(rendered), err
}

// renderSource leaves a binary file as it is, so that a folder of templates may hold pictures too.
func renderSource(ctx context.Context, s *step.Step, source fileclient.Source, variables *value.Dict) ([]byte, error) {
	raw, err := s.Files.Read(ctx, source)
	if err != nil {
		return nil, sourceFailure(source, err)
	}
	if !s.Bool("template") || bytes.IndexByte(raw, 0) >= 0 || !utf8.Valid(raw) && textedit.IsBinary(raw) {
		return raw, nil
	}
	saltenv, path, _ := fileclient.SplitURL(source.URL, source.Saltenv)
	rendered, err := render(ctx, s, sls.File{Path: web.Redact(path), Saltenv: saltenv, Source: raw}, variables)
	return []byte(rendered), err
}

// lacksForSources is the Lacks of every state that fetches and renders.
func lacksForSources(_ context.Context, s *step.Step) []string {
	lacking := fileclient.Lacks(s.Value("source"))
	if s.Declares("sources") {
		lacking = append(lacking, fileclient.Lacks(s.Value("sources"))...)
	}
	if engine := s.Text("template"); s.Bool("template") && engine != "jinja" {
		lacking = append(lacking, "the template engine "+engine)
	}
	return append(lacking, lacksEncoding(s)...)
}

func lacksEncoding(s *step.Step) []string {
	if s.Declares("encoding") {
		if _, err := textedit.Encode("", s.Text("encoding"), "strict"); err != nil {
			return []string{"the encoding " + s.Text("encoding")}
		}
	}
	return nil
}
